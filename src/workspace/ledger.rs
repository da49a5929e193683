//! What the checkpoints themselves do not say: which files they leave out, and for how long.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::CheckpointError;
use super::entry::TreeId;
use crate::sys::clock::Timestamp;
use crate::sys::file;
use crate::sys::record::{self, Record};
use crate::sys::stored_path::StoredPath;
use crate::text;

pub type Paths = BTreeSet<StoredPath>;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    /// It has been kept since the loop's first checkpoint. Format 2 had none.
    pub is_from_start: bool,
    /// What the copies take on the disk.
    pub stored_bytes: u64,
    /// By [`key`].
    pub worktrees: BTreeMap<String, Worktree>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Worktree {
    pub first_seen_at: Timestamp,
    pub latest: Option<TreeId>,
    /// In no checkpoint, whatever git says later: what it ignored at first, and the new files
    /// that it has come to ignore.
    pub ignored_files: Paths,
    pub ignored_folders: Paths,
    /// They existed at first and were not copied, so they never are.
    pub never_copied: Paths,
    /// The latest checkpoint has a note of these, and no copy.
    pub noted: Paths,
    /// It has these, which the first has not.
    pub added: Paths,
    /// It lacks these, which the first has.
    pub missing: Paths,
}

impl Record for Ledger {}

/// Names a worktree, in the ledger and in the store's files.
pub fn key(top: &Path) -> String {
    text::fingerprint(top.as_os_str().as_bytes())[..16].into()
}

impl Ledger {
    pub fn load(store: &Path) -> Result<Self, CheckpointError> {
        Ok(record::load(&store.join("ledger.json"))?.unwrap_or_default())
    }

    pub fn save(&self, store: &Path) -> Result<(), CheckpointError> {
        record::save(&store.join("ledger.json"), self).map_err(CheckpointError::Unsaved)
    }
}

impl Worktree {
    pub fn is_ignored(&self, path: &Path) -> bool {
        self.ignored_files.contains(path)
            || path.ancestors().skip(1).any(|folder| self.ignored_folders.contains(folder))
    }

    /// The latest checkpoint has gained `path`.
    pub fn gain(&mut self, path: &Path) {
        if !self.missing.remove(path) {
            self.added.insert(StoredPath::new(path));
        }
    }

    pub fn lose(&mut self, path: &Path) {
        if !self.added.remove(path) {
            self.missing.insert(StoredPath::new(path));
        }
    }
}

/// Whether what is at `path` may have been made by `time`, under whatever name.
pub fn existed_at(path: &Path, time: Timestamp) -> bool {
    // Some file systems keep no time of birth. A move keeps a file's last change too, but a
    // folder's tells only of what is in it.
    let changed_at = || {
        let found = path.symlink_metadata().ok().filter(|found| !found.is_dir())?;
        Timestamp::try_from(found.modified().ok()?).ok()
    };
    file::born_at(path).or_else(changed_at).is_none_or(|at| at <= time)
}
