//! Rounds that get nowhere.

use serde::{Deserialize, Serialize};

/// Whether one round made progress.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RoundProgress {
    /// `None` if it did.
    pub lack: Option<NoProgress>,
    /// The agent scheduled a prompt in it.
    pub has_scheduled: bool,
}

/// What a round did in place of progress. A string is a tool's name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoProgress {
    NoTool,
    Repeat(String),
    Failure(String),
    Refusal(String),
    /// The work tree is back in an earlier state.
    FlipFlop,
    PlanMode,
}

/// Rounds in a row with no progress.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stall {
    /// What the last of them did.
    pub last: NoProgress,
    pub rounds: u32,
}

/// What has happened since the last progress.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct StallCount {
    pub rounds: u32,
    /// Those of them that took over a minute.
    pub slow_rounds: u32,
    /// Waits for background work.
    pub waits: u32,
    /// The last continuation told the agent that it is stalling.
    pub is_nudged: bool,
    /// Finished background work has lifted a stall. It may do that only once.
    pub was_lifted: bool,
}

impl RoundProgress {
    pub fn was_made(&self) -> bool {
        self.lack.is_none()
    }
}
