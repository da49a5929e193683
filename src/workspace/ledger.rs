//! What the checkpoints themselves do not say: which files they leave out, and for how long.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::CheckpointError;
use super::entry::{Entry, TreeId};
use crate::sys::clock::Timestamp;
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

/// The files that a worktree's first checkpoint can give back. Few checkpoints need to read it.
#[derive(Default, Serialize, Deserialize)]
pub struct Originals {
    inodes: BTreeSet<u64>,
    /// Git keeps only whether a file is executable.
    unusual_permissions: Vec<(StoredPath, u32)>,
}

impl Record for Ledger {}
impl Record for Originals {}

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

/// Whether a file or a folder was made by `time`, under whatever name.
pub fn existed_at(found: &Metadata, time: Timestamp) -> bool {
    // Some file systems keep no time of birth. A move keeps the other one too.
    let made_at = found.created().or_else(|_| found.modified());
    made_at.ok().and_then(|at| Timestamp::try_from(at).ok()).is_none_or(|at| at <= time)
}

impl Originals {
    pub fn of(top: &Path, recorded: impl Iterator<Item = PathBuf>) -> Self {
        let mut originals = Self::default();
        for path in recorded {
            let Ok(found) = top.join(&path).symlink_metadata() else { continue };
            originals.inodes.insert(found.ino());
            let permissions = found.mode() & 0o777;
            if found.is_file() && !matches!(permissions, 0o644 | 0o755) {
                originals.unusual_permissions.push((StoredPath::new(path), permissions));
            }
        }
        originals.unusual_permissions.sort();
        originals
    }

    pub fn load(store: &Path, top: &Path) -> Result<Self, CheckpointError> {
        Ok(record::load(&Self::path(store, top))?.unwrap_or_default())
    }

    pub fn save(&self, store: &Path, top: &Path) -> Result<(), CheckpointError> {
        record::save(&Self::path(store, top), self).map_err(CheckpointError::Unsaved)
    }

    fn path(store: &Path, top: &Path) -> PathBuf {
        store.join(format!("{}.originals.json", key(top)))
    }

    pub fn include(&self, found: &Metadata) -> bool {
        self.inodes.contains(&found.ino())
    }

    pub fn permissions(&self, path: &Path, entry: &Entry) -> u32 {
        let all = &self.unusual_permissions;
        let unusual = all.binary_search_by_key(&path, |(path, _)| path.as_path()).ok();
        let usual = if entry.is_executable() { 0o755 } else { 0o644 };
        let fits = |permissions: &u32| permissions & 0o100 == usual & 0o100;
        unusual.map(|at| all[at].1).filter(fits).unwrap_or(usual)
    }
}
