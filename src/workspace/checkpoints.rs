//! A worktree's files at one moment, byte for byte: untracked ones included, ignored ones not.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::record::{Recording, Taken};
use super::store::Store;
use super::{Checkout, CheckpointError, TreeId};
use crate::sys::clock::Timestamp;
use crate::sys::git::Deadline;
use crate::sys::lock::Lock;

pub struct Checkpoints {
    pub(super) folder: PathBuf,
}

impl Checkpoints {
    /// `folder` is absolute, and holds nothing else. It is made at the first checkpoint.
    pub fn in_folder(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// Takes a loop's first checkpoint.
    pub fn begin(
        &self,
        work_folder: &Path,
        time_limit: Duration,
    ) -> Result<Taken, CheckpointError> {
        self.locked(work_folder, time_limit, |store, checkout| {
            Recording::open(store, checkout)?.of_start().take()
        })
    }

    /// Records the whole worktree that `work_folder` is in.
    pub fn take(&self, work_folder: &Path, time_limit: Duration) -> Result<Taken, CheckpointError> {
        self.locked(work_folder, time_limit, |store, checkout| {
            Recording::open(store, checkout)?.take()
        })
    }

    /// What a worktree held when it was made, given a checkpoint of it. One that is older than
    /// the loop may hold anybody's work, so its start is unknown.
    pub fn start_of_worktree(
        &self,
        work_folder: &Path,
        now: &TreeId,
        loop_started_at: Timestamp,
        time_limit: Duration,
    ) -> Result<TreeId, CheckpointError> {
        self.locked(work_folder, time_limit, |store, checkout| {
            let (commit, _) = (checkout.creation())
                .filter(|(_, made_at)| made_at.as_second() >= loop_started_at.as_second())
                .ok_or_else(|| CheckpointError::UnknownStart(checkout.root.clone()))?;
            Recording::open(store, checkout)?.check_out(commit, now)
        })
    }

    pub(super) fn locked<T>(
        &self,
        work_folder: &Path,
        time_limit: Duration,
        work: impl FnOnce(&Store, &Checkout) -> Result<T, CheckpointError>,
    ) -> Result<T, CheckpointError> {
        let deadline = Deadline::after(time_limit);
        let checkout = checkout_at(work_folder)?;
        let _lock = Lock::acquire(&self.folder, time_limit).map_err(|error| {
            match deadline.left().is_zero() {
                true => CheckpointError::TimedOut(time_limit),
                false => CheckpointError::Unsaved(error),
            }
        })?;
        work(&Store::for_recording(&self.folder, &checkout, deadline)?, &checkout)
    }
}

pub(super) fn checkout_at(work_folder: &Path) -> Result<Checkout, CheckpointError> {
    let folder =
        work_folder.canonicalize().map_err(|_| CheckpointError::Gone(work_folder.into()))?;
    Checkout::around(&folder).ok_or_else(|| CheckpointError::NotARepository(work_folder.into()))
}
