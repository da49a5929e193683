//! The proofs that look at the work, cheapest first: the check, then the reviewer.

pub mod changes;
pub mod check;
mod check_output;
mod environment;
mod failure;
pub mod files;
mod job;
pub mod plan;
mod program;
pub mod question;
pub mod review;
pub mod template;
mod wording;

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

pub use check_output::CheckOutput;
pub use failure::Failure;
pub use job::{Job, Subject};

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
    pub baseline: Option<&'a changes::Baseline>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub proof: Proof,
    /// For the user and the history.
    pub summary: String,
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
    Check { ending: String, output: CheckOutput },
    Review { reason: String, missing: Vec<String>, guidance: String },
}

/// Why no verdict could be had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    Check,
    Review,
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProofOutcome {
    Check(CheckOutcome),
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

impl Finding {
    fn new(proof: Proof, summary: impl ToString) -> Self {
        Self { proof, summary: summary.to_string() }
    }

    fn interrupted() -> Self {
        Self::new(Proof::Unknown(Gap::Interrupted), "")
    }
}

pub fn run(job: &Job<'_>, demands: &Demands<'_>) -> (Finding, Vec<CommandRun<ProofOutcome>>) {
    let (checked, check_run) = demands.check.map(|line| check::run(job, line)).unzip();
    let mut runs = Vec::from_iter(check_run.map(|run| run.map(ProofOutcome::Check)));
    let finding = match checked.transpose() {
        Err(finding) => finding,
        Ok(output) if demands.goal.is_some() => {
            let changes = changes::describe(&job.root, demands.baseline);
            let prompt =
                wording::review(demands, &job.root, &changes, output.as_deref(), job.message);
            let (finding, reviews) = review::run(job, demands, &prompt);
            runs.extend(reviews.into_iter().map(|run| run.map(ProofOutcome::Review)));
            finding
        }
        Ok(_) => Finding::new(Proof::Holds, "the check passed"),
    };
    (finding, runs)
}
