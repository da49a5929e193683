//! Removing old records, a little at a time, when a session starts.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use super::{Live, Store, own_files};
use crate::claude::SessionId;
use crate::sys::file::{self, Durability};
use crate::sys::lock::Lock;
use crate::sys::record;

const INTERVAL: Duration = Duration::from_secs(3600);
/// A backlog is left for the next start, since the user is waiting for this one.
const BUDGET: Duration = Duration::from_millis(200);
pub const DAY: Duration = Duration::from_secs(86_400);

/// One pass over the state folder.
pub struct Sweep<'a> {
    pub store: &'a Store,
    /// The sessions whose process is alive.
    pub running: Vec<SessionId>,
    keep: Duration,
    started: Instant,
}

impl Sweep<'_> {
    pub fn has_time(&self) -> bool {
        self.started.elapsed() < BUDGET
    }

    pub fn has_expired(&self, path: &Path) -> bool {
        is_older(path, self.keep)
    }

    fn remove_dead_processes(&mut self) {
        for path in own_files::live_records(self.store) {
            match record::load::<Live>(&path) {
                Ok(Some(Live { process: Some(process), session_id, .. })) => {
                    if process.is_alive() || (process.is_out_of_sight() && !self.has_expired(&path))
                    {
                        self.running.push(session_id);
                    } else {
                        let _ = fs::remove_file(path);
                    }
                }
                _ => remove_if_older(&path, self.keep),
            }
        }
    }

    fn remove_unused_sessions(&self) {
        for id in self.store.sessions().take_while(|_| self.has_time()) {
            let folder = self.store.session_dir(&id);
            // The folder's own time rules out most sessions, but an append does not renew it.
            if self.has_expired(&folder)
                && !self.running.contains(&id)
                && file::list(&folder).all(|entry| self.has_expired(&entry))
                && let Ok(_lock) = Lock::acquire(&folder, Duration::ZERO)
            {
                let own = own_files::of_session(&folder);
                own.records.iter().for_each(|record| drop(file::remove(record)));
                own.folders.iter().for_each(|folder| drop(fs::remove_dir(folder)));
            }
        }
    }
}

/// Drops the live records of dead processes, and all else that is `keep_days` old.
/// `sweep_loops` does its part once the sessions are done.
pub fn run_if_due(store: &Store, keep_days: u32, sweep_loops: fn(&Sweep<'_>)) {
    let stamp = store.pruned_path();
    if age(&stamp).is_some_and(|age| age < INTERVAL) {
        return;
    }
    let mut sweep =
        Sweep { store, running: Vec::new(), keep: DAY * keep_days, started: Instant::now() };
    sweep.remove_dead_processes();
    for path in own_files::named_by_fingerprint(&store.projects_dir()) {
        remove_if_older(&path, sweep.keep);
    }
    sweep.remove_unused_sessions();
    sweep_loops(&sweep);
    if sweep.has_time() {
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
