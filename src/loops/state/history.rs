//! What has happened to a loop. An entry is stored just as `loop log --json` prints it.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::{Ending, Pause};
use crate::claude::SessionId;
use crate::claude::hooks::background::Awaited;
use crate::proof::replay::Tree;
use crate::proof::survey::Checkpoint;
use crate::proof::{CheckOutcome, ReviewOutcome};
use crate::sys::clock::Timestamp;
use crate::text::redact::Redacted;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HistoryEntry {
    pub at: Timestamp,
    pub round: u32,
    #[serde(flatten)]
    pub happening: Happening,
    /// Who sent the input that caused it. Format 1 did not note that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<Sender>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<Redacted>,
    /// Only a command or a dialog has a duration of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    /// The work tree at the end of a round.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkpoint: Option<Checkpoint>,
    /// At the end of a round: whether it made any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, IntoStaticStr)]
#[serde(tag = "decision", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Happening {
    Start,
    Continue,
    Nudge,
    Wait {
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<Awaited>,
    },
    /// A wait was ended by a prompt, as a rule the work's own report.
    Woken,
    /// A wait was ended by the clock, to see how the background work stands.
    Look,
    /// The pause before it will be lifted at this time.
    Retry {
        retry_at: Timestamp,
        cause: Option<RetryCause>,
    },
    /// A dialog that nobody answered.
    Declined {
        tool: String,
    },
    /// A dialog that held the loop until the user answered it.
    Asked {
        tool: String,
    },
    WindUp,
    /// The agent was told, within a round, that it repeats itself.
    Repeating,
    /// The work tree was recorded after a round that was cut short.
    Checkpoint,
    Paused {
        reason: Pause,
    },
    Ended {
        reason: Ending,
    },
    Resume {
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<HaltReason>,
    },
    Moved {
        from: SessionId,
        to: SessionId,
    },
    /// The ceilings that hold from now on.
    Limits {
        max: u32,
        deadline_at: Option<Timestamp>,
        #[serde(skip_serializing_if = "Option::is_none")]
        budget: Option<u64>,
    },
    /// A claim was sent back before any proof was run.
    Refused {
        reason: Refused,
    },
    /// What the agent said when it was asked why the original tests fail.
    Answer,
    Check {
        reason: CheckOutcome,
    },
    /// The check on another tree. With no reason, that run has just begun.
    Replay {
        tree: Tree,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<CheckOutcome>,
    },
    Review {
        reason: ReviewOutcome,
    },
    PreLoopContinue {
        reason: CommandOutcome,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Refused {
    Protected,
    PlanOpen,
    /// Only in the history of an earlier release.
    ProofChanged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Sender {
    Person,
    Agent,
    /// Claude Code, another program, or claude-hooks itself.
    Machine,
    /// A project's config file that the user has not trusted.
    ProjectFile,
}

/// In JSON it is one word.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RetryCause {
    UsageLimit,
    Reviewer,
    /// Claude Code had crashed, or gone silent.
    Restart,
    NewConversation,
    /// With its code.
    #[serde(untagged)]
    ApiError(String),
}

/// What a loop was resumed from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum HaltReason {
    Pause(Pause),
    Ending(Ending),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CommandOutcome {
    Passed,
    Failed,
}

impl RetryCause {
    pub fn name(&self) -> &str {
        match self {
            Self::UsageLimit => "usage_limit",
            Self::Reviewer => "reviewer",
            Self::Restart => "restart",
            Self::NewConversation => "new_conversation",
            Self::ApiError(code) => code,
        }
    }
}

impl Happening {
    pub fn decision(&self) -> &'static str {
        self.into()
    }

    pub fn reason(&self) -> Option<&'static str> {
        match *self {
            Self::Paused { reason } | Self::Resume { reason: Some(HaltReason::Pause(reason)) } => {
                Some(reason.into())
            }
            Self::Ended { reason } | Self::Resume { reason: Some(HaltReason::Ending(reason)) } => {
                Some(reason.into())
            }
            Self::Wait { reason } => reason.map(Into::into),
            Self::Refused { reason } => Some(reason.into()),
            Self::Check { reason } => Some(reason.into()),
            Self::Replay { reason, .. } => reason.map(Into::into),
            Self::Review { reason } => Some(reason.into()),
            Self::PreLoopContinue { reason } => Some(reason.into()),
            _ => None,
        }
    }
}
