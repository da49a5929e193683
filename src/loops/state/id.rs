use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::claude::SessionId;
use crate::storage::own_files::{LOOP_ID_LENGTH, is_hex};
use crate::sys::clock::Timestamp;
use crate::text;

/// Twelve hex digits, which also name the loop's folder.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct LoopId(String);

impl LoopId {
    pub fn random() -> Self {
        Self::from_seed(uuid::Uuid::new_v4())
    }

    /// A loop of format 1 has no id. A migration that is run again derives the same one.
    pub fn of_format_1(session: &SessionId, started_at: Timestamp) -> Self {
        Self::from_seed(format!("{session} {}", started_at.as_millisecond()))
    }

    fn from_seed(seed: impl AsRef<[u8]>) -> Self {
        let mut digits = text::fingerprint(seed);
        digits.truncate(LOOP_ID_LENGTH);
        Self(digits)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for LoopId {
    type Error = &'static str;

    fn try_from(id: String) -> Result<Self, Self::Error> {
        if is_hex(&id, LOOP_ID_LENGTH) { Ok(Self(id)) } else { Err("a loop's id is 12 hex digits") }
    }
}

impl FromStr for LoopId {
    type Err = &'static str;

    fn from_str(id: &str) -> Result<Self, Self::Err> {
        id.to_owned().try_into()
    }
}

impl fmt::Display for LoopId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
