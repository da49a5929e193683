//! What a loop's first line says of the place where it works.

use std::path::PathBuf;

use crate::loops::Loop;
use crate::text;

pub const STORE_IS_FULL: &str = "The loop has no room or time to copy every file, so it only \
    notes whether the largest change. `loop diff` and `loop undo` leave those out.";

const NAMED: usize = 3;

pub fn other_repositories(folders: &[PathBuf], has_proof: bool) -> Option<String> {
    let name = |folder: &PathBuf| text::one_line(&folder.to_string_lossy(), 30);
    let named = folders.iter().take(NAMED).map(name).collect::<Vec<_>>().join(", ");
    let which = match folders.len() {
        0 => return None,
        1 => format!("{named} is a repository of its own"),
        2..=NAMED => format!("{named} are repositories of their own"),
        count => format!("{named} and {} more are repositories of their own", count - NAMED),
    };
    let tests = if has_proof { ", and its tests are not watched" } else { "" };
    Some(format!("{which}: work there counts as change, but cannot be shown or undone{tests}."))
}

pub fn shared_worktree(other: &Loop) -> String {
    format!(
        "Loop \"{}\" ({}) works in this worktree too, so each will take the other's changes for its own.",
        text::one_line(&other.name(), 60),
        other.id
    )
}
