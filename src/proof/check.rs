//! The user's check: a shell line that must exit 0.

use std::process::Command;
use std::time::Instant;

pub use super::program::missing_program;
use super::{
    CheckOutcome, CheckOutput, CommandRun, Failure, Feedback, Finding, Gap, Job, Proof, environment,
};
use crate::sys::child::{Exit, Finished, Keep};

/// How much of the start of the output is kept, and of its end.
const KEPT_BYTES: usize = 4 << 20;
/// How much of the output of a check that passed goes to the reviewer.
const EVIDENCE_BYTES: usize = 4000;
/// How a shell says that it could not run a command, or could not find it.
const NOT_STARTED: [i32; 2] = [126, 127];

/// The output of a check that passed, or else what stands in the way.
pub fn run(job: &Job<'_>, line: &str) -> (Result<String, Finding>, CommandRun<CheckOutcome>) {
    let started = Instant::now();
    CheckOutput::remove_from(&job.subject.folder);
    let (outcome, finding) = match execute(job, line) {
        Ok(passed) if passed.succeeded() => {
            let evidence = CheckOutput::new(passed.stdout).excerpt(EVIDENCE_BYTES);
            return (Ok(evidence), CommandRun::since(started, CheckOutcome::Passed, None));
        }
        Ok(failed) => judge(job, failed),
        Err(_) if job.abort.is_requested() => (CheckOutcome::Interrupted, Finding::interrupted()),
        Err(failure) => not_started(&failure),
    };
    let run = CommandRun::since(started, outcome, Some(finding.summary.clone()));
    (Err(finding), run)
}

fn execute(job: &Job<'_>, line: &str) -> Result<Finished, Failure> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", line]).current_dir(&job.root);
    environment::apply(job, &mut shell)?;
    job.run(shell, b"", job.settings.check_timeout.0, Keep::EndsOfBoth(KEPT_BYTES))
}

fn not_started(failure: &Failure) -> (CheckOutcome, Finding) {
    (CheckOutcome::NotStarted, Finding::new(Proof::Unknown(Gap::Check), failure))
}

fn judge(job: &Job<'_>, failed: Finished) -> (CheckOutcome, Finding) {
    let outcome = match failed.exit {
        Exit::Aborted => return (CheckOutcome::Interrupted, Finding::interrupted()),
        Exit::Exited(status) if status.code().is_some_and(|code| NOT_STARTED.contains(&code)) => {
            return not_started(&Failure::of(&failed));
        }
        Exit::Exited(_) => CheckOutcome::Failed,
        Exit::TimedOut(_) => CheckOutcome::TimedOut,
    };
    let output = CheckOutput::new(failed.stdout).saved_in(&job.subject.folder);
    let feedback = Feedback::Check { ending: failed.exit.to_string(), output };
    (outcome, Finding::new(Proof::Fails(feedback), format!("the check {}", failed.exit)))
}
