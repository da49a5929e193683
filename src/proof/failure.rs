//! Why a command gave no answer.

use std::io;

use serde::{Deserialize, Serialize};

use crate::sys::child::Finished;

/// Each reads as a clause about the command.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("it had no time left: raise hooks.stop_timeout_seconds, and install again")]
    NoTimeLeft,
    #[error("it could not start {program}: {error}")]
    NotStarted { program: String, error: io::Error },
    #[error("it could not be given its input: {0}")]
    NoInput(io::Error),
    #[error("the shell code in CLAUDE_ENV_FILE did not run to its end: {0}")]
    Environment(Box<Self>),
    #[error("no private view of the project could be made: {0}")]
    NoView(String),
    #[error("`claude-hooks run` did not start it: {0}")]
    Refused(Refusal),
    #[error("`claude-hooks run` stopped answering: {0}")]
    RunIsGone(io::Error),
    #[error("it has a quote that is never closed")]
    UnclosedQuote,
    #[error("it is empty")]
    EmptyCommand,
    /// How it ended, with its last words.
    #[error("it {0}")]
    Unsuccessful(String),
    #[error("the review was stopped at the budget")]
    OverBudget,
    #[error("it printed nothing")]
    NoOutput,
    #[error("it printed no result")]
    NoResult,
    #[error("it answered only \"{0}\"")]
    NoVerdict(String),
    #[error("it met an outage: {0}")]
    Outage(String),
    #[error("it called the goal both met and unachievable")]
    Contradiction,
    #[error("its answer could not be interpreted, as the interpreter failed: {0}")]
    Interpreter(Box<Self>),
}

impl Failure {
    pub fn of(finished: &Finished) -> Self {
        Self::Unsuccessful(finished.failure())
    }
}

/// Why `run` started no reviewer.
#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    #[error("the request was not understood")]
    Malformed,
    #[error("its model is named like a flag")]
    Model,
    #[error("its folder is not the loop's, nor in a worktree of the same repository")]
    Folder,
    #[error("{0}")]
    NotStarted(String),
}
