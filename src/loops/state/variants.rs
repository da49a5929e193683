//! A loop's state. Each variant holds the data that only it needs.

use serde::{Deserialize, Serialize};

use super::{Cause, Ending, LoopStatus, Pause};
use crate::claude::hooks::background::Awaited;
use crate::proof::Verdict;
use crate::sys::clock::Timestamp;
use crate::sys::process::Process;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Active {
        phase: Phase,
        /// The agent has run `loop done` in this round.
        is_claimed: bool,
    },
    Paused {
        reason: Pause,
        halt: Halt,
        /// When it will go on by itself.
        retry: Option<Wake>,
        /// The pause killed a check or a review, so the agent had already stopped.
        killed_commands: bool,
    },
    Ended {
        reason: Ending,
        /// Only work that is said to be done has one.
        verdict: Option<Verdict>,
        halt: Halt,
        /// The agent may start another loop, within the limits that this one had left.
        allows_successor: bool,
    },
}

/// What an active loop is doing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Working,
    /// This hook is running the check, the reviewer or `pre_loop_continue`.
    RunningCommands(Process),
    /// For background work. At the wake, the agent is asked to see how that stands.
    Waiting(Awaited, Wake),
    /// A person has resumed it with a command, and no prompt has reached the model yet.
    Resumed(Wake),
    /// Under `run --fresh`: one Claude Code is exiting, and the next has not started.
    BetweenContexts,
}

/// What a pause and an end have in common.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Halt {
    pub causes: Vec<Cause>,
    /// The user has been shown it in the session.
    pub is_announced: bool,
    /// The user may be elsewhere, and has not been sent a notice yet.
    pub owes_notice: bool,
    /// A person has typed a prompt since.
    pub is_answered: bool,
    /// The user did not cause it, so what the agents do until that prompt counts for the loop.
    #[serde(default)]
    pub keeps_limits: bool,
}

/// When the loop's session is to be woken, unless a prompt comes first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wake {
    pub at: Timestamp,
    /// The Claude Code to wake, or the `run` that will start one. With none, any in the session.
    pub by: Option<Process>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WakePurpose {
    Retry,
    Look(Awaited),
    Resume,
}

/// API errors in a row. It outlasts each retry, so it is not part of the pause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outage {
    pub since: Timestamp,
    pub retries: u32,
    /// The agents' tokens at the last error. A higher count means that a request got through.
    pub tokens: u64,
    /// The errors are the reviewer's, and not the agent's.
    pub is_reviewers: bool,
    /// When the last retry was due.
    #[serde(default)]
    pub retried_at: Option<Timestamp>,
}

impl Outage {
    pub fn begun(since: Timestamp) -> Self {
        Self { since, retries: 0, tokens: 0, is_reviewers: false, retried_at: None }
    }
}

impl State {
    pub const WORKING: Self = Self::Active { phase: Phase::Working, is_claimed: false };

    pub fn status(&self) -> LoopStatus {
        match *self {
            Self::Active { .. } => LoopStatus::Active,
            Self::Paused { reason, .. } => LoopStatus::Paused(reason),
            Self::Ended { reason, .. } => LoopStatus::Ended(reason),
        }
    }

    pub fn phase(&self) -> Option<&Phase> {
        match self {
            Self::Active { phase, .. } => Some(phase),
            Self::Paused { .. } | Self::Ended { .. } => None,
        }
    }

    /// Does nothing unless the loop is active.
    pub fn set_phase(&mut self, new: Phase) {
        if let Self::Active { phase, .. } = self {
            *phase = new;
        }
    }

    pub fn halt(&self) -> Option<&Halt> {
        match self {
            Self::Active { .. } => None,
            Self::Paused { halt, .. } | Self::Ended { halt, .. } => Some(halt),
        }
    }

    pub fn halt_mut(&mut self) -> Option<&mut Halt> {
        match self {
            Self::Active { .. } => None,
            Self::Paused { halt, .. } | Self::Ended { halt, .. } => Some(halt),
        }
    }

    pub fn wake(&self) -> Option<(WakePurpose, &Wake)> {
        match self {
            Self::Active { phase: Phase::Waiting(awaited, wake), .. } => {
                Some((WakePurpose::Look(*awaited), wake))
            }
            Self::Active { phase: Phase::Resumed(wake), .. } => Some((WakePurpose::Resume, wake)),
            Self::Paused { retry: Some(wake), .. } => Some((WakePurpose::Retry, wake)),
            _ => None,
        }
    }

    /// Calls off the wake if `is_meant` says so, and returns it.
    pub fn take_wake_if(
        &mut self,
        is_meant: impl FnOnce(&Wake) -> bool,
    ) -> Option<(WakePurpose, Wake)> {
        let (purpose, wake) = self.wake().filter(|(_, wake)| is_meant(wake))?;
        let taken = (purpose, wake.clone());
        match self {
            Self::Paused { retry, .. } => *retry = None,
            _ => self.set_phase(Phase::Working),
        }
        Some(taken)
    }

    pub fn take_wake(&mut self) -> Option<WakePurpose> {
        self.take_wake_if(|_| true).map(|(purpose, _)| purpose)
    }
}
