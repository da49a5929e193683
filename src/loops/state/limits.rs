//! How far a loop may go. They start as its spec asks, and only a person raises them.

use serde::{Deserialize, Serialize};

use crate::config::Settings;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    /// On continuations. Unless the user gave it, it is set once the floors are met.
    pub max: Option<u32>,
    /// Counted from the start.
    pub deadline_seconds: Option<u64>,
    /// In tokens.
    pub budget: Option<u64>,
    /// The percentage of the subscription's week that it must leave.
    pub reserve: Option<u8>,
    /// Nobody will answer a dialog.
    pub away: bool,
    pub configured: ConfiguredLimits,
}

/// The lowest that the config's limits have been since a person last raised them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConfiguredLimits {
    pub default_max: u32,
    pub hard_max: u32,
}

/// Limits for a loop that the agent starts in place of another: what that one had left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RemainingLimits {
    pub continuations: u32,
    pub seconds: Option<u64>,
    pub tokens: Option<u64>,
    pub reserve: Option<u8>,
    pub away: bool,
}

impl Default for ConfiguredLimits {
    fn default() -> Self {
        Self { default_max: u32::MAX, hard_max: u32::MAX }
    }
}

impl ConfiguredLimits {
    pub fn of(settings: &Settings) -> Self {
        Self { default_max: settings.default_max.0, hard_max: settings.hard_max.0 }
    }

    pub fn lower_of(self, other: Self) -> Self {
        Self {
            default_max: self.default_max.min(other.default_max),
            hard_max: self.hard_max.min(other.hard_max),
        }
    }

    /// The config's keys whose value is higher in `other`.
    pub fn raised_in(self, other: Self) -> Vec<&'static str> {
        let hard_max = (other.hard_max > self.hard_max).then_some("loop.hard_max");
        let default_max = (other.default_max > self.default_max).then_some("loop.default_max");
        hard_max.into_iter().chain(default_max).collect()
    }
}
