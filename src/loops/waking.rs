//! When a loop wants its session woken, and why.

use serde::{Deserialize, Serialize};

use super::Loop;
use crate::claude::background::Awaited;
use crate::sys::clock::{self, Timestamp};
use crate::sys::process::Process;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wake {
    pub at: Timestamp,
    pub purpose: Purpose,
    /// The Claude Code to wake, or the `run` that will start one. With none, any in the session.
    pub by: Option<Process>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Retry,
    /// See how the background work stands.
    Look(Awaited),
    /// A person has resumed the loop with no prompt.
    Resume,
}

/// API errors in a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outage {
    pub since: Timestamp,
    pub retries: u32,
    /// The agents' tokens at the last error. More show that a request has succeeded since.
    pub tokens: u64,
    pub is_reviewers: bool,
}

impl Loop {
    pub fn retry_at(&self) -> Option<Timestamp> {
        self.wake.as_ref().filter(|wake| wake.purpose == Purpose::Retry).map(|wake| wake.at)
    }

    pub fn awaited(&self) -> Option<Awaited> {
        match self.wake.as_ref()?.purpose {
            Purpose::Look(awaited) => Some(awaited),
            Purpose::Retry | Purpose::Resume => None,
        }
    }

    /// When to wake a session that was last active at `active_at`. Each sign of life from an
    /// awaited agent puts the look off.
    pub fn wake_due_at(&self, active_at: Timestamp) -> Option<Timestamp> {
        let at = self.wake.as_ref()?.at;
        if !self.awaited().is_some_and(Awaited::is_agent) {
            return Some(at);
        }
        let put_off = clock::after(at, clock::between(self.updated_at, active_at));
        Some(self.deadline().map_or(put_off, |deadline| deadline.min(put_off)))
    }
}
