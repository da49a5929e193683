//! What the agent's tools say about its work: the files it edits, and its to-do list.

use std::path::PathBuf;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::json::Object;
use super::{SessionId, env};
use crate::sys::{self, file};

const MAX_TASK_FILES: usize = 1000;
const MAX_TASK_BYTES: u64 = 256 << 10;

/// One step of a session that is worth remembering. These are stored as they are named here.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WorkStep {
    Request(String),
    Edit(String),
    /// The open items, in place of all earlier ones.
    Todos(Vec<Todo>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Todo {
    pub text: String,
    pub in_progress: bool,
    /// In a team: the agent that has taken it on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
}

impl WorkStep {
    /// What a call of `tool` does if it succeeds. `input` is decoded only if that matters.
    pub(super) fn of_tool<'a>(tool: &str, input: impl FnOnce() -> Object<'a>) -> Option<Self> {
        match tool {
            "Edit" | "MultiEdit" | "Write" => input().text("file_path").map(Self::Edit),
            "NotebookEdit" => input().text("notebook_path").map(Self::Edit),
            "TodoWrite" => {
                let input = input();
                input.get::<Vec<IgnoredAny>>("todos")?;
                let open = input.list("todos").filter_map(|item| Todo::if_open(&item, "content"));
                Some(Self::Todos(open.collect()))
            }
            _ => None,
        }
    }
}

impl Todo {
    fn if_open(item: &Object<'_>, text_key: &str) -> Option<Self> {
        let in_progress = match item.text("status")?.as_str() {
            "pending" => false,
            "in_progress" => true,
            _ => return None,
        };
        Some(Self { text: item.text(text_key)?, in_progress, owner: item.text("owner") })
    }
}

/// The open items that `TaskCreate` made. Unlike `TodoWrite`, it keeps a file for each.
pub fn open_tasks(session: &SessionId) -> Vec<Todo> {
    let folder = task_folder(session);
    let files = folder.iter().flat_map(|folder| file::list(folder)).take(MAX_TASK_FILES);
    let mut tasks: Vec<(u64, Todo)> = files
        .filter_map(|path| {
            let number = file::named_after(&path, ".json")?;
            let json = file::read(&path, MAX_TASK_BYTES).ok()??;
            Some((number, Todo::if_open(&Object::parse(&json).ok()?, "subject")?))
        })
        .collect();
    tasks.sort_by_key(|(number, _)| *number);
    tasks.into_iter().map(|(_, task)| task).collect()
}

/// With teams on, a list is named after the start of the session's id. After `/clear`, that
/// folder only names the list that the team goes on with.
fn task_folder(session: &SessionId) -> Option<PathBuf> {
    let tasks = env::config_dir()?.join("tasks");
    let named = |list: &str| {
        tasks.join(list.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-"))
    };
    if let Some(chosen) = sys::var("CLAUDE_CODE_TASK_LIST_ID") {
        return Some(named(&chosen));
    }
    let of_team = format!("session-{}", session.as_str().chars().take(8).collect::<String>());
    let lists = [named(&of_team), named(session.as_str())].map(|folder| {
        let inherited = file::read_text(&folder.join(".session-list"), MAX_TASK_BYTES);
        inherited.ok().flatten().map_or(folder, |list| named(list.trim()))
    });
    // A session that is resumed with teams switched on or off has both.
    lists.into_iter().max_by_key(|folder| file::modified_at(folder))
}
