//! What a session is doing, as it is stored. `status` keeps it up to date.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::claude::hooks::dialog::Dialog;
use crate::claude::hooks::event::BackgroundTask;
use crate::sys::clock::Timestamp;
use crate::text::redact::Redacted;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Activity {
    pub since: Timestamp,
    /// The main agent is in a turn.
    pub working: bool,
    pub compacting: bool,
    /// A background subagent has finished, and its result is about to begin a turn.
    pub result_due: bool,
    /// In the order that they are shown, one at a time.
    pub requests: Vec<OpenDialog>,
    /// The API error that ended the last turn.
    pub error: Option<String>,
    /// If that was a usage limit, this Claude Code goes on by itself after the reset.
    pub waits_for_reset: bool,
    pub background: Vec<BackgroundTask>,
    pub context_window: Option<u64>,
    pub pane: Option<Pane>,
}

/// A dialog that is open, as far as events have told us.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenDialog {
    pub dialog: Dialog,
    /// `None` for the main agent.
    pub agent: Option<String>,
    pub tool: Option<String>,
    /// The command, file or question, on one line.
    pub text: Option<Redacted>,
    /// The identity of the call that it is about.
    pub call: Option<u64>,
    #[serde(default)]
    pub asked_at: Timestamp,
}

/// A tmux pane.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Pane {
    pub socket: PathBuf,
    /// The server's pid. A new server on the same socket gives out the same pane ids.
    pub server: u32,
    pub id: String,
}
