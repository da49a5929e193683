//! What the agent's tools say about its work: the files it edits, and its to-do list.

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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Todo {
    pub text: String,
    pub in_progress: bool,
}

impl WorkStep {
    /// What a call of `tool` does if it succeeds. `input` is decoded only if that matters.
    pub(super) fn of_tool<'a>(tool: &str, input: impl FnOnce() -> Object<'a>) -> Option<Self> {
        match tool {
            "Edit" | "MultiEdit" | "Write" => input().text("file_path").map(Self::Edit),
            "NotebookEdit" => input().text("notebook_path").map(Self::Edit),
            "TodoWrite" => {
                let items: Vec<Object<'_>> = input().get("todos")?;
                let open = items.iter().filter_map(|item| Todo::if_open(item, "content"));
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
        Some(Self { text: item.text(text_key)?, in_progress })
    }
}

/// The open items that `TaskCreate` made. Unlike `TodoWrite`, it keeps a file for each.
pub fn open_tasks(session: &SessionId) -> Vec<Todo> {
    let list = sys::var("CLAUDE_CODE_TASK_LIST_ID").unwrap_or_else(|| session.to_string());
    let list = list.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
    let folder = env::config_dir().map(|config| config.join("tasks").join(list));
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
