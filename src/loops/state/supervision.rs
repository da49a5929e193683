//! What a loop keeps for the `run` that drives it.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use serde::{Deserialize, Serialize};

use crate::claude::headless::run_flags::{Flags, OwnLimits};
use crate::sys::process::Process;
use crate::text::redact::Redacted;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Supervision {
    /// The `run` that drives it, or that waits to take it up again.
    pub supervisor: Option<Process>,
    /// Without those that hold a secret.
    pub flags: Flags,
    /// The flags before those, until a Claude Code has taken the new ones.
    pub earlier_flags: Option<Flags>,
    /// As the user last gave them.
    pub given_limits: OwnLimits,
    /// The same, counted from the loop's start.
    pub limits: OwnLimits,
    /// The main agent's requests so far.
    pub turns: u32,
    /// A Claude Code has gone without saying what it cost, since the limit in dollars was given.
    pub is_cost_unknown: bool,
    /// A review has used some of the dollars that its Claude Code was started with.
    pub is_limit_outdated: bool,
    /// The API would refuse another request in its conversation.
    pub is_conversation_refused: bool,
    pub restarts: Restarts,
    /// Under `--fresh`: what the latest contexts did, oldest first.
    pub earlier_contexts: Vec<Redacted>,
}

/// How often Claude Code has been started again in one round.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Restarts {
    pub round: u32,
    pub count: u32,
}

/// How a process has ended, as `wait` tells it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WaitStatus(i32);

impl From<ExitStatus> for WaitStatus {
    fn from(status: ExitStatus) -> Self {
        Self(status.into_raw())
    }
}

impl From<WaitStatus> for ExitStatus {
    fn from(status: WaitStatus) -> Self {
        Self::from_raw(status.0)
    }
}
