//! The proofs that look at the work, cheapest first: the check, then the reviewer.

pub mod changes;
mod review;

use std::process::Command;
use std::time::Instant;

use super::Pause;
use super::decide::Proof;
use super::job::Job;
use super::record::Entry;
use super::wording::model::Feedback;
use crate::sys::child::{Ending, Keep};

const CHECK_OUTPUT_BYTES: usize = 4000;
/// How a shell says that it could not run a command, or could not find it.
const NOT_STARTED: [i32; 2] = [126, 127];

pub struct Finding {
    pub proof: Proof,
    /// For the user and the log.
    pub summary: String,
    /// For the agent, when it is sent back.
    pub feedback: Option<Feedback>,
}

impl Finding {
    fn new(proof: Proof, summary: impl Into<String>) -> Self {
        let summary = summary.into();
        Self { proof, summary, feedback: None }
    }

    fn interrupted() -> Self {
        Self::new(Proof::Unknown(Pause::Interrupted), "")
    }
}

pub fn run(job: &mut Job<'_>) -> Finding {
    let checked = job.it.spec.check.as_deref().map(|line| check(job, line));
    match checked.transpose() {
        Err(finding) => finding,
        Ok(output) if job.it.spec.goal.is_some() => review::run(job, output.as_deref()),
        Ok(_) => Finding::new(Proof::Holds, "the check passed"),
    }
}

/// The output of a check that passed, or else what stands in the way.
fn check(job: &mut Job<'_>, line: &str) -> Result<String, Finding> {
    let started = Instant::now();
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", line]).current_dir(&job.root);
    let ran = job.run(shell, "", job.settings.check_timeout.0, Keep::EndOfBoth(CHECK_OUTPUT_BYTES));

    let unstartable = |why| Finding::new(Proof::Unknown(Pause::CheckFailed), format!("it {why}"));
    let (outcome, finding) = match ran {
        Err(why) => ("not_started", unstartable(why)),
        Ok(finished) if finished.succeeded() => {
            job.record(Entry::new("check", Some("passed"), None), started);
            return Ok(finished.stdout_text());
        }
        Ok(finished) => match finished.ending {
            Ending::Aborted => ("interrupted", Finding::interrupted()),
            Ending::Exited(status)
                if status.code().is_some_and(|code| NOT_STARTED.contains(&code)) =>
            {
                ("not_started", unstartable(finished.failure()))
            }
            ending => {
                let output = finished.stdout_text();
                let finding = Finding {
                    proof: Proof::Fails,
                    summary: format!("the check {ending}"),
                    feedback: Some(Feedback::Check { ending: ending.to_string(), output }),
                };
                (
                    if matches!(ending, Ending::TimedOut(_)) { "timed_out" } else { "failed" },
                    finding,
                )
            }
        },
    };
    job.record(Entry::new("check", Some(outcome), Some(&finding.summary)), started);
    Err(finding)
}
