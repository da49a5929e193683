//! Why a loop has paused or ended, beyond its reason. `wording::cause` puts these into words.

use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Stall;
use super::supervision::WaitStatus;
use crate::claude::hooks::background::Awaited;
use crate::claude::version::Version;
use crate::proof::replay::Conclusion;
use crate::sys::clock::Timestamp;
use crate::sys::signals::Signal;
use crate::text::redact::Redacted;

const MAX_QUOTE_BYTES: usize = 400;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// Someone else's words, which are only ever shown: the agent's question, a proof's summary
    /// or an error's message.
    Quote(Redacted),

    // The API.
    ApiError {
        code: Redacted,
    },
    RetriedFor(Duration),
    RetryPastDeadline,

    // The subscription.
    ExtraUsage {
        resets_at: Option<Timestamp>,
    },
    /// In percent of the week.
    Reserve {
        reserve: u8,
        left: u8,
        resets_at: Option<Timestamp>,
    },
    UsageUnknown,

    // Claude Code and the machine.
    Killed,
    Unsaved {
        folder: PathBuf,
        errno: i32,
    },
    MissedStop,
    HookKilled,
    Rewound,
    ClaudeTooOld(Version),
    BareRegistration,
    MoveKilledCommands,
    MoveEndedWait,
    MoveEndedRound,

    // Under `run`.
    NeverRan,
    NoHooks,
    DollarLimit,
    TurnLimit,
    CostUnknown,
    /// In the middle of a round.
    ClaudeLeft(WaitStatus),
    ClaudeSilent(Duration),
    Restarted(u32),
    Signalled(Signal),
    RunKilled,

    // The agent.
    /// An item of the plan waits for the user.
    SetAside {
        item: Redacted,
        why: Redacted,
    },
    TriedToReplace,
    TriedToCancel,
    KeptCallingTools,
    /// A long tool, a silence or a machine that slept may be to blame, and not the agent.
    RanPastDeadline,
    Stall(Stall),
    Repeated {
        tool: String,
        times: u32,
    },
    WaitedInVain {
        awaited: Awaited,
        waits: u32,
    },
    Silent {
        awaited: Awaited,
        time: Duration,
    },

    // The proofs.
    /// The check has passed on a claim.
    Replayed(Conclusion),
    CheckNotTried,
    CheckNotRun(Redacted),
    OnlyCheckPassed(Redacted),
    PassedBut {
        summary: Redacted,
        owed: Owed,
    },
    ProtectedChangedDuringCheck,
    ProtectionUnknown(Redacted),
}

/// Why a loop is not done, though its check passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Owed {
    ProtectedFiles,
    PlanItems,
    Floors,
    Claim,
    TokensForReview,
    BackgroundAgent,
}

impl Cause {
    /// `None` if there is nothing to quote.
    pub fn quote(text: &str) -> Option<Self> {
        Some(Self::excerpt(text)).filter(|text| !text.is_empty()).map(Self::Quote)
    }

    pub fn question(text: &str) -> Option<Self> {
        Self::quote(&Redacted::exact_line(text, MAX_QUOTE_BYTES))
    }

    pub fn api_error(code: &str) -> Option<Self> {
        (!code.is_empty()).then(|| Self::ApiError { code: Self::excerpt(code) })
    }

    pub fn is_failure_of_claude(&self) -> bool {
        matches!(self, Self::ClaudeLeft(status) if !ExitStatus::from(*status).success())
    }

    /// As much of a text as a cause keeps.
    pub fn excerpt(text: &str) -> Redacted {
        Redacted::line(text, MAX_QUOTE_BYTES)
    }

    /// The `detail` of a loop with these causes.
    pub fn join(causes: &[Self]) -> Option<Redacted> {
        let worded: Vec<String> = causes.iter().map(Self::to_string).collect();
        let room = (causes.len() + 1) * MAX_QUOTE_BYTES;
        (!worded.is_empty()).then(|| Redacted::line(&worded.join("; "), room))
    }
}
