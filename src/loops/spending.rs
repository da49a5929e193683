//! What a loop has used of its budget.

use serde::{Deserialize, Serialize};

use super::Loop;
use crate::sys::clock::Timestamp;
use crate::sys::record::UnknownFields;

/// From here on the agent is told to wind up.
const NEAR_PERCENT: u64 = 85;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spending {
    /// The tokens of the agent and its subagents.
    pub agents: u64,
    pub reviewer: u64,
    /// What Claude Code has said that the agents cost, in millionths of a dollar.
    pub microdollars: Option<u64>,
    /// What the session used before this was not for the loop. `None` in a loop that was
    /// stored before tokens were counted.
    pub counted_from: Option<Timestamp>,
    /// When the count last grew, which is the last sign of life before a kill.
    pub grew_at: Option<Timestamp>,
    /// Who has been told to wind up, and why. `None` is the main agent.
    pub warned: Vec<(Option<String>, Shortage)>,
    /// The main agent's tool calls that were denied at the budget.
    pub denials: u32,
    pub first_denied_answer: Option<String>,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shortage {
    Tokens,
    Time,
}

impl Loop {
    pub fn tokens(&self) -> u64 {
        self.spending.agents.saturating_add(self.spending.reviewer)
    }

    /// `None` if its tokens have never been counted.
    pub fn known_tokens(&self) -> Option<u64> {
        self.spending.counted_from.map(|_| self.tokens())
    }

    pub fn tokens_left(&self) -> Option<u64> {
        Some(self.budget?.saturating_sub(self.tokens()))
    }

    pub fn is_spent(&self) -> bool {
        self.tokens_left() == Some(0)
    }

    /// Whether it has halted with its budget spent, and no person has been there since.
    pub fn wants_silence(&self) -> bool {
        self.is_spent() && self.needs_user()
    }

    pub fn is_nearly_spent(&self) -> bool {
        self.budget.is_some_and(|budget| self.tokens() >= budget / 100 * NEAR_PERCENT)
    }
}
