//! A plan file: a list of items that the agent ticks off, in Markdown or JSON.

mod edit;
mod fixed;
mod json;
mod key_words;
mod mark;
mod markdown;
mod matching;
mod order;
mod progress;
mod standing;
#[cfg(test)]
mod tests;

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::sys::file;
use crate::sys::record::Record;
use crate::text;
pub use edit::Rewording;
pub use fixed::{FixedPlan, ListedItem, OtherFile};
pub use standing::PlanStanding;

const MAX_BYTES: u64 = 1 << 20;
const MAX_TITLE_BYTES: usize = 300;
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
    /// What is written under it, such as its steps.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    terms: Vec<String>,
    /// The fields of a JSON item in which agents write how it went.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    /// The labels or first words of the items that come first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    depends_on: Vec<String>,
    /// The earlier item that it is a part of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    parent: Option<usize>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    ticked: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    blocked: bool,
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
        "the plan file has no items: write `- [ ] …` lines, or a JSON list of objects with `passes` \
         or `status`"
    )]
    NoItems,
    #[error("all of the plan file's items are optional")]
    OnlyOptionalItems,
}

/// The files that `--plan argument` stands for in the project at `root`. They need not exist.
pub fn files(argument: &str, root: &Path) -> Vec<PathBuf> {
    vec![root.join(argument)]
}

impl Plan {
    /// For a new loop, which needs something to do.
    pub fn to_follow(path: &Path) -> Result<Self, PlanError> {
        Some(Self::read(path)?)
            .filter(|plan| plan.owed().next().is_some())
            .ok_or(PlanError::OnlyOptionalItems)
    }

    fn read(path: &Path) -> Result<Self, PlanError> {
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
        let is_json = is_json
            || (boxes.is_empty() && ["//", "/*", "```json"].iter().any(|it| start.starts_with(it)));
        let items = if is_json { json::items(text)? } else { boxes };
        let has_items = items.iter().any(|item| !item.text.is_empty());
        has_items.then_some(Self { items }).ok_or(PlanError::NoItems)
    }

    /// The items that must be done, each with its index.
    fn owed(&self) -> impl Iterator<Item = (usize, &Item)> {
        self.items.iter().enumerate().filter(|(_, item)| !item.optional)
    }
}

impl Item {
    /// In Markdown, a line break within an item is a space.
    fn unwrapped(&self) -> String {
        self.text.replace('\n', " ")
    }

    fn title(&self) -> String {
        text::one_line(&self.unwrapped(), MAX_TITLE_BYTES)
    }

    fn detail(&self) -> String {
        let parts = [self.label.clone(), self.terms.join("; ")];
        let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        text::one_line(&parts.join(": "), MAX_DETAIL_BYTES)
    }
}

/// The words of `text` in lower case, with one space between them and no punctuation or emphasis.
fn plain_words(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ").to_lowercase()
}

/// The words of `text` that could be an item's id, such as `T012` or `US-3`.
fn ids(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"-.".contains(c))
        .map(|word| word.trim_matches(['-', '.']))
        .filter(|word| word.starts_with(char::is_uppercase) && word.ends_with(char::is_numeric))
}

/// The id that `text` starts with.
fn own_id(text: &str) -> Option<&str> {
    ids(text.split_whitespace().next()?).next()
}
