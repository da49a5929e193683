//! The proofs that look at the work, cheapest first: the survey, the check, the reviewer.

pub mod changes;
pub mod check;
mod check_output;
mod environment;
pub mod evidence;
mod failure;
pub mod files;
mod folder;
mod job;
pub mod plan;
mod program;
pub mod question;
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
pub use verdict::Verdict;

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
}

/// What the reviewer is shown of the work, beside the files themselves.
pub struct Exhibits<'a> {
    pub survey: &'a Survey,
    /// Why the agent says that it changed the proof's files.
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

impl Rejection {
    /// The same verdict on the work as the check has left it, so that its reports are no change.
    pub fn of_work(self, work_folder: &Path, survey: &Survey) -> Option<Self> {
        Some(Self { work: changes::fingerprint(work_folder, survey)?, ..self })
    }
}

impl Finding {
    fn new(proof: Proof, summary: impl ToString) -> Self {
        Self { proof, summary: summary.to_string(), rejection: None }
    }

    fn interrupted() -> Self {
        Self::new(Proof::Unknown(Gap::Interrupted), "")
    }
}

pub fn run(
    job: &Job<'_>,
    scope: Scope,
    demands: &Demands<'_>,
    exhibits: &Exhibits<'_>,
) -> (Finding, Vec<CommandRun<ProofOutcome>>) {
    let (checked, check_run) = demands.check.map(|line| check::run(job, line)).unzip();
    let mut runs = Vec::from_iter(check_run.map(|run| run.map(ProofOutcome::Check)));
    let finding = match checked.transpose() {
        Err(finding) => finding,
        Ok(output) if demands.goal.is_some() && scope == Scope::All => {
            let (finding, reviews) = review_if_changed(job, demands, exhibits, output.as_deref());
            runs.extend(reviews.into_iter().map(|run| run.map(ProofOutcome::Review)));
            finding
        }
        Ok(_) => Finding::new(Proof::Holds, "the check passed"),
    };
    (finding, runs)
}

fn review_if_changed(
    job: &Job<'_>,
    demands: &Demands<'_>,
    exhibits: &Exhibits<'_>,
    check_output: Option<&str>,
) -> (Finding, Vec<CommandRun<ReviewOutcome>>) {
    let work = changes::fingerprint(&job.root, exhibits.survey);
    if let Some(last) = exhibits.last_rejection.filter(|last| Some(&last.work) == work.as_ref()) {
        let Rejection { reason, missing, guidance, .. } = last.clone();
        let summary = format!("no file has changed, so the goal is still not met: {reason}");
        let reason = format!("{reason} (No file has changed since, so there was no new review.)");
        let feedback = Feedback::Review { reason, missing, guidance };
        let finding = Finding::new(Proof::Fails(feedback), summary);
        return (Finding { rejection: Some(last.clone()), ..finding }, Vec::new());
    }
    let changes = changes::describe(job, exhibits);
    let prompt = wording::review(demands, exhibits, &job.root, &changes, check_output, job.message);
    let (mut finding, runs) = review::run(job, demands, &prompt);
    if let (Some(work), Proof::Fails(Feedback::Review { reason, missing, guidance })) =
        (work, finding.proof.clone())
    {
        finding.rejection = Some(Rejection { work, reason, missing, guidance });
    }
    (finding, runs)
}
