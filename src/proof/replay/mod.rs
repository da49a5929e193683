//! Asking a check that has passed two more questions: does it fail without the work, and does it
//! pass with the original tests? Each is run in a private view, so no file of the user's changes.

mod builds;
mod result;
mod runner;
mod trees;

pub use self::result::{Conclusion, Doubt, Replay, Run, Tree};
use self::runner::Runner;
use self::trees::Trees;
use super::check::{Check, Ran};
use super::survey::{Changes, Known, Survey};
use super::{CheckOutcome, Progress};

/// A check that has passed, and what replaying it has shown.
pub struct Checked {
    pub work: Ran,
    pub replay: Replay,
    /// The run in which the original tests failed.
    pub failure: Option<Ran>,
}

pub fn run(
    check: &Check<'_>,
    work: Ran,
    survey: &Survey,
    is_on: bool,
    progress: Progress<'_>,
) -> Checked {
    let mut replay = Replay {
        round: check.job.subject.round,
        runs: vec![Run::of(Tree::Work, &work)],
        changed_tests: match &survey.files {
            Some(Known::Is(changes)) => changes.clone(),
            _ => Changes::default(),
        },
        ..Replay::default()
    };
    if survey.is_untouched() {
        return Checked { work, replay, failure: None };
    }
    let trees = if is_on { Trees::of(check.job, survey) } else { Err(Doubt::SwitchedOff) };
    let (conclusion, failure) = match trees {
        Ok(trees) => {
            replay.changed_tests = trees.changed_tests.clone();
            replay.has_agents_tests = trees.has_agents_tests;
            let mut runner = Runner::new(check, &trees.place, progress);
            let answer = ask(&mut runner, &trees);
            replay.is_in_copy = runner.is_in_copy();
            replay.runs.extend(runner.finish());
            answer
        }
        Err(doubt) => (Conclusion::UnknownWithOriginalTests(doubt), None),
    };
    Checked { work, replay: Replay { conclusion, ..replay }, failure }
}

fn ask(runner: &mut Runner<'_>, trees: &Trees) -> (Conclusion, Option<Ran>) {
    // This is first, so that whatever the check installs outside the view ends up with the work.
    let if_original_tests_pass = without_work(runner, trees);
    let has_changed_tests = !trees.original_tests.is_empty();
    if !has_changed_tests && !runner.has_run() {
        return (if_original_tests_pass, None);
    }
    let mut failure = |tree, edits| {
        runner
            .run(tree, edits)
            .map(|ran| Some(ran).filter(|ran| ran.outcome != CheckOutcome::Passed))
    };
    let mut with_original_tests = || {
        if failure(Tree::OriginalTests, &trees.original_tests)?.is_none() {
            return Ok(None);
        }
        if !has_changed_tests || failure(Tree::Unaltered, &[])?.is_some() {
            return Err(Doubt::FailsUnaltered);
        }
        failure(Tree::OriginalTests, &trees.original_tests)?.ok_or(Doubt::Flaky).map(Some)
    };
    match with_original_tests() {
        Ok(None) => (if_original_tests_pass, None),
        Ok(failed) => (Conclusion::FailsWithOriginalTests, failed),
        Err(doubt) if has_changed_tests => (Conclusion::UnknownWithOriginalTests(doubt), None),
        Err(doubt) => (Conclusion::UnknownWithoutWork(doubt), None),
    }
}

fn without_work(runner: &mut Runner<'_>, trees: &Trees) -> Conclusion {
    let ran = match &trees.without_work {
        Ok(edits) if edits.is_empty() => return Conclusion::OnlyTestsDiffer,
        Ok(edits) => runner.run(Tree::WithoutWork, edits),
        Err(doubt) => Err(doubt.clone()),
    };
    match ran.map(|ran| ran.outcome) {
        Ok(CheckOutcome::Failed) => Conclusion::Proven,
        Ok(CheckOutcome::Passed) if runner.is_in_copy() => Conclusion::PassesInCopyWithoutWork,
        Ok(CheckOutcome::Passed) => Conclusion::PassesWithoutWork,
        Ok(CheckOutcome::NotStarted) => Conclusion::UnknownWithoutWork(Doubt::MissingProgram),
        Ok(CheckOutcome::TimedOut | CheckOutcome::Interrupted) => {
            Conclusion::UnknownWithoutWork(Doubt::TimedOut)
        }
        Err(doubt) => Conclusion::UnknownWithoutWork(doubt),
    }
}

impl Run {
    fn of(tree: Tree, ran: &Ran) -> Self {
        Self { tree, outcome: ran.outcome, last_lines: ran.output.last_lines() }
    }
}
