//! Tasks that agents hand to each other as `comm/<agent>/<task>/` folders.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::sys::file;

/// Counts the folders looked at, so a large `comm/` that is something else costs little.
const MAX_FOLDERS: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct AgentTask {
    pub agent: String,
    pub task: String,
    /// `INIT`, `PLAN`, `DONE` or `ERROR`.
    pub state: String,
}

/// The tasks in the nearest `comm/`.
pub fn tasks(folders: &[PathBuf]) -> Vec<AgentTask> {
    let comm = folders.iter().map(|folder| folder.join("comm")).find(|comm| comm.is_dir());
    let agents = comm.iter().flat_map(|comm| file::list(comm)).take(MAX_FOLDERS);
    let folders = agents.flat_map(|agent| file::list(&agent)).take(MAX_FOLDERS);
    let name = |folder: &Path| Some(folder.file_name()?.to_string_lossy().into_owned());
    let tasks = folders.filter_map(|task| {
        let state = state(&task)?.into();
        Some(AgentTask { agent: name(task.parent()?)?, task: name(&task)?, state })
    });
    let mut tasks: Vec<AgentTask> = tasks.collect();
    tasks.sort();
    tasks
}

/// The files pile up, so the furthest state counts; of the two endings, the later one.
fn state(task: &Path) -> Option<&'static str> {
    let written = |state: &str| task.join(format!("{state}.md")).metadata().ok()?.modified().ok();
    let endings = ["DONE", "ERROR"].into_iter().filter_map(|state| Some((written(state)?, state)));
    let ending = endings.max().map(|(_, state)| state);
    ending.or_else(|| ["PLAN", "INIT"].into_iter().find(|state| written(state).is_some()))
}
