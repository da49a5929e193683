//! Prompts typed during a turn. Claude Code queues them, and only the transcript tells all
//! that becomes of them.

use std::path::Path;

use super::REACH;
use crate::claude::hooks::background::BackgroundTask;
use crate::claude::json::Object;
use crate::claude::prompt::{Author, as_typed};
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
    let typed =
        operations(transcript, since).filter(|(_, text)| Author::of(text) == Author::Person);
    typed.map(|(fate, text)| (fate, as_typed(text))).collect()
}

/// The same for every prompt, whoever wrote it.
fn operations(transcript: &Path, since: Timestamp) -> impl Iterator<Item = (Fate, String)> + use<> {
    let lines = Tail::open(transcript, REACH).into_iter().flatten();
    let recent = lines.map_while(move |line| {
        let fields = Object::parse(&line).unwrap_or_default();
        let is_old = fields.get("timestamp").is_some_and(|at: Timestamp| at < since);
        let fate = match (fields.text("type").as_deref(), fields.text("operation").as_deref()) {
            // Only these two are written in the order of their times.
            (Some("assistant" | "queue-operation"), _) if is_old => return None,
            (Some("attachment"), _) => return Some(absorbed_in(&fields, since)),
            (Some("queue-operation"), Some("enqueue")) => Some(Fate::Typed),
            (Some("queue-operation"), Some("remove")) => Some(Fate::Absorbed),
            (Some("queue-operation"), Some("popAll" | "popOne")) => Some(Fate::Withdrawn),
            _ => None,
        };
        Some(fate.map(|fate| (fate, fields.text("content").unwrap_or_default())))
    });
    recent.flatten()
}

/// On 2.1.187 a `remove` has no text, and only this says which prompt the model was given.
fn absorbed_in(line: &Object<'_>, since: Timestamp) -> Option<(Fate, String)> {
    let attachment = line.object("attachment");
    let is_prompt = attachment.text("type")? == "queued_command";
    let is_recent = line.get::<Timestamp>("timestamp")? >= since;
    (is_prompt && is_recent).then_some((Fate::Absorbed, attachment.text("prompt")?))
}

/// Whether one of `tasks` has queued its report since `since`. During a hook, only the
/// transcript tells.
pub fn has_reported(tasks: &[BackgroundTask], transcript: &Path, since: Timestamp) -> bool {
    let is_report = |content: &str| {
        tasks.iter().any(|task| content.contains(&format!("<task-id>{}<", task.id)))
    };
    operations(transcript, since).any(|(fate, content)| fate == Fate::Typed && is_report(&content))
}
