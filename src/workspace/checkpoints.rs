//! A worktree's content at one moment: untracked files included, ignored ones not.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::index::Index;
use super::store::Store;
use super::{Checkout, CheckpointError};
use crate::sys::clock::Timestamp;
use crate::sys::file;
use crate::sys::git::{Deadline, GitError};
use crate::sys::lock::Lock;
use crate::text;

/// Names a checkpoint. Equal content has an equal id.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TreeId(pub(super) String);

pub struct Checkpoints {
    pub(super) folder: PathBuf,
}

impl Checkpoints {
    /// `folder` is absolute, and holds nothing else. It is made at the first checkpoint.
    pub fn in_folder(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// Records the whole worktree that `work_folder` is in.
    pub fn take(
        &self,
        work_folder: &Path,
        time_limit: Duration,
    ) -> Result<TreeId, CheckpointError> {
        self.with_scratch_index(work_folder, time_limit, |scratch| {
            let name = text::fingerprint(scratch.checkout.root.as_os_str().as_bytes());
            let path = self.folder.join(format!("{}.index", &name[..16]));
            let index = Index { path, ..scratch };
            let record = || index.update().and_then(|()| index.write_tree());
            if index.path.exists() {
                match record() {
                    // A power cut may have damaged the index, which is only a cache.
                    Err(GitError::Failed { .. }) => {}
                    recorded => return Ok(recorded?),
                }
            }
            scratch.seed_from_repository()?;
            let _ = fs::remove_file(&index.path);
            // A repository with no file yet has no index.
            if scratch.path.exists() {
                fs::rename(&scratch.path, &index.path)
                    .map_err(CheckpointError::storage(&index.path))?;
            }
            Ok(record()?)
        })
    }

    /// What a worktree held when it was made. One that is older than the loop may hold
    /// anybody's work, so its start is unknown.
    pub fn start_of_worktree(
        &self,
        work_folder: &Path,
        loop_started_at: Timestamp,
        time_limit: Duration,
    ) -> Result<TreeId, CheckpointError> {
        self.with_scratch_index(work_folder, time_limit, |scratch| {
            let (commit, _) = (scratch.checkout.creation())
                .filter(|(_, made_at)| made_at.as_second() >= loop_started_at.as_second())
                .ok_or_else(|| CheckpointError::UnknownStart(scratch.checkout.root.clone()))?;
            let tree = scratch.seed_from_commit(&commit).and_then(|()| Ok(scratch.write_tree()?));
            let _ = fs::remove_file(&scratch.path);
            tree
        })
    }

    fn with_scratch_index(
        &self,
        work_folder: &Path,
        time_limit: Duration,
        make_tree: impl FnOnce(Index<'_>) -> Result<TreeId, CheckpointError>,
    ) -> Result<TreeId, CheckpointError> {
        let deadline = Deadline::after(time_limit);
        let checkout = (work_folder.canonicalize().ok())
            .and_then(|folder| Checkout::around(&folder))
            .ok_or_else(|| CheckpointError::NotARepository(work_folder.into()))?;
        let _lock = Lock::acquire(&self.folder, time_limit).map_err(|error| {
            match deadline.left().is_zero() {
                true => CheckpointError::TimedOut(time_limit),
                false => {
                    let cause = io::Error::other(error.root_cause().to_string());
                    CheckpointError::storage(&self.folder)(cause)
                }
            }
        })?;
        // We hold the lock, so these were left by a process that was killed.
        for path in file::list(&self.folder) {
            if path.extension().is_some_and(|ending| ending == "lock" || ending == "scratch") {
                let _ = fs::remove_file(path);
            }
        }
        let store = Store::open(&self.folder, &checkout, deadline)?;
        let path = self.folder.join("index.scratch");
        make_tree(Index { store: &store, checkout: &checkout, path, deadline })
    }
}
