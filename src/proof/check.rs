//! The user's check: a shell line that must exit 0.

use std::ffi::OsString;
use std::process::Command;

pub use super::program::missing_program;
use super::{CheckOutcome, CheckOutput, Failure, Job, environment};
use crate::sys::child::{Exit, Keep};

/// How much of the start of the output is kept, and of its end.
const KEPT_BYTES: usize = 4 << 20;
/// How a shell says that it could not run a command, or could not find it.
const NOT_STARTED: [i32; 2] = [126, 127];

/// The program and the arguments that run `line`. With `pipefail`, `pytest | tail` can fail.
pub fn shell(line: &str) -> Command {
    let bash = which::which_global("bash").ok();
    // Over ssh, bash would read `.bashrc` even for `-c`.
    let options: &[&str] = if bash.is_some() { &["--norc", "-o", "pipefail"] } else { &[] };
    let mut shell = Command::new(bash.unwrap_or_else(|| "/bin/sh".into()));
    shell.args(options).args(["-c", line]);
    shell
}

/// A check with its environment, to be run once or more.
pub struct Check<'a> {
    pub job: &'a Job<'a>,
    pub line: &'a str,
    variables: Vec<(OsString, OsString)>,
}

pub struct Ran {
    pub outcome: CheckOutcome,
    pub exit: Exit,
    pub output: CheckOutput,
}

impl<'a> Check<'a> {
    pub fn new(job: &'a Job<'a>, line: &'a str) -> Result<Self, Failure> {
        Ok(Self { job, line, variables: environment::of_agent(job)? })
    }

    pub fn variables(&self) -> &[(OsString, OsString)] {
        &self.variables
    }

    pub fn run(&self) -> Result<Ran, Failure> {
        let mut shell = shell(self.line);
        shell.current_dir(&self.job.root);
        self.execute(shell)
    }

    /// `launcher` takes a program and its arguments, and chooses the folder.
    pub fn run_through(&self, mut launcher: Command) -> Result<Ran, Failure> {
        let shell = shell(self.line);
        launcher.arg(shell.get_program()).args(shell.get_args());
        self.execute(launcher)
    }

    fn execute(&self, mut command: Command) -> Result<Ran, Failure> {
        command.env_clear().envs(self.variables.iter().cloned());
        let (timeout, keep) = (self.job.settings.check_timeout.0, Keep::EndsOfBoth(KEPT_BYTES));
        let finished = self.job.run(command, b"", timeout, keep)?;
        let outcome = match finished.exit {
            Exit::Exited(status) => match status.code() {
                Some(0) => CheckOutcome::Passed,
                Some(code) if NOT_STARTED.contains(&code) => CheckOutcome::NotStarted,
                _ => CheckOutcome::Failed,
            },
            Exit::TimedOut(_) => CheckOutcome::TimedOut,
            Exit::Aborted => CheckOutcome::Interrupted,
        };
        Ok(Ran { outcome, exit: finished.exit, output: CheckOutput::new(finished.stdout) })
    }
}
