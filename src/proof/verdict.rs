//! How much the evidence shows of work that is said to be done.

use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

/// Its names are a promise to scripts.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    /// The check fails without the work, and passes with it, with the original tests too.
    Proven,
    /// The check passes, and no more than that could be shown.
    Passes,
    /// The check passes, and no file has changed.
    Unchanged,
    /// There is no check, and the reviewer agreed.
    Reviewed,
    /// It rests on the agent's word, or the user's.
    Claimed,
    /// The check passes only with the agent's tests.
    TestsChanged,
}

impl Verdict {
    /// As in JSON.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// For the start of a line or a row. The page has the same in `words.js`.
    pub fn words(self) -> &'static str {
        match self {
            Self::Proven => "Proven",
            Self::Passes => "Passes, but not proven",
            Self::Unchanged => "No file changed",
            Self::Reviewed => "Reviewed, but not tested",
            Self::Claimed => "Claimed, but not verified",
            Self::TestsChanged => "Passes only with changed tests",
        }
    }
}
