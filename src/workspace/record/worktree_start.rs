//! What a worktree held when it was made, worked out from the commit that it was made at.

use std::path::PathBuf;

use super::Recording;
use crate::sys::file;
use crate::sys::git::{self, Call};
use crate::workspace::conversion::{self, Conversion};
use crate::workspace::index::Index;
use crate::workspace::{CheckpointError, TreeId};

impl Recording<'_> {
    /// `now` is the worktree's latest checkpoint.
    pub fn check_out(mut self, commit: String, now: &TreeId) -> Result<TreeId, CheckpointError> {
        let (top, deadline) = (&self.checkout.root, self.store.deadline);
        self.index.read(&TreeId(commit))?;
        // A new worktree's submodules are empty.
        let (submodules, files): (Vec<_>, Vec<_>) =
            self.index.entries()?.into_iter().partition(|(_, entry, _)| entry.is_note());
        self.index.edit(submodules.into_iter().map(|(path, ..)| (path, None)))?;

        let in_repository = || Call::in_folder(top).with_index(&self.index.path);
        let (paths, config) =
            (files.iter().map(|(path, ..)| path.as_path()), git::config(top, deadline)?);
        let conversions = conversion::of(paths, in_repository(), &["--cached"], &config, deadline)?;
        // Only the filter could tell what it wrote, and we run none.
        if conversions.values().any(|conversion| *conversion == Conversion::Content)
            || self.checkout.git_dir.join("info/sparse-checkout").exists()
        {
            return Err(CheckpointError::UnknownStart(top.clone()));
        }
        let writes_crlf = |(path, conversion)| {
            matches!(conversion, Conversion::LineEndings { writes_crlf: true, .. }).then_some(path)
        };
        let converted: Vec<PathBuf> = conversions.into_iter().filter_map(writes_crlf).collect();
        if !converted.is_empty() {
            let folder = self.incoming.path().join("files");
            file::create_private_dir(&folder).map_err(CheckpointError::storage(&folder))?;
            let call = in_repository().env("GIT_DIR", &self.checkout.git_dir).on_work_tree(&folder);
            call.output(
                &["checkout-index", "-z", "--stdin"],
                &git::path_list(&converted),
                deadline,
            )?;
            self.incoming.copy(&Index { work_tree: &folder, ..self.index.clone() }, &converted)?;
        }
        let start = self.incoming.write_tree(&self.index)?;
        self.commit()?;

        // The worktree's first checkpoint took the agent's first files for originals.
        self.worktree.added.clear();
        self.worktree.missing.clear();
        for difference in self.store.differences(&start, now)? {
            match (difference.old, difference.new) {
                (None, _) => self.worktree.gain(&difference.path),
                (_, None) => self.worktree.lose(&difference.path),
                _ => {}
            }
        }
        self.commit()?;
        Ok(start)
    }
}
