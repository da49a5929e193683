//! A plan file: a list of items that the agent ticks off, in Markdown or JSON.

mod json;
mod markdown;
mod progress;
mod standing;
#[cfg(test)]
mod tests;

use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::sys::file;
use crate::sys::record::Record;
use crate::text;
pub use progress::{Next, Progress};
pub use standing::PlanStanding;

const MAX_BYTES: u64 = 1 << 20;
const MAX_DETAIL_BYTES: usize = 600;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// In the order in which they are to be done.
    items: Vec<Item>,
}

impl Record for Plan {}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Item {
    text: String,
    /// Its heading in Markdown, or its id in JSON. It tells equal texts apart.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    label: String,
    /// What is written under it, such as its steps. None of it may go.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    terms: Vec<String>,
    /// The labels of the items that come first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    depends_on: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    ticked: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    optional: bool,
}

/// It does not name the file, which the caller knows as the user typed it.
#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error("the plan file does not exist")]
    Missing,
    #[error("the plan file cannot be read: {0}")]
    Unreadable(io::Error),
    #[error("the plan file is larger than 1 MiB")]
    TooLarge,
    #[error("the plan file is not valid JSON: {0}")]
    InvalidJson(serde_json::Error),
    #[error(
        "the plan file has no items: write `- [ ] …` lines, or a JSON list of objects with `passes`"
    )]
    NoItems,
    #[error("all of the plan file's items are optional")]
    OnlyOptionalItems,
}

impl Plan {
    pub fn read(path: &Path) -> Result<Self, PlanError> {
        if path.metadata().is_ok_and(|found| found.len() > MAX_BYTES) {
            return Err(PlanError::TooLarge);
        }
        let text = file::read_text(path, MAX_BYTES).map_err(PlanError::Unreadable)?;
        Self::parse(&text.ok_or(PlanError::Missing)?)
    }

    fn parse(text: &str) -> Result<Self, PlanError> {
        let text = text.trim_start_matches('\u{feff}');
        // Markdown can start with a bracket too, as a link or a box does.
        let start = text.trim_start();
        let is_json = start.strip_prefix('[').unwrap_or(start).trim_start().starts_with('{');
        let boxes = if is_json { Vec::new() } else { markdown::items(&text::plain_output(text)) };
        // JSON after a comment or in a fence gets JSON's error.
        let is_json = is_json || (boxes.is_empty() && text.contains("\"passes\":"));
        let items = if is_json { json::items(text)? } else { boxes };
        if items.is_empty() {
            return Err(PlanError::NoItems);
        }
        if items.iter().all(|item| item.optional) {
            return Err(PlanError::OnlyOptionalItems);
        }
        Ok(Self { items })
    }
}
