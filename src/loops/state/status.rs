//! A loop's state and the reason for it, as users and scripts see them.

use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum LoopStatus {
    Active,
    Paused(Pause),
    Ended(Ending),
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Pause {
    ApiError,
    /// It would go on as paid extra usage, or into the reserve.
    Usage,
    ContextFull,
    Blocked,
    Stalled,
    HostCap,
    CheckFailed,
    ReviewFailed,
    Interrupted,
    SessionEnded,
    Stale,
    /// claude-hooks itself could not go on, as on a full disk.
    Fault,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Ending {
    Done,
    Cancelled,
    Superseded,
    Max,
    Deadline,
    Budget,
    Unachievable,
    /// The check passes only with the agent's tests, and the user has to judge that.
    TestsChanged,
    Cleared,
}

impl Pause {
    /// After these the user may have moved on, so an ordinary prompt resumes nothing.
    pub fn needs_explicit_resume(self) -> bool {
        matches!(self, Self::Interrupted | Self::SessionEnded | Self::Stale | Self::Fault)
    }
}

impl Ending {
    pub fn is_ceiling(self) -> bool {
        matches!(self, Self::Max | Self::Deadline | Self::Budget)
    }

    /// Whether the user has to say how it goes on.
    pub fn needs_user(self) -> bool {
        self.is_ceiling() || self == Self::TestsChanged
    }
}

impl LoopStatus {
    pub fn is_ended(self) -> bool {
        matches!(self, Self::Ended(_))
    }

    /// Whether nobody can take the loop up again.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Ended(ending) if ending != Ending::Cleared && !ending.needs_user())
    }

    /// Whether the user caused it, by an Esc, an exit or a new request, even if a hook reports it.
    pub fn is_users_doing(self) -> bool {
        matches!(
            self,
            Self::Paused(Pause::Interrupted | Pause::SessionEnded)
                | Self::Ended(Ending::Superseded)
        )
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn reason(self) -> Option<&'static str> {
        match self {
            Self::Active => None,
            Self::Paused(pause) => Some(pause.into()),
            Self::Ended(ending) => Some(ending.into()),
        }
    }
}

/// `active`, or as in `paused (stalled)`.
impl std::fmt::Display for LoopStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.reason() {
            Some(reason) => write!(f, "{} ({reason})", self.name()),
            None => f.write_str(self.name()),
        }
    }
}
