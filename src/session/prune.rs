//! Removing old records, a little at a time, when a session starts.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::Live;
use crate::claude::SessionId;
use crate::storage::{Store, own_files};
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
    running: Vec<SessionId>,
    keep: Duration,
    started: Instant,
    since_last_sweep: Option<Duration>,
}

impl Sweep<'_> {
    pub fn has_time(&self) -> bool {
        self.started.elapsed() < BUDGET
    }

    pub fn has_expired(&self, path: &Path) -> bool {
        is_older(path, self.keep)
    }

    /// A folder that had been still for a day at the last sweep was cleared then.
    pub fn may_have_leftovers(&self, folder: &Path) -> bool {
        age(folder).is_some_and(|age| self.since_last_sweep.is_none_or(|since| age <= since + DAY))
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
            // Removing a leftover does, so this is asked first.
            let is_unused = self.has_expired(&folder)
                && !self.running.contains(&id)
                && file::list(&folder).all(|entry| self.has_expired(&entry));
            if [&folder, &folder.join(own_files::SNAPSHOTS)]
                .iter()
                .any(|folder| self.may_have_leftovers(folder))
            {
                remove_leftovers(own_files::temporaries_of_session(&folder));
            }
            if is_unused && let Ok(_lock) = Lock::acquire(&folder, Duration::ZERO) {
                own_files::of_session(&folder).remove();
            }
        }
    }
}

/// Drops the live records of dead processes, and all else that is `keep_days` old.
/// `sweep_loops` does its part once the sessions are done.
pub fn run_if_due(store: &Store, keep_days: u32, sweep_loops: fn(&Sweep<'_>)) {
    let stamp = store.pruned_path();
    let since_last_sweep = age(&stamp);
    if since_last_sweep.is_some_and(|age| age < INTERVAL) {
        return;
    }
    let (keep, started) = (DAY * keep_days, Instant::now());
    let mut sweep = Sweep { store, running: Vec::new(), keep, started, since_last_sweep };
    sweep.remove_dead_processes();
    remove_leftovers(own_files::unfinished_records(store));
    for path in own_files::named_by_fingerprint(&store.projects_dir()) {
        remove_if_older(&path, sweep.keep);
    }
    for job in own_files::job_folders(&store.closed_jobs_dir()).take_while(|_| sweep.has_time()) {
        if sweep.has_expired(&job) {
            let _ = fs::remove_dir_all(job);
        }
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

/// Removes what kills have left of writes. A younger one may be a slow reviewer's input.
pub fn remove_leftovers(temporaries: impl Iterator<Item = PathBuf>) {
    temporaries.filter(|path| is_older(path, DAY)).for_each(|path| drop(file::remove(&path)));
}

pub fn remove_if_older(path: &Path, limit: Duration) {
    if is_older(path, limit) {
        let _ = fs::remove_file(path);
    }
}
