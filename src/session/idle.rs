//! How long a session has been idle, and what a sleeper may do about it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::sys::clock::Timestamp;

/// `handoff` keeps it up to date.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Idleness {
    pub phase: IdlePhase,
    /// The subagents that have a dialog open. They can, while the main agent is idle.
    pub asking: Vec<String>,
    /// It has been woken for a note, and only a schedule has set it to work since.
    #[serde(default)]
    pub is_deserted: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IdlePhase {
    #[default]
    Working,
    IdleSince(Timestamp),
    /// The sleeper has fired, and its wake is on the way.
    Waking,
    /// The model is writing the note.
    Writing,
    /// This idle period has had its wake.
    Spent,
}

/// What one reason to wake a session says when the sleeper asks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alarm {
    Now,
    AskAgainIn(Duration),
    /// Not until the sleeper's bell rings.
    WhenRung,
    /// Not in this idle period, for this cause.
    Never(&'static str),
}
