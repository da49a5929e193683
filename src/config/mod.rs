//! Settings, merged key by key from several layers.

pub mod file;
pub mod hours;
pub mod keys;
mod layers;
pub mod trust;
pub mod value;

use std::fmt;
use std::path::PathBuf;

pub use keys::Settings;
pub use layers::project_file;

use crate::sys;
use crate::sys::clock::Timestamp;

/// Switches off every feature that is not locked.
pub const DISABLE_VARIABLE: &str = "CLAUDE_HOOKS_DISABLE";

#[derive(Debug, Default)]
pub struct Config {
    pub settings: Settings,
    /// What the files set in vain, and why. None of it stops a session.
    pub problems: Vec<Problem>,
    /// The project file whose commands were skipped for want of trust.
    pub untrusted: Option<PathBuf>,
    /// The keys of those commands.
    pub skipped_commands: Vec<&'static str>,
    origins: Vec<(&'static str, Origin)>,
}

/// Where a value or a problem came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Default,
    File { path: PathBuf, line: Option<usize> },
    Variable(&'static str),
}

#[derive(Clone, Debug)]
pub struct Problem {
    pub origin: Origin,
    pub message: String,
    pub loss: Loss,
}

/// What the user meant to set, and did not get.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// A key that is unknown, locked or out of place.
    Ignored,
    /// This key had a bad value.
    Value(&'static str),
    /// A project's file would loosen a key, and is not trusted. The file has no mistake.
    Untrusted,
    /// A project's file could not be read.
    ProjectFile,
    /// The system's or the user's file could not be read.
    HostFile,
}

impl Config {
    pub fn origin(&self, key: &str) -> &Origin {
        let latest = self.origins.iter().rfind(|(set, _)| *set == key);
        latest.map_or(&Origin::Default, |(_, origin)| origin)
    }

    /// Whether the value of `key` comes from a file that has changed since then.
    pub fn was_written_since(&self, key: &str, since: Timestamp) -> bool {
        matches!(self.origin(key), Origin::File { path, .. } if sys::file::changed_at(path) > Some(since))
    }

    pub fn is_locked(&self, key: &str) -> bool {
        self.settings.locked.contains(&key)
    }

    /// Whether the user may have meant some key of this section to differ from what it is.
    pub fn is_in_doubt(&self, section: &str) -> bool {
        self.problems.iter().any(|problem| match problem.loss {
            Loss::Value(key) => key.starts_with(section),
            loss => loss == Loss::HostFile,
        })
    }

    /// `state.keep_days`, or for ever while a mistake may hide a larger number.
    pub fn days_to_keep(&self) -> u32 {
        if self.is_in_doubt("state") { u32::MAX } else { self.settings.keep_days.0 }
    }

    /// Likewise for `snapshot.keep`, which a project's file can set too.
    pub fn snapshots_to_keep(&self) -> usize {
        let is_unread = self.problems.iter().any(|problem| problem.loss == Loss::ProjectFile);
        match is_unread || self.is_in_doubt("snapshot") {
            true => usize::MAX,
            false => self.settings.snapshot_keep.0 as usize,
        }
    }
}

impl Settings {
    /// A value, short enough for a message.
    fn describe(&self, key: &str) -> String {
        match self.get(key) {
            serde_json::Value::Null => "unset".into(),
            value => crate::text::one_line(&value.to_string(), 60),
        }
    }

    /// A locked `loop.budget` is also the most that a loop may have.
    pub fn most_tokens(&self) -> Option<u64> {
        self.budget.filter(|_| self.locked.contains(&"loop.budget")).map(|budget| budget.0)
    }

    /// A locked `loop.reserve` is also the least that a loop may have.
    pub fn least_reserve(&self) -> Option<u8> {
        self.reserve.filter(|_| self.locked.contains(&"loop.reserve")).map(|reserve| reserve.0)
    }

    pub fn forbids_away(&self) -> bool {
        !self.away && self.locked.contains(&"loop.away")
    }

    pub fn any_feature_enabled(&self) -> bool {
        self.loop_enable || self.snapshot_enable || self.handoff_enable || self.status_enable
    }
}

impl Problem {
    /// Whether a file needs mending, and not just trusting.
    pub fn is_mistake(&self) -> bool {
        self.loss != Loss::Untrusted
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => write!(f, "default"),
            Self::File { path, line: None } => write!(f, "{}", path.display()),
            Self::File { path, line: Some(line) } => write!(f, "{}:{line}", path.display()),
            Self::Variable(name) => write!(f, "${name}"),
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.origin, self.message)
    }
}
