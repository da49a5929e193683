//! What is known of a loop's work.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::proof::Rejection;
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
    /// The proof's files that the agent has been asked to restore or explain.
    pub asked_about: Vec<PathBuf>,
    pub awaits_answer: bool,
    pub answer: Option<Redacted>,
    pub rejection: Option<Rejection>,
    /// How long the worktree's reflog was at the start.
    pub reflog_bytes: u64,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

impl Evidence {
    /// Where the last round ended, if that was not in the loop's own folder.
    pub fn worktree(&self) -> Option<&Path> {
        self.latest.checkpoint.as_ref()?.worktree.as_deref()
    }
}
