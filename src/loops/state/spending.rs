//! What a loop has used of its budget.

use serde::{Deserialize, Serialize};

use crate::sys::clock::Timestamp;
use crate::sys::record::UnknownFields;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spending {
    /// The tokens of the agent and its subagents.
    pub agents: u64,
    pub reviewer: u64,
    /// What Claude Code has said that the agents cost, in millionths of a dollar.
    pub microdollars: Option<u64>,
    pub reviewer_microdollars: u64,
    /// What the session used before this was not for the loop. `None` in a loop that was
    /// stored before tokens were counted.
    pub counted_from: Option<Timestamp>,
    /// When the count last grew, which is the last sign of life before a kill.
    pub grew_at: Option<Timestamp>,
    /// Who has been told to wind up, and why. `None` is the main agent.
    pub warned: Vec<(Option<String>, Shortage)>,
    /// The main agent's tool calls that were denied at a limit.
    pub denials: u32,
    pub first_denied_answer: Option<String>,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

impl Spending {
    pub fn all_microdollars(&self) -> u64 {
        self.microdollars.unwrap_or(0).saturating_add(self.reviewer_microdollars)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shortage {
    Tokens,
    Time,
}
