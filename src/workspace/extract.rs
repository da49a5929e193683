//! Getting files out of a checkpoint, into a folder of the caller's.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::index::Index;
use super::store::Store;
use super::{CheckpointError, Checkpoints, TreeId};
use crate::sys::file;
use crate::sys::git::{self, Deadline};

impl Checkpoints {
    /// For each of `paths` that `tree` has, where it now is under `folder`, or `None` if no copy
    /// of it was kept. Paths start at the worktree's top.
    pub fn extract(
        &self,
        tree: &TreeId,
        paths: &HashSet<&Path>,
        folder: &Path,
        time_limit: Duration,
    ) -> Result<HashMap<PathBuf, Option<PathBuf>>, CheckpointError> {
        let store = Store::open(&self.folder, Deadline::after(time_limit))?;
        let files = folder.join("files");
        file::create_private_dir(&files).map_err(CheckpointError::storage(&files))?;
        let index = Index { store: &store, path: folder.join("index"), work_tree: &files };
        index.read(tree)?;
        let mut entries = index.entries()?;
        entries.retain(|(path, ..)| paths.contains(path.as_path()));
        let at_hand = store.with_content(entries.iter().map(|(_, entry, _)| entry))?;

        let (kept, lost): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(|(_, entry, _)| at_hand.contains(&entry.id));
        let kept: Vec<PathBuf> = kept.into_iter().map(|(path, ..)| path).collect();
        index.git(&["checkout-index", "-z", "--stdin"], &git::path_list(&kept))?;
        let kept = kept.into_iter().map(|path| (path.clone(), Some(files.join(path))));
        Ok(kept.chain(lost.into_iter().map(|(path, ..)| (path, None))).collect())
    }
}
