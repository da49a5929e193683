//! A worktree's first checkpoint. It borrows what the commit holds, and copies the rest.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use super::Recording;
use super::update::{CAP_BYTES, is_listed_as_folder, own_paths};
use crate::sys::git::{self, Call, Deadline, GitError};
use crate::sys::stored_path::StoredPath;
use crate::sys::{clock, file};
use crate::workspace::CheckpointError;
use crate::workspace::conversion::{self, Conversion};
use crate::workspace::entry::Entry;
use crate::workspace::originals::Originals;

impl Recording<'_> {
    /// Tells whether room or time ran out.
    pub(super) fn take_first(&mut self) -> Result<bool, CheckpointError> {
        let top = &self.checkout.root;
        self.worktree.first_seen_at = clock::now();
        // A new worktree often gets copies of the files that its main one ignores.
        for other in self.ledger.worktrees.values() {
            self.worktree.ignored_files.extend(other.ignored_files.iter().cloned());
            self.worktree.ignored_folders.extend(other.ignored_folders.iter().cloned());
        }
        self.copy_users_index()?;
        self.keep_only_what_is_committed()?;
        // The rounds need room too.
        let is_full = self.take_in_changes(self.room().min(CAP_BYTES / 2), None)?;
        self.list_ignored()?;

        let worktree = &mut self.worktree;
        worktree.never_copied = worktree.noted.clone();
        worktree.added.clear();
        worktree.missing.clear();
        let mut recorded = self.index.list(&[])?;
        recorded.retain(|path| !worktree.noted.contains(path.as_path()));
        Originals::of(top, &recorded, worktree).save(&self.store.folder, top)?;
        Ok(is_full)
    }

    /// The repository's index has the times that spare us reading every file.
    fn copy_users_index(&self) -> Result<(), CheckpointError> {
        let copy = |from: &Path, to: &Path| {
            copy_with_time(from, to).map_err(CheckpointError::storage(from))
        };
        copy(&self.checkout.git_dir.join("index"), &self.index.path)?;
        let mut shared_parts = Vec::new();
        for part in file::list(&self.checkout.git_dir) {
            let name = part.file_name().unwrap_or_default();
            if name.as_encoded_bytes().starts_with(b"sharedindex.") {
                copy(&part, &self.store.folder.join(name))?;
                shared_parts.push(self.store.folder.join(name));
            }
        }
        // This makes a split or a sparse index whole.
        self.index.git(&["update-index", "--no-split-index", "--force-write-index"], &[])?;
        for part in shared_parts {
            let _ = fs::remove_file(part);
        }
        Ok(())
    }

    /// An entry stays if `HEAD` holds its file's very bytes. Git prunes what is only staged, and
    /// keeps a converted file in another form. The others become notes, to be looked at next.
    fn keep_only_what_is_committed(&mut self) -> Result<(), GitError> {
        let (top, deadline) = (&self.checkout.root, self.store.deadline);
        let (committed, entries) = (committed_files(top, deadline)?, self.index.entries()?);
        let paths = entries.iter().map(|(path, ..)| path.as_path());
        let config = git::config(top, deadline)?;
        let conversions = conversion::of(paths, Call::in_folder(top), &[], &config, deadline)?;
        let own = own_paths(top);

        let mut edits = Vec::new();
        for (path, entry, is_plain) in entries {
            let size = top.join(&path).symlink_metadata().ok().map(|found| found.len());
            // Other line endings always make another size.
            let is_as_committed = is_plain
                && committed
                    .get(&path)
                    .is_some_and(|(id, bytes)| *id == entry.id && size == Some(*bytes))
                && conversions.get(&path) != Some(&Conversion::Content);
            if size.is_none() || own.iter().any(|own| path.starts_with(own)) {
                edits.push((path, None));
            } else if !is_as_committed {
                self.worktree.noted.insert(StoredPath::new(&path));
                edits.push((path, Some(Entry::note("", self.store.id_length()))));
            }
        }
        self.index.edit(edits)?;
        self.refresh_index()
    }

    /// Spares the copies of files that were only touched, as far as there is time for that.
    pub(super) fn refresh_index(&self) -> Result<(), GitError> {
        let refresh = ["update-index", "-q", "--ignore-submodules", "--refresh"];
        match self.index.call().output(
            &refresh,
            &[],
            Deadline::after(self.store.deadline.left() / 3),
        ) {
            Err(GitError::TimedOut { .. }) => {
                let _ = fs::remove_file(self.index.path.with_extension("lock"));
                Ok(())
            }
            refreshed => refreshed.map(drop),
        }
    }

    /// Call it once the index has all the other files.
    fn list_ignored(&mut self) -> Result<(), GitError> {
        let options = ["--others", "--ignored", "--exclude-standard", "--directory"];
        let listed = self.index.list(&options)?;
        // Git also lists a folder that is not ignored itself, if all that it now holds is.
        let above: BTreeSet<&Path> =
            listed.iter().flat_map(|path| path.ancestors().skip(1)).collect();
        for path in listed.iter().filter(|path| !above.contains(path.as_path())) {
            let set = match is_listed_as_folder(path) {
                true => &mut self.worktree.ignored_folders,
                false => &mut self.worktree.ignored_files,
            };
            set.insert(StoredPath::new(path));
        }
        Ok(())
    }
}

/// The id and the size of each file in `HEAD`.
fn committed_files(
    top: &Path,
    deadline: Deadline,
) -> Result<HashMap<PathBuf, (String, u64)>, GitError> {
    let listed = match Call::in_folder(top).output(&["ls-tree", "-rlz", "HEAD"], &[], deadline) {
        // There is no commit yet.
        Err(GitError::Failed { .. }) => Vec::new(),
        listed => listed?,
    };
    let parse = |(fields, path): (Vec<&str>, PathBuf)| match fields[..] {
        [_mode, "blob", id, size] => Some((path, (id.into(), size.parse().ok()?))),
        _ => None,
    };
    Ok(git::rows(&listed).filter_map(parse).collect())
}

/// Git distrusts the entries that are as new as the index, so the copy must be no newer.
fn copy_with_time(from: &Path, to: &Path) -> io::Result<()> {
    let (mut original, _) = match file::open_regular(from) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        opened => opened?,
    };
    let mut copy = File::options().write(true).create(true).truncate(true).mode(0o600).open(to)?;
    io::copy(&mut original, &mut copy)?;
    copy.set_modified(original.metadata()?.modified()?)
}
