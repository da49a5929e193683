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
use std::time::Instant;

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

pub use check_output::CheckOutput;
pub use failure::Failure;
pub use folder::EvidenceFolder;
pub use job::{Job, Subject};
pub use verdict::Verdict;

use self::check::{Check, Ran};
use self::replay::{Replay, Tree};
use self::survey::Survey;
use crate::config::value::Effort;
use crate::sys::clock::Timestamp;
use crate::text;

/// How much of a check's output goes to the reviewer.
const EVIDENCE_BYTES: usize = 4000;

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

    fn of_failed_check(Ran { outcome, exit, output }: Ran, loop_folder: &Path) -> Self {
        let (ending, output) = (exit.to_string(), output.saved_in(loop_folder));
        if outcome != CheckOutcome::NotStarted {
            let feedback = Feedback::Check { ending, output };
            return Self::new(Proof::Fails(feedback), format!("the check {exit}"));
        }
        let last_words = text::clip_start(&output.last_lines(), 300).into_owned();
        let summary = format!("the check {exit}: {last_words}");
        let proof = Proof::Fails(Feedback::CheckNotStarted { ending, output });
        Self::new(proof, summary.trim_end_matches([':', ' ']))
    }

    fn interrupted() -> Self {
        Self::new(Proof::Unknown(Gap::Interrupted), "")
    }
}

/// What the reviewer is told of a check that has passed.
struct Checked {
    output: String,
    replay: Replay,
    /// The run in which the original tests failed.
    failure: Option<Ran>,
}

struct FailedCheck {
    finding: Finding,
    run: CommandRun<ProofOutcome>,
}

/// Gives the runs that `progress` was not told of.
pub fn run(
    job: &Job<'_>,
    scope: Scope,
    demands: &Demands<'_>,
    exhibits: &Exhibits<'_>,
    progress: Progress<'_>,
) -> (Finding, Vec<CommandRun<ProofOutcome>>) {
    let passed = match demands.check.map(|line| run_check(job, line, progress)).transpose() {
        Ok(passed) => passed,
        Err(failed) => return (failed.finding, vec![failed.run]),
    };
    let holds = Finding::new(Proof::Holds, "the check passed");
    if scope == Scope::Check {
        return (holds, Vec::new());
    }
    let work = demands.goal.and_then(|_| changes::fingerprint(&job.root, exhibits.survey));
    if let Some(last) = exhibits.last_rejection.filter(|last| Some(&last.work) == work.as_ref()) {
        return (last.again(), Vec::new());
    }

    let mut checked = passed.map(|(check, ran)| {
        let is_on = demands.replays && job.settings.replay;
        let (replay, failure) = replay::run(&check, &ran, exhibits.survey, is_on, progress);
        Checked { output: ran.output.excerpt(EVIDENCE_BYTES), replay, failure }
    });
    if job.abort.is_requested() {
        return (Finding::interrupted(), Vec::new());
    }
    let asks_agent = exhibits.answer.is_none() && !demands.allows_test_changes;
    let failure = checked.as_mut().and_then(|checked| checked.failure.take_if(|_| asks_agent));
    let (finding, runs) = match failure {
        Some(Ran { exit, output, .. }) => {
            let (ending, output) = (exit.to_string(), output.saved_in(&job.subject.folder));
            let proof = Proof::Fails(Feedback::OriginalTests { ending, output });
            (Finding::new(proof, "the check fails with the original tests"), Vec::new())
        }
        None if demands.goal.is_some() => {
            run_review(job, demands, exhibits, checked.as_mut(), work)
        }
        None => (holds, Vec::new()),
    };
    (Finding { replay: checked.map(|checked| checked.replay.into()), ..finding }, runs)
}

/// A check that has passed, or else what stands in the way.
fn run_check<'a>(
    job: &'a Job<'a>,
    line: &'a str,
    progress: Progress<'_>,
) -> Result<(Check<'a>, Ran), Box<FailedCheck>> {
    let started = Instant::now();
    let noted = |outcome, detail| CommandRun::since(started, ProofOutcome::Check(outcome), detail);
    CheckOutput::remove_from(&job.subject.folder);
    let (outcome, finding) = match Check::new(job, line).and_then(|it| Ok((it.run()?, it))) {
        Ok((ran, check)) if ran.outcome == CheckOutcome::Passed => {
            progress(noted(ran.outcome, None));
            return Ok((check, ran));
        }
        _ if job.abort.is_requested() => (CheckOutcome::Interrupted, Finding::interrupted()),
        Ok((ran, _)) => (ran.outcome, Finding::of_failed_check(ran, &job.subject.folder)),
        Err(why) => (CheckOutcome::NotStarted, Finding::new(Proof::Unknown(Gap::Check), why)),
    };
    let run = noted(outcome, Some(finding.summary.clone()));
    Err(FailedCheck { finding, run }.into())
}

fn run_review(
    job: &Job<'_>,
    demands: &Demands<'_>,
    exhibits: &Exhibits<'_>,
    checked: Option<&mut Checked>,
    work: Option<String>,
) -> (Finding, Vec<CommandRun<ProofOutcome>>) {
    let changes = changes::describe(job, exhibits);
    let prompt =
        wording::review(demands, exhibits, &job.root, &changes, checked.as_deref(), job.message);
    let review::Review { mut finding, runs, allows_test_changes } =
        review::run(job, demands, &prompt);
    if let Some(checked) = checked {
        checked.replay.is_change_asked_for = allows_test_changes && checked.failure.is_some();
    }
    if let (Some(work), Proof::Fails(Feedback::Review { reason, missing, guidance })) =
        (work, finding.proof.clone())
    {
        finding.rejection = Some(Rejection { work, reason, missing, guidance });
    }
    (finding, runs.into_iter().map(|run| run.map(ProofOutcome::Review)).collect())
}
