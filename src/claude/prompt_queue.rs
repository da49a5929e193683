//! Prompts typed during a turn. Claude Code queues them, and only the transcript tells all
//! that becomes of them.

use std::path::Path;

use super::json::Object;
use super::prompt::{Author, as_typed};
use super::transcript::REACH;
use crate::sys::clock::Timestamp;
use crate::sys::tail::Tail;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Typed,
    /// Given to the model along with a tool's result.
    Absorbed,
    /// Taken back into the input box.
    Withdrawn,
}

/// What has happened to which prompt since `since`, latest first. Scheduled prompts pass
/// through the same queue, and cannot be told apart here.
pub fn changes(transcript: &Path, since: Timestamp) -> Vec<(Fate, String)> {
    let mut changes = Vec::new();
    for line in Tail::open(transcript, REACH).into_iter().flatten() {
        let Ok(fields) = Object::parse(&line) else { continue };
        let is_old = fields.get("timestamp").is_some_and(|at: Timestamp| at < since);
        let fate = match (fields.text("type").as_deref(), fields.text("operation").as_deref()) {
            // Only these two are written in the order of their times.
            (Some("assistant" | "queue-operation"), _) if is_old => break,
            (Some("queue-operation"), Some("enqueue")) => Fate::Typed,
            (Some("queue-operation"), Some("remove")) => Fate::Absorbed,
            (Some("queue-operation"), Some("popAll" | "popOne")) => Fate::Withdrawn,
            _ => continue,
        };
        let content = fields.text("content").unwrap_or_default();
        if Author::of(&content) == Author::Person {
            changes.push((fate, as_typed(content)));
        }
    }
    changes
}
