//! Our own index of a worktree, and how it is brought up to date.

mod seed;

use std::ffi::OsStr;
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::thread;

use super::diff::{self, NOTE_MODE};
use super::store::Store;
use super::{Checkout, TreeId};
use crate::sys::file;
use crate::sys::git::{self, Deadline, GitError};
use crate::text;

/// A larger file is noted by its size and time, and not copied.
const MAX_COPIED_BYTES: u64 = 8 << 20;

pub struct Index<'a> {
    pub store: &'a Store,
    pub checkout: &'a Checkout,
    pub path: PathBuf,
    pub deadline: Deadline,
}

impl Index<'_> {
    /// Takes in what has changed in the worktree.
    pub fn update(&self) -> Result<(), GitError> {
        let (changed, untracked) = self.look_for_changes()?;
        let (mut edits, mut to_copy) = (Vec::new(), Vec::new());
        let mut known = Vec::new();
        for change in diff::raw_changes(&changed) {
            if change.status == "D" {
                edits.extend(self.removal(change.path));
            } else {
                known.push((change.path, (change.old_mode == NOTE_MODE).then_some(change.old_id)));
            }
        }
        // A nested repository is listed as a folder.
        let untracked = git::entries(&untracked).filter(|path| !path.ends_with(b"/"));
        for (path, old_note) in known.into_iter().chain(untracked.map(|path| (path, None))) {
            let full_path = self.full_path(path);
            match full_path.symlink_metadata() {
                Ok(found) if found.is_file() => {
                    if old_note.is_none() && can_be_copied(&full_path, &found) {
                        to_copy.extend([path, b"\0"].concat());
                    } else if old_note != Some(&self.note(&found)) {
                        edits.extend(entry(NOTE_MODE, &self.note(&found), path));
                    }
                }
                Ok(found) if found.is_symlink() => to_copy.extend([path, b"\0"].concat()),
                _ => edits.extend(self.removal(path)),
            }
        }
        self.edit(&edits)?;
        if !to_copy.is_empty() {
            let add = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
            self.git(&add, &to_copy)?;
        }
        Ok(())
    }

    /// The two halves of `git status`, side by side. Neither reads a file that was only touched.
    fn look_for_changes(&self) -> Result<(Vec<u8>, Vec<u8>), GitError> {
        let changed = || self.git(&["diff-files", "-z", "--raw", "--ignore-submodules=dirty"], &[]);
        thread::scope(|scope| {
            let beside = thread::Builder::new().spawn_scoped(scope, changed);
            let untracked = self.git(&["ls-files", "-z", "--others", "--exclude-standard"], &[]);
            let beside = beside.ok().and_then(|thread| thread.join().ok());
            Ok((beside.unwrap_or_else(changed)?, untracked?))
        })
    }

    pub fn write_tree(&self) -> Result<TreeId, GitError> {
        // A borrowed object that is gone spoils only the diffs that need it.
        let id = self.git(&["write-tree", "--missing-ok"], &[])?;
        Ok(TreeId(String::from_utf8_lossy(&id).trim().into()))
    }

    fn git(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>, GitError> {
        let call = self.store.git().on_work_tree(&self.checkout.root, &self.path);
        call.output(args, input, self.deadline)
    }

    fn edit(&self, entries: &[u8]) -> Result<(), GitError> {
        if !entries.is_empty() {
            self.git(&["update-index", "--add", "--replace", "-z", "--index-info"], entries)?;
        }
        Ok(())
    }

    fn full_path(&self, path: &[u8]) -> PathBuf {
        self.checkout.root.join(OsStr::from_bytes(path))
    }

    fn removal(&self, path: &[u8]) -> Vec<u8> {
        entry("0", &"0".repeat(self.store.id_length()), path)
    }

    /// An id that stands for a file's size and time.
    fn note(&self, found: &Metadata) -> String {
        let facts = format!("{} {} {}", found.len(), found.mtime(), found.mtime_nsec());
        let mut id = text::fingerprint(facts);
        id.truncate(self.store.id_length());
        id
    }
}

/// One unreadable file would fail the whole checkpoint.
fn can_be_copied(path: &Path, found: &Metadata) -> bool {
    found.len() <= MAX_COPIED_BYTES && file::open_regular(path).is_ok()
}

/// An entry for `--index-info`. It has no flags and no times, so git reads its file anew.
fn entry(mode: &str, id: &str, path: &[u8]) -> Vec<u8> {
    [format!("{mode} {id}\t").as_bytes(), path, b"\0"].concat()
}
