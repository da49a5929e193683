//! A loop's state, and the reason for it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "state", content = "reason", rename_all = "snake_case")]
pub enum State {
    Active,
    Paused(Pause),
    Ended(Ending),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pause {
    ApiError,
    ContextFull,
    Blocked,
    Stalled,
    HostCap,
    CheckFailed,
    ReviewFailed,
    Interrupted,
    SessionEnded,
    Stale,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Done,
    Cancelled,
    Superseded,
    Max,
    Deadline,
    Unachievable,
    Cleared,
}

impl Pause {
    /// After these the user may have moved on, so an ordinary prompt resumes nothing.
    pub fn needs_explicit_resume(self) -> bool {
        matches!(self, Self::Interrupted | Self::SessionEnded | Self::Stale)
    }
}

impl State {
    pub fn is_ended(self) -> bool {
        matches!(self, Self::Ended(_))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Paused(_) => "paused",
            Self::Ended(_) => "ended",
        }
    }

    pub fn reason(self) -> Option<String> {
        let tagged = serde_json::to_value(self).ok()?;
        Some(tagged.get("reason")?.as_str()?.into())
    }
}

/// `active`, or as in `paused (stalled)`.
impl std::fmt::Display for State {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.reason() {
            Some(reason) => write!(f, "{} ({reason})", self.name()),
            None => f.write_str(self.name()),
        }
    }
}
