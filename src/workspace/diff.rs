//! What differs between two checkpoints. Paths start at the worktree's top.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use super::{CheckpointError, Checkpoints, TreeId};
use crate::sys::child::Finished;
use crate::sys::git::{self, Call, Deadline};
use crate::text;

/// A file that is only noted is stored as a submodule would be: an id with no object behind it.
/// Real submodules are left out of checkpoints.
pub(super) const NOTE_MODE: &str = "160000";
const MAX_LIST_BYTES: usize = 4000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangedPath {
    pub path: PathBuf,
    /// False for a file that was too large to copy, or unreadable.
    pub has_content: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Patch {
    /// For `git apply`, with or without `-R`.
    pub bytes: Vec<u8>,
    /// Files that changed, but whose content was not kept.
    pub left_out: Vec<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FileStat {
    pub path: String,
    /// In lines. `None` for a binary file.
    pub added: Option<u64>,
    pub removed: Option<u64>,
}

impl Checkpoints {
    pub fn stats(
        &self,
        from: &TreeId,
        to: &TreeId,
        time_limit: Duration,
    ) -> Result<Vec<FileStat>, CheckpointError> {
        let args = diff_tree(&["-z", "--numstat"], from, to, &[]);
        let listing =
            Call::isolated(&self.folder).output(&args, &[], Deadline::after(time_limit))?;
        let stat = |entry: &[u8]| {
            let entry = String::from_utf8_lossy(entry);
            let mut fields = entry.splitn(3, '\t');
            let (added, removed) = (fields.next()?.parse().ok(), fields.next()?.parse().ok());
            Some(FileStat { path: fields.next()?.into(), added, removed })
        };
        Ok(git::entries(&listing).filter_map(stat).collect())
    }

    pub fn changed_paths(
        &self,
        from: &TreeId,
        to: &TreeId,
        time_limit: Duration,
    ) -> Result<Vec<ChangedPath>, CheckpointError> {
        let args = diff_tree(&["-z", "--raw"], from, to, &[]);
        let raw = Call::isolated(&self.folder).output(&args, &[], Deadline::after(time_limit))?;
        let changes = raw_changes(&raw).map(|change| ChangedPath {
            path: OsStr::from_bytes(change.path).into(),
            has_content: change.old_mode != NOTE_MODE && change.new_mode != NOTE_MODE,
        });
        Ok(changes.collect())
    }

    /// The whole patch or an error, never a part.
    pub fn patch(
        &self,
        from: &TreeId,
        to: &TreeId,
        time_limit: Duration,
    ) -> Result<Patch, CheckpointError> {
        let deadline = Deadline::after(time_limit);
        let left_out = self.without_content(from, to, time_limit)?;
        let args = diff_tree(&["--patch", "--binary"], from, to, &left_out);
        Ok(Patch { bytes: Call::isolated(&self.folder).output(&args, &[], deadline)?, left_out })
    }

    /// For a reader: the changed files, then the first `max_diff_bytes` of the diff.
    /// It says where it was cut, and is empty if nothing changed.
    pub fn summary(
        &self,
        from: &TreeId,
        to: &TreeId,
        max_diff_bytes: usize,
        time_limit: Duration,
    ) -> Result<String, CheckpointError> {
        let deadline = Deadline::after(time_limit);
        let left_out = self.without_content(from, to, time_limit)?;
        let mut parts = Vec::new();
        for (form, max_bytes) in [("--stat=120", MAX_LIST_BYTES), ("--patch", max_diff_bytes)] {
            let args = diff_tree(&[form], from, to, &left_out);
            let shown = Call::isolated(&self.folder).start_of_output(&args, max_bytes, deadline)?;
            parts.push(with_cut_marked(shown));
        }
        if !left_out.is_empty() {
            let names: Vec<_> = left_out.iter().map(|path| path.to_string_lossy()).collect();
            let names = text::one_line(&names.join(", "), MAX_LIST_BYTES);
            parts.push(format!("Changed in size or time, and too large to show: {names}"));
        }
        parts.retain(|part| !part.is_empty());
        Ok(parts.join("\n\n"))
    }

    fn without_content(
        &self,
        from: &TreeId,
        to: &TreeId,
        time_limit: Duration,
    ) -> Result<Vec<PathBuf>, CheckpointError> {
        let changes = self.changed_paths(from, to, time_limit)?.into_iter();
        Ok(changes.filter(|change| !change.has_content).map(|change| change.path).collect())
    }
}

/// What git printed, for a reader who has to know if there was more.
pub fn with_cut_marked(git: Finished) -> String {
    let cut = if git.cut { "\n[cut: read the files for the rest]" } else { "" };
    format!("{}{cut}", String::from_utf8_lossy(&git.stdout).trim_end())
}

fn diff_tree(form: &[&str], from: &TreeId, to: &TreeId, left_out: &[PathBuf]) -> Vec<OsString> {
    let args = [&["diff-tree", "-r", "--no-renames"], form, &[&from.0, &to.0, "--"]].concat();
    let exclusions = left_out
        .iter()
        .map(|path| OsString::from_iter([OsStr::new(":(exclude,literal)"), path.as_os_str()]));
    args.into_iter().map(OsString::from).chain(exclusions).collect()
}

/// An entry of `--raw -z`.
pub(super) struct RawChange<'a> {
    pub old_mode: &'a str,
    pub new_mode: &'a str,
    pub old_id: &'a str,
    pub status: &'a str,
    pub path: &'a [u8],
}

pub(super) fn raw_changes(raw: &[u8]) -> impl Iterator<Item = RawChange<'_>> {
    let mut entries = git::entries(raw);
    std::iter::from_fn(move || {
        let mut fields = str::from_utf8(entries.next()?).ok()?.strip_prefix(':')?.split(' ');
        let (old_mode, new_mode, old_id) = (fields.next()?, fields.next()?, fields.next()?);
        Some(RawChange {
            old_mode,
            new_mode,
            old_id,
            status: fields.next_back()?,
            path: entries.next()?,
        })
    })
}
