//! All that we know about Claude Code: field names, files and version differences.

pub mod headless;
pub mod hooks;
pub mod host;
mod json;
pub mod prompt;
pub mod settings;
pub mod status_line;
pub mod transcript;
pub mod usage;
pub mod version;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Where we register a hook. The plugin's own file passes a fourth name, `plugin`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Managed,
    User,
    Run,
}

impl Source {
    pub fn name(self) -> &'static str {
        match self {
            Self::Managed => "managed",
            Self::User => "user",
            Self::Run => "run",
        }
    }
}

/// A session's id, checked to be safe as a file name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct SessionId(String);

impl SessionId {
    pub fn random() -> Self {
        Self(uuid::Uuid::new_v4().to_string())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Enough to tell sessions apart in a table, and to name one in a command.
    pub fn short(&self) -> &str {
        self.0.get(..8).unwrap_or(&self.0)
    }
}

impl TryFrom<String> for SessionId {
    type Error = &'static str;

    fn try_from(id: String) -> Result<Self, Self::Error> {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
        if matches!(id.as_str(), "" | "." | "..") || id.len() > 128 || !id.bytes().all(allowed) {
            return Err("a session id is up to 128 of A-Z a-z 0-9 . _ -, and not . or ..");
        }
        Ok(Self(id))
    }
}

impl FromStr for SessionId {
    type Err = &'static str;

    fn from_str(id: &str) -> Result<Self, Self::Err> {
        id.to_owned().try_into()
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
