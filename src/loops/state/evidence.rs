//! What is known of a loop's work.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::proof::Rejection;
use crate::proof::replay::Replay;
use crate::proof::survey::Survey;
use crate::sys::record::UnknownFields;
use crate::text::redact::Redacted;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    pub start: Survey,
    /// As of the last round's end.
    pub latest: Survey,
    /// The agent's own words at that end, which nothing has verified.
    pub last_message: Option<Redacted>,
    /// Of the last claim, if the check passed.
    pub replay: Option<Box<Replay>>,
    /// The agent has been asked why the original tests fail.
    pub awaits_answer: bool,
    pub answer: Option<Redacted>,
    /// The agent was last sent back because the check could not start.
    pub was_told_check_is_missing: bool,
    pub rejection: Option<Rejection>,
    /// How long the worktree's reflog was at the start.
    pub reflog_bytes: u64,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

impl Evidence {
    /// The agent's `answer`, unless it held only the marker.
    pub fn explanation(&self) -> Option<&str> {
        self.answer.as_deref().filter(|said| !said.is_empty())
    }

    /// Where the last round ended, if that was not in the loop's own folder.
    pub fn worktree(&self) -> Option<&Path> {
        self.latest.checkpoint.as_ref()?.worktree.as_deref()
    }
}
