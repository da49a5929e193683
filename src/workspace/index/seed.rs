//! An index's first content.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use super::{Index, entry};
use crate::sys::file;
use crate::sys::git::{self, GitError};
use crate::workspace::CheckpointError;
use crate::workspace::diff::NOTE_MODE;

/// A filter often stands for large files, of which there may be thousands.
const MAX_FILTERED_BYTES: u64 = 64 << 10;
const LIST: [&str; 4] = ["ls-files", "-z", "-v", "--stage"];

/// A line of [`LIST`].
struct Listed<'a> {
    /// `H` unless it has a flag or a conflict.
    tag: &'a str,
    mode: &'a str,
    id: &'a str,
    path: &'a [u8],
}

impl Index<'_> {
    /// Starts from the repository's index, whose times spare us reading every file.
    pub fn seed_from_repository(&self) -> Result<(), CheckpointError> {
        let git_dir = &self.checkout.git_dir;
        let copy = |from: &Path, to: &Path| {
            copy_with_time(from, to).map_err(CheckpointError::storage(from))
        };
        copy(&git_dir.join("index"), &self.path)?;
        let mut shared_parts = Vec::new();
        for part in file::list(git_dir) {
            let name = part.file_name().unwrap_or_default();
            if name.as_encoded_bytes().starts_with(b"sharedindex.") {
                copy(&part, &self.store.folder.join(name))?;
                shared_parts.push(self.store.folder.join(name));
            }
        }
        if !shared_parts.is_empty() {
            self.git(&["update-index", "--no-split-index", "--force-write-index"], &[])?;
        }
        for part in shared_parts {
            let _ = fs::remove_file(part);
        }

        let mut edits = self.plain_entries()?;
        // The repository holds these as its filter left them, and we run no filter.
        for filtered in listed(&self.filtered_files()?) {
            edits.extend(match self.full_path(filtered.path).symlink_metadata() {
                _ if filtered.mode == NOTE_MODE => continue,
                Ok(found) if found.len() > MAX_FILTERED_BYTES => {
                    entry(NOTE_MODE, &self.note(&found), filtered.path)
                }
                _ => entry(filtered.mode, filtered.id, filtered.path),
            });
        }
        Ok(self.edit(&edits)?)
    }

    /// Starts from what checking out `commit` left in the worktree, if the commit alone tells.
    pub fn seed_from_commit(&self, commit: &str) -> Result<(), CheckpointError> {
        self.git(&["read-tree", commit], &[])?;
        let is_sparse = self.checkout.git_dir.join("info/sparse-checkout").exists();
        if is_sparse || !self.filtered_files()?.is_empty() {
            return Err(CheckpointError::UnknownStart(self.checkout.root.clone()));
        }
        Ok(self.edit(&self.plain_entries()?)?)
    }

    /// The edits that drop submodules, conflicts, and flags that keep git from looking at a file.
    fn plain_entries(&self) -> Result<Vec<u8>, GitError> {
        let mut edits = Vec::new();
        for Listed { tag, mode, id, path } in listed(&self.git(&LIST, &[])?) {
            if mode == NOTE_MODE {
                edits.extend(self.removal(path));
            } else if tag != "H" {
                edits.extend(entry(mode, id, path));
            }
        }
        Ok(edits)
    }

    fn filtered_files(&self) -> Result<Vec<u8>, GitError> {
        if !self.store.has_filters() {
            return Ok(Vec::new());
        }
        let with_filter = ["--", ":(exclude,attr:!filter)", ":(exclude,attr:-filter)"];
        self.git(&[&LIST[..], &with_filter].concat(), &[])
    }
}

fn listed(list: &[u8]) -> impl Iterator<Item = Listed<'_>> {
    git::entries(list).filter_map(|line| {
        let tab = memchr::memchr(b'\t', line)?;
        let mut fields = str::from_utf8(&line[..tab]).ok()?.split(' ');
        let (tag, mode, id) = (fields.next()?, fields.next()?, fields.next()?);
        Some(Listed { tag, mode, id, path: &line[tab + 1..] })
    })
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
