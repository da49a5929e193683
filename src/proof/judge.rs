//! Running the proofs in turn, until one fails.

use std::path::Path;
use std::time::Instant;

use super::check::{Check, Ran};
use super::replay::{self, Checked};
use super::{
    CheckOutcome, CheckOutput, CommandRun, Demands, Exhibits, Feedback, Finding, Gap, Job,
    Progress, Proof, ProofOutcome, Rejection, Scope, changes, review, wording,
};
use crate::text;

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

    let is_on = demands.replays && job.settings.replay;
    let mut checked =
        passed.map(|(check, ran)| replay::run(&check, ran, exhibits.survey, is_on, progress));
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
        Ok((ran, _)) => (ran.outcome, why_it_failed(ran, &job.subject.folder)),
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

fn why_it_failed(Ran { outcome, exit, output }: Ran, loop_folder: &Path) -> Finding {
    let (ending, output) = (exit.to_string(), output.saved_in(loop_folder));
    if outcome != CheckOutcome::NotStarted {
        let feedback = Feedback::Check { ending, output };
        return Finding::new(Proof::Fails(feedback), format!("the check {exit}"));
    }
    let last_words = text::clip_start(&output.last_lines(), 300).into_owned();
    let summary = format!("the check {exit}: {last_words}");
    let proof = Proof::Fails(Feedback::CheckNotStarted { ending, output });
    Finding::new(proof, summary.trim_end_matches([':', ' ']))
}
