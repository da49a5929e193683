//! The proofs that look at the work, cheapest first: the survey, the check, its replay, the reviewer.

pub mod changes;
pub mod check;
mod check_output;
mod environment;
pub mod evidence;
mod failure;
pub mod files;
mod folder;
mod job;
mod judge;
mod new_start;
pub mod plan;
mod program;
pub mod question;
pub mod replay;
pub mod review;
pub mod survey;
pub mod template;
mod verdict;
mod wording;

use std::path::Path;

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

pub use check_output::CheckOutput;
pub use failure::Failure;
pub use folder::EvidenceFolder;
pub use job::{Job, Subject};
pub use judge::run;
pub use verdict::Verdict;

use self::replay::{Replay, Tree};
use self::survey::Survey;
use crate::config::value::Effort;
use crate::sys::clock::Timestamp;

/// What the user asked for.
pub struct Demands<'a> {
    pub task: &'a str,
    pub criteria: Option<&'a str>,
    pub check: Option<&'a str>,
    /// Empty when the task itself is the goal.
    pub goal: Option<&'a str>,
    pub model: Option<&'a str>,
    pub effort: Option<Effort>,
    pub plan: Option<&'a str>,
    pub protect: &'a [String],
    pub protect_tests: bool,
    pub allows_test_changes: bool,
    pub replays: bool,
}

/// What the reviewer is shown of the work, beside the files themselves.
pub struct Exhibits<'a> {
    pub survey: &'a Survey,
    /// Why the agent says that the original tests no longer pass. `None` until it is asked.
    pub answer: Option<&'a str>,
    pub last_rejection: Option<&'a Rejection>,
}

/// Which proofs to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Check,
    All,
}

/// A review that found the goal not met. It stands until the work changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rejection {
    work: String,
    reason: String,
    missing: Vec<String>,
    guidance: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub proof: Proof,
    /// For the user and the history.
    pub summary: String,
    pub rejection: Option<Rejection>,
    /// Once the check has passed on a claim.
    pub replay: Option<Box<Replay>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Proof {
    Holds,
    Fails(Feedback),
    Unachievable,
    Unknown(Gap),
}

/// What the agent is told of a proof that fails.
#[derive(Clone, Debug, PartialEq)]
pub enum Feedback {
    Check {
        ending: String,
        output: CheckOutput,
    },
    /// The shell could not find or run a program, which the agent may be able to install.
    CheckNotStarted {
        ending: String,
        output: CheckOutput,
    },
    /// The check passes, but not with the tests as they were at the start.
    OriginalTests {
        ending: String,
        output: CheckOutput,
    },
    Review {
        reason: String,
        missing: Vec<String>,
        guidance: String,
    },
}

/// Why no verdict could be had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    Check,
    Review,
    /// The reviewer met an API error that may pass.
    Outage,
    Interrupted,
}

/// One run of a command, for the loop's history.
#[derive(Clone, Debug)]
pub struct CommandRun<T> {
    pub outcome: T,
    pub detail: Option<String>,
    pub ended_at: Timestamp,
    pub duration_ms: u64,
    pub cost_usd: Option<f64>,
    pub tokens: u64,
}

/// Puts a run in the history at once, as more are to follow.
pub type Progress<'a> = &'a dyn Fn(CommandRun<ProofOutcome>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProofOutcome {
    Check(CheckOutcome),
    /// With no outcome, it has just begun.
    Replay(Tree, Option<CheckOutcome>),
    Review(ReviewOutcome),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CheckOutcome {
    Passed,
    Failed,
    TimedOut,
    NotStarted,
    Interrupted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ReviewOutcome {
    Met,
    NotMet,
    Unachievable,
    Failed,
    Interrupted,
}

impl Rejection {
    /// The same verdict on the work as the check has left it, so that its reports are no change.
    pub fn of_work(self, work_folder: &Path, survey: &Survey) -> Option<Self> {
        Some(Self { work: changes::fingerprint(work_folder, survey)?, ..self })
    }

    /// In place of a new review of the same work.
    fn again(&self) -> Finding {
        let Self { reason, missing, guidance, .. } = self.clone();
        let summary = format!("no file has changed, so the goal is still not met: {reason}");
        let reason = format!("{reason} (No file has changed since, so there was no new review.)");
        let finding =
            Finding::new(Proof::Fails(Feedback::Review { reason, missing, guidance }), summary);
        Finding { rejection: Some(self.clone()), ..finding }
    }
}

impl Finding {
    fn new(proof: Proof, summary: impl ToString) -> Self {
        Self { proof, summary: summary.to_string(), rejection: None, replay: None }
    }

    fn interrupted() -> Self {
        Self::new(Proof::Unknown(Gap::Interrupted), "")
    }
}
