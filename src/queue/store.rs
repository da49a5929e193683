//! Where jobs are kept. Only the holder of a job's lock changes its record or its worktree.
//!
//! Open and closed jobs have a folder each, so the old ones cost a listing nothing.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::job::Job;
use crate::claude::headless::stream::Payer;
use crate::loops::LoopId;
use crate::storage::Store;
use crate::storage::own_files::{JOB_RECORD, WORK_MARK, job_folders};
use crate::sys::clock::Timestamp;
use crate::sys::file::{self, Durability};
use crate::sys::lock::Lock;
use crate::sys::paths::CHECKOUT_LINK;
use crate::sys::process::Process;
use crate::sys::record::{self, Record, Unreadable};

/// Many adds at once take their turns, and each waits for the disk.
const PATIENCE: Duration = Duration::from_secs(120);

/// The files of one open job. Its lock is on this folder.
pub struct JobFolder {
    pub path: PathBuf,
}

impl JobFolder {
    pub fn of(store: &Store, id: &LoopId) -> Self {
        Self { path: store.jobs_dir().join(id.as_str()) }
    }

    /// Where that folder goes when the job is closed.
    pub fn closed(store: &Store, id: &LoopId) -> Self {
        Self { path: store.closed_jobs_dir().join(id.as_str()) }
    }

    /// What its set-up, `run` and check have printed.
    pub fn log(&self) -> PathBuf {
        self.path.join("output.log")
    }

    /// Exists while someone wants the worker to let go of the job.
    pub fn stop_request(&self) -> PathBuf {
        self.path.join("stop")
    }

    /// Where `run` names a payer that the user has not agreed to.
    pub fn changed_payer(&self) -> PathBuf {
        self.path.join("changed-payer.json")
    }

    /// What leads its programs away from the user's checkout.
    pub fn redirects(&self) -> PathBuf {
        self.path.join("redirects")
    }

    pub fn brought(&self) -> PathBuf {
        self.path.join("brought.json")
    }

    /// The plan's files, as they were when the job was added.
    pub fn plan(&self) -> PathBuf {
        self.path.join("plan")
    }

    /// What was written in its worktree, and is in no commit.
    pub fn kept_files(&self) -> PathBuf {
        self.path.join("files")
    }

    pub fn saved_at(&self) -> Option<Timestamp> {
        file::modified_at(&self.path.join(JOB_RECORD))
    }

    pub fn load(&self) -> Result<Option<Job>, Unreadable> {
        record::load(&self.path.join(JOB_RECORD))
    }
}

/// Holds its worktree, its scratch folders and the link to the user's checkout.
pub fn own_folder(store: &Store, job: &Job) -> PathBuf {
    store.worktrees_dir().join(job.id.as_str())
}

pub fn worktree_of(store: &Store, job: &Job) -> PathBuf {
    own_folder(store, job).join(&job.worktree_name)
}

/// Gives the worktree the config and the trust of the user's checkout.
pub fn link_checkout(store: &Store, job: &Job) -> Result<()> {
    let folder = own_folder(store, job);
    let link = folder.join(CHECKOUT_LINK);
    let _ = fs::remove_file(&link);
    file::create_private_dir(&folder)
        .and_then(|()| std::os::unix::fs::symlink(&job.source.checkout, &link))
        .with_context(|| format!("cannot write {}", link.display()))
}

/// Jobs in the order in which they were added. One damaged record hides no other.
#[derive(Default)]
pub struct Listing {
    pub jobs: Vec<Job>,
    pub unreadable: Vec<Unreadable>,
}

pub fn open(store: &Store) -> Listing {
    listing_of(&store.jobs_dir())
}

pub fn closed(store: &Store) -> Listing {
    listing_of(&store.closed_jobs_dir())
}

fn listing_of(folder: &Path) -> Listing {
    let mut listing = Listing::default();
    for path in job_folders(folder) {
        match (JobFolder { path }).load() {
            Ok(job) => listing.jobs.extend(job),
            Err(unreadable) => listing.unreadable.push(unreadable),
        }
    }
    listing.jobs.sort_by_key(|job| job.added_at);
    listing
}

/// Held for a moment, so that names stay unique and the worker cannot leave as work arrives.
pub struct QueueLock<'a> {
    store: &'a Store,
    _lock: Lock,
}

impl<'a> QueueLock<'a> {
    pub fn acquire(store: &'a Store) -> Result<Self> {
        Ok(Self { store, _lock: Lock::acquire(&store.jobs_dir(), PATIENCE)? })
    }

    pub fn save(&self, job: &Job) -> Result<()> {
        // First, so that no kill leaves a job that nothing will start.
        if job.needs_worker() {
            self.mark_work()?;
        }
        let folder = JobFolder::of(self.store, &job.id).path;
        record::save(&folder.join(JOB_RECORD), job)?;
        let mut folders = [folder, self.store.jobs_dir()].into_iter();
        folders.try_for_each(|folder| file::sync(&folder)).context("cannot store the job")
    }

    /// Has systemd start the worker, now and after a reboot.
    pub fn mark_work(&self) -> Result<()> {
        let (folder, mark) = (self.store.work_dir(), self.store.work_dir().join(WORK_MARK));
        if mark.exists() {
            return Ok(());
        }
        file::write_atomic(&mark, b"", 0o600, Durability::Ordered)
            .and_then(|()| file::sync(&folder))
            .with_context(|| format!("cannot write {}", mark.display()))
    }

    /// For the worker, as it leaves.
    pub fn unmark_work(&self) {
        let _ = fs::remove_file(self.store.work_dir().join(WORK_MARK));
    }
}

pub fn save(store: &Store, job: &Job) -> Result<()> {
    QueueLock::acquire(store)?.save(job)
}

/// The latest worker. Its lock is on the folder that holds this.
#[derive(Serialize, Deserialize)]
pub struct Worker {
    /// `None` once it has left.
    pub process: Option<Process>,
    /// By its environment.
    pub payer: Payer,
}

impl Record for Worker {}

impl Worker {
    pub fn running(store: &Store) -> Option<Self> {
        let latest: Self = record::load(&store.worker_path()).ok()??;
        (!latest.process.as_ref()?.has_ended()).then_some(latest)
    }

    pub fn save(&self, store: &Store) -> Result<()> {
        record::save(&store.worker_path(), self)
    }
}
