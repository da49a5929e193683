//! Scheduled prompts. One arrives looking exactly like a typed prompt, so it can be known
//! only by having seen its text when it was scheduled.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::claude::json::Object;
use crate::claude::prompt::as_typed;
use crate::sys::file;
use crate::text;

/// A Stop lists only a prompt's first 1,000 UTF-16 units, so less than that is compared.
const COMPARED_CHARS: usize = 400;
const MAX_FILE_BYTES: u64 = 4 << 20;

/// Stands for a prompt's text, so that the text need not be stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint(String);

impl Fingerprint {
    pub fn of(prompt: &str) -> Self {
        let start = prompt.trim_start().chars().take(COMPARED_CHARS).filter(|c| !c.is_whitespace());
        let mut digest = text::fingerprint(start.collect::<String>());
        digest.truncate(16);
        Self(digest)
    }

    fn of_task(task: &Object<'_>) -> Option<Self> {
        Some(Self::of(&as_typed(task.text("prompt")?)))
    }
}

/// What a call of `tool` schedules. `input` is decoded only if that matters.
pub(super) fn by_tool<'a>(tool: &str, input: impl FnOnce() -> Object<'a>) -> Option<Fingerprint> {
    matches!(tool, "CronCreate" | "ScheduleWakeup").then(|| Fingerprint::of_task(&input()))?
}

pub(super) fn listed(fields: &Object<'_>, key: &str) -> Vec<Fingerprint> {
    let tasks: Vec<Object<'_>> = fields.get(key).unwrap_or_default();
    tasks.iter().filter_map(Fingerprint::of_task).collect()
}

/// The durable tasks, which any session in the project may run, and no Stop lists.
pub fn in_project(root: &Path) -> Vec<Fingerprint> {
    let json = file::read(&root.join(".claude/scheduled_tasks.json"), MAX_FILE_BYTES);
    let tasks = |json: Vec<u8>| Some(listed(&Object::parse(&json).ok()?, "tasks"));
    json.ok().flatten().and_then(tasks).unwrap_or_default()
}
