//! A loop's changes line by line, to be read and not applied.

use anyhow::Result;
use serde::Serialize;

use super::changes::TIME_LIMIT;
use crate::loops::control::diff;
use crate::loops::store::LoopFolder;
use crate::loops::{Loop, find};
use crate::storage::Store;
use crate::text::redact::Redacted;

const MAX_BYTES: usize = 256 << 10;
/// Half of a secret is not recognised, so more is read than is shown.
const READ_BYTES: usize = MAX_BYTES + 4096;

/// These fields are a promise.
#[derive(Debug, Serialize)]
pub struct ReadablePatch {
    pub patch: Redacted,
    pub is_cut: bool,
}

impl ReadablePatch {
    /// Writes nothing, so it is as of the last round's end.
    pub fn of(store: &Store, shown: &Loop) -> Result<Self> {
        let span = diff::span(store, shown, &find::history(store, shown)?.entries, None, None)?;
        let checkpoints = LoopFolder::of(store, &shown.id).evidence().checkpoints();
        let text = (checkpoints.start_of_diff(&span.from, &span.to, READ_BYTES, TIME_LIMIT))
            .map_err(|error| diff::explain(shown, error))?;
        Ok(Self {
            patch: Redacted::start_of_diff(&text, MAX_BYTES),
            is_cut: text.len() > MAX_BYTES,
        })
    }
}
