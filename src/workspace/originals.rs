//! What a worktree held at its first checkpoint, beyond what git can record: permissions, and
//! enough to know a file again once it has been moved.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::CheckpointError;
use super::entry::{Entry, look_at};
use super::ledger::{self, Worktree};
use crate::sys::clock::Timestamp;
use crate::sys::record::{self, Record};
use crate::sys::stored_path::StoredPath;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Originals {
    /// Of the recorded files and their folders.
    inodes: BTreeSet<u64>,
    /// Of the same, sorted. Git keeps only whether a file is executable.
    unusual_permissions: Vec<(StoredPath, u32)>,
    unrecorded_files: Vec<StoredPath>,
    unrecorded_folder_inodes: BTreeSet<u64>,
    /// The names of the unrecorded files that have left their place.
    #[serde(skip)]
    missing_names: OnceCell<HashSet<String>>,
}

impl Record for Originals {}

impl Originals {
    pub fn of(top: &Path, recorded: &[PathBuf], worktree: &Worktree) -> Self {
        let mut originals = Self::default();
        let with_folders: BTreeSet<_> = recorded.iter().flat_map(|path| path.ancestors()).collect();
        for path in with_folders {
            let Ok(found) = top.join(path).symlink_metadata() else { continue };
            originals.inodes.insert(found.ino());
            let permissions = found.mode() & 0o777;
            if !found.is_symlink() && !matches!(permissions, 0o644 | 0o755) {
                originals.unusual_permissions.push((StoredPath::new(path), permissions));
            }
        }
        let Worktree { ignored_files, ignored_folders, never_copied, .. } = worktree;
        for path in [ignored_files, ignored_folders, never_copied].into_iter().flatten() {
            match top.join(path.as_path()).symlink_metadata() {
                Ok(found) if found.is_dir() => {
                    originals.unrecorded_folder_inodes.insert(found.ino());
                }
                Ok(_) => originals.unrecorded_files.push(path.clone()),
                Err(_) => {}
            }
        }
        originals
    }

    pub fn load(store: &Path, top: &Path) -> Result<Self, CheckpointError> {
        Ok(record::load(&Self::path(store, top))?.unwrap_or_default())
    }

    pub fn save(&self, store: &Path, top: &Path) -> Result<(), CheckpointError> {
        record::save(&Self::path(store, top), self).map_err(CheckpointError::Unsaved)
    }

    fn path(store: &Path, top: &Path) -> PathBuf {
        store.join(format!("{}.originals.json", ledger::key(top)))
    }

    /// Whether a file is older than the `start`, which did not record it.
    pub fn is_unrecorded(&self, path: &Path, found: &Metadata, start: Timestamp) -> bool {
        !self.inodes.contains(&found.ino()) && ledger::existed_at(path, start)
    }

    /// Whether a new file may be all that is left of an unrecorded one. `sed -i` and `gzip` make
    /// a new file, so only its folder or its name can tell.
    pub fn may_live_on_at(&self, top: &Path, path: &Path, start: Timestamp) -> bool {
        let was_left_out = |folder: PathBuf| {
            folder
                .metadata()
                .is_ok_and(|found| self.unrecorded_folder_inodes.contains(&found.ino()))
                && ledger::existed_at(&folder, start)
        };
        let mut folders = path.ancestors().skip(1).map(|path| top.join(path));
        let missing = self.missing_names.get_or_init(|| {
            let files = self.unrecorded_files.iter().map(StoredPath::as_path);
            files.filter(|path| look_at(top, path).is_none()).map(name_of).collect()
        });
        let name = name_of(path);
        // `data.csv.gz` follows `data.csv`, but `main.c` does not follow the program `main`.
        let shorter = name.rsplit_once('.').map(|(stem, _)| stem).filter(|stem| stem.contains('.'));
        missing.contains(&name)
            || shorter.is_some_and(|shorter| missing.contains(shorter))
            || folders.any(was_left_out)
    }

    pub fn permissions(&self, path: &Path, entry: &Entry) -> u32 {
        let usual = if entry.is_executable() { 0o755 } else { 0o644 };
        let fits = |permissions: &u32| permissions & 0o100 == usual & 0o100;
        self.unusual_permissions(path).filter(fits).unwrap_or(usual)
    }

    pub fn unusual_permissions(&self, path: &Path) -> Option<u32> {
        let all = &self.unusual_permissions;
        all.binary_search_by_key(&path, |(path, _)| path.as_path()).ok().map(|at| all[at].1)
    }
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}
