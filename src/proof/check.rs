//! The user's check: a shell line that must exit 0.

use std::process::Command;
use std::time::Instant;

use super::{CheckOutcome, CommandRun, Failure, Feedback, Finding, Gap, Job, Proof};
use crate::sys::child::{Exit, Finished, Keep};

const OUTPUT_BYTES: usize = 4000;
/// How a shell says that it could not run a command, or could not find it.
const NOT_STARTED: [i32; 2] = [126, 127];

/// The output of a check that passed, or else what stands in the way.
pub fn run(job: &Job<'_>, line: &str) -> (Result<String, Finding>, CommandRun<CheckOutcome>) {
    let started = Instant::now();
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", line]).current_dir(&job.root);
    let (outcome, finding) =
        match job.run(shell, "", job.settings.check_timeout.0, Keep::EndOfBoth(OUTPUT_BYTES)) {
            Ok(passed) if passed.succeeded() => {
                return (
                    Ok(passed.stdout_text()),
                    CommandRun::since(started, CheckOutcome::Passed, None),
                );
            }
            Ok(failed) => judge(&failed),
            Err(failure) => not_started(&failure),
        };
    let run = CommandRun::since(started, outcome, Some(finding.summary.clone()));
    (Err(finding), run)
}

fn not_started(failure: &Failure) -> (CheckOutcome, Finding) {
    (CheckOutcome::NotStarted, Finding::new(Proof::Unknown(Gap::Check), failure))
}

fn judge(failed: &Finished) -> (CheckOutcome, Finding) {
    let outcome = match failed.exit {
        Exit::Aborted => return (CheckOutcome::Interrupted, Finding::interrupted()),
        Exit::Exited(status) if status.code().is_some_and(|code| NOT_STARTED.contains(&code)) => {
            return not_started(&Failure::of(failed));
        }
        Exit::Exited(_) => CheckOutcome::Failed,
        Exit::TimedOut(_) => CheckOutcome::TimedOut,
    };
    let feedback =
        Feedback::Check { ending: failed.exit.to_string(), output: failed.stdout_text() };
    (outcome, Finding::new(Proof::Fails(feedback), format!("the check {}", failed.exit)))
}
