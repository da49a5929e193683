//! Removing old records, a little at a time, when a session starts.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::{Live, Store};
use crate::sys::file::{self, Durability};
use crate::sys::lock::Lock;
use crate::sys::record;

const INTERVAL: Duration = Duration::from_secs(3600);
/// A backlog is left for the next start, since the user is waiting for this one.
const BUDGET: Duration = Duration::from_millis(200);
pub const DAY: Duration = Duration::from_secs(86_400);

/// Drops the live records of dead processes, and all else that is `keep_days` old.
pub fn run_if_due(store: &Store, keep_days: u32) {
    let stamp = store.root().join("pruned");
    if age(&stamp).is_some_and(|age| age < INTERVAL) {
        return;
    }
    let keep = DAY * keep_days;
    let started = Instant::now();
    let in_time = |_: &_| started.elapsed() < BUDGET;

    let mut running = Vec::new();
    for path in file::list(&store.live_dir()) {
        match record::load::<Live>(&path) {
            Ok(Some(Live { process: Some(process), session_id, .. })) => {
                if process.is_alive() {
                    running.push(store.session_dir(&session_id));
                } else {
                    let _ = fs::remove_file(path);
                }
            }
            _ => remove_if_older(&path, keep),
        }
    }
    // CLAUDE_HOOKS_STATE_DIR may name a folder whose `projects` is someone's own.
    let is_fingerprint = |path: &PathBuf| path.file_stem().is_some_and(|stem| stem.len() == 64);
    for path in file::list(&store.projects_dir()).filter(is_fingerprint) {
        remove_if_older(&path, keep);
    }
    for folder in file::list(&store.sessions_dir()).take_while(in_time) {
        // The folder's own time rules out most sessions, but an append does not renew it.
        let unused = is_older(&folder, keep) && !running.contains(&folder);
        if unused
            && !file::list(&folder).any(|entry| !is_older(&entry, keep))
            && let Ok(_lock) = Lock::acquire(&folder, Duration::ZERO)
        {
            let _ = fs::remove_dir_all(folder);
        }
    }
    if started.elapsed() < BUDGET {
        let _ = file::write_atomic(&stamp, b"", 0o600, Durability::Volatile);
    }
}

/// `None` if the file is missing, or dated in the future.
fn age(path: &Path) -> Option<Duration> {
    path.symlink_metadata().ok()?.modified().ok()?.elapsed().ok()
}

fn is_older(path: &Path, limit: Duration) -> bool {
    age(path).is_some_and(|age| age > limit)
}

pub fn remove_if_older(path: &Path, limit: Duration) {
    if is_older(path, limit) {
        let _ = fs::remove_file(path);
    }
}
