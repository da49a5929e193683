//! The task list that Claude Code keeps in files of its own.

use std::path::PathBuf;

use super::env;
use crate::claude::SessionId;
use crate::claude::hooks::work::Todo;
use crate::claude::json::Object;
use crate::sys::{self, file};

const MAX_TASK_FILES: usize = 1000;
const MAX_TASK_BYTES: u64 = 256 << 10;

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
