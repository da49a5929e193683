//! What the agent's tools say about its work: the files it edits, and its to-do list.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::claude::json::Object;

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
    pub(in crate::claude) fn of_tool<'a>(
        tool: &str,
        input: impl FnOnce() -> Object<'a>,
    ) -> Option<Self> {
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
    pub(in crate::claude) fn if_open(item: &Object<'_>, text_key: &str) -> Option<Self> {
        let in_progress = match item.text("status")?.as_str() {
            "pending" => false,
            "in_progress" => true,
            _ => return None,
        };
        Some(Self { text: item.text(text_key)?, in_progress, owner: item.text("owner") })
    }
}
