//! The layout of the state folder.

pub mod latest;
pub mod own_files;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use crate::claude::SessionId;
use crate::config::trust;
use crate::sys::lock::Lock;
use crate::sys::{file, paths};

/// Locks are held for a millisecond or so. One held this long has a holder that hangs.
pub const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Debug)]
pub struct Store {
    root: PathBuf,
}

impl Store {
    /// Finds the folder. Nothing is created until something is written.
    pub fn locate() -> Result<Self> {
        paths::state_dir().map(|root| Self { root })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Holds what outlasts a process: the session's snapshots and hand-off, and which loop it has.
    pub fn session_dir(&self, id: &SessionId) -> PathBuf {
        self.sessions_dir().join(id.as_str())
    }

    pub fn sessions_dir(&self) -> PathBuf {
        self.root.join("sessions")
    }

    /// Every session that has anything stored. Hooks never need this.
    pub fn sessions(&self) -> impl Iterator<Item = SessionId> + use<> {
        file::list(&self.sessions_dir()).filter_map(|path| path.file_name()?.to_str()?.parse().ok())
    }

    /// Guards every write to a session's records, in all of its processes.
    pub fn lock(&self, id: &SessionId) -> Result<Lock> {
        Lock::acquire(&self.session_dir(id), PATIENCE)
    }

    /// Holds one record per running session, so listing them ignores history.
    pub fn live_dir(&self) -> PathBuf {
        self.root.join("live")
    }

    /// One session id can be live in two processes.
    pub fn live_path(&self, id: &SessionId, pid: Option<u32>) -> PathBuf {
        let name = format!("{id}@{}.json", pid.unwrap_or(0));
        self.live_dir().join(name)
    }

    /// Holds a folder for each loop.
    pub fn loops_dir(&self) -> PathBuf {
        self.root.join("loops")
    }

    /// Holds an empty file for each loop that has not ended.
    pub fn open_loops_dir(&self) -> PathBuf {
        self.root.join("open-loops")
    }

    /// The same for each loop that has ended in the last day.
    pub fn recent_loops_dir(&self) -> PathBuf {
        self.root.join("recent-loops")
    }

    /// Holds a folder for each job that is neither accepted nor dropped.
    pub fn jobs_dir(&self) -> PathBuf {
        self.root.join("jobs")
    }

    pub fn closed_jobs_dir(&self) -> PathBuf {
        self.root.join("closed-jobs")
    }

    /// Nothing in it is ever pruned or purged.
    pub fn worktrees_dir(&self) -> PathBuf {
        self.root.join(paths::JOB_WORKTREES)
    }

    /// Has an entry only while the worker has work. A systemd path unit watches it.
    pub fn work_dir(&self) -> PathBuf {
        self.root.join("queued-work")
    }

    /// The worker holds this folder's lock.
    pub fn worker_dir(&self) -> PathBuf {
        self.root.join("job-worker")
    }

    pub fn worker_path(&self) -> PathBuf {
        self.worker_dir().join("worker.json")
    }

    /// Exists once no session is left with a loop of format 1.
    pub fn migrated_path(&self) -> PathBuf {
        self.root.join("loops-migrated")
    }

    /// Is dated when old records were last looked for.
    pub fn pruned_path(&self) -> PathBuf {
        self.root.join("pruned")
    }

    /// Holds, for each project, which session wrote its latest hand-off and snapshot.
    pub fn projects_dir(&self) -> PathBuf {
        self.root.join("projects")
    }

    /// Holds a record for each project file that the user has trusted.
    fn trust_dir(&self) -> PathBuf {
        self.root.join(trust::FOLDER)
    }

    /// All that we may write at the top of the folder, whether or not it exists.
    pub fn top_level(&self) -> Vec<PathBuf> {
        let loops = [self.loops_dir(), self.open_loops_dir(), self.recent_loops_dir()];
        let others = [self.sessions_dir(), self.live_dir(), self.projects_dir(), self.trust_dir()];
        let jobs = [self.jobs_dir(), self.closed_jobs_dir(), self.worktrees_dir()];
        let jobs = jobs.into_iter().chain([self.work_dir(), self.worker_dir()]);
        loops.into_iter().chain(others).chain(jobs).chain(self.top_level_files()).collect()
    }

    fn top_level_files(&self) -> impl Iterator<Item = PathBuf> {
        const LOGS: [&str; 4] = ["log.jsonl", "log.1.jsonl", "errors.jsonl", "errors.1.jsonl"];
        let logs = LOGS.map(|name| self.root.join(name));
        logs.into_iter().chain([self.pruned_path(), self.migrated_path()])
    }
}

/// The session id and the pid that a live record is named after.
pub fn live_name(path: &Path) -> Option<(&str, u32)> {
    let (id, pid) = path.file_name()?.to_str()?.strip_suffix(".json")?.split_once('@')?;
    Some((id, pid.parse().ok()?))
}
