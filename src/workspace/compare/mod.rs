//! What differs between two checkpoints. Paths start at the worktree's top.

mod patch;

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

pub use self::patch::Patch;
use super::entry::Difference;
use super::store::Store;
use super::{CheckpointError, Checkpoints, TreeId};
use crate::sys::child::Finished;
use crate::sys::git::{self, Deadline};
use crate::text;

const MAX_LIST_BYTES: usize = 4000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FileStat {
    pub path: String,
    /// In lines. `None` for a binary file, and for what is only noted.
    pub added: Option<u64>,
    pub removed: Option<u64>,
}

/// A path that has changed, and that a patch or an undo leaves as it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LeftOut {
    pub path: PathBuf,
    pub why: Omission,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Omission {
    NoCopy,
    Pruned,
    Converted,
    MayBeOlder,
    InTheWay,
    ChangedSince,
}

/// Follows the path.
impl fmt::Display for Omission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoCopy => "has changed, but no copy was kept",
            Self::Pruned => "has changed, but the commit that held it is gone",
            Self::Converted => "has changed, but `git apply` would convert it",
            Self::MayBeOlder => "is older than the loop",
            Self::InTheWay => "has changed, but a file that has to stay is in its way",
            Self::ChangedSince => "has changed since the loop last saw it",
        })
    }
}

impl Difference {
    /// `None` if the content of both sides is among `at_hand`.
    pub(super) fn lacks_content(&self, at_hand: &HashSet<String>) -> Option<Omission> {
        if self.entries().any(|entry| entry.is_note()) {
            return Some(Omission::NoCopy);
        }
        self.entries().any(|entry| !at_hand.contains(&entry.id)).then_some(Omission::Pruned)
    }
}

impl Checkpoints {
    /// It writes nothing, so the service can call it.
    pub fn stats(
        &self,
        from: &TreeId,
        to: &TreeId,
        time_limit: Duration,
    ) -> Result<Vec<FileStat>, CheckpointError> {
        let store = Store::open(&self.folder, Deadline::after(time_limit))?;
        let args = ["diff-tree", "-r", "-z", "--numstat", "--no-renames", &from.0, &to.0];
        let listing = store.git().output(&args, &[], store.deadline)?;
        let stat = |(counts, difference): (&[u8], Difference)| {
            let counts = String::from_utf8_lossy(counts);
            let has_lines = !difference.entries().any(|entry| entry.is_note());
            let mut lines =
                counts.split('\t').map(|count| count.parse().ok().filter(|_| has_lines));
            let path = difference.path.to_string_lossy().into();
            FileStat { path, added: lines.next().flatten(), removed: lines.next().flatten() }
        };
        Ok(git::entries(&listing).zip(store.differences(from, to)?).map(stat).collect())
    }

    /// With each file's name as it is, and no `a/` or `b/` before it. It writes nothing either.
    pub fn start_of_diff(
        &self,
        from: &TreeId,
        to: &TreeId,
        max_bytes: usize,
        time_limit: Duration,
    ) -> Result<String, CheckpointError> {
        let store = Store::open(&self.folder, Deadline::after(time_limit))?;
        let args = ["diff-tree", "--patch", "--no-renames", "--no-prefix", &from.0, &to.0];
        let git = store.git().set("core.quotePath=false");
        let start = git.start_of_output(&args, max_bytes, store.deadline)?;
        Ok(String::from_utf8_lossy(&start.stdout).into())
    }

    pub fn changed_paths(
        &self,
        from: &TreeId,
        to: &TreeId,
        time_limit: Duration,
    ) -> Result<Vec<PathBuf>, CheckpointError> {
        let differences =
            Store::open(&self.folder, Deadline::after(time_limit))?.differences(from, to)?;
        Ok(differences.into_iter().map(|difference| difference.path).collect())
    }

    /// What the file held at that checkpoint: nothing, if it was not there.
    pub fn content(
        &self,
        tree: &TreeId,
        path: &Path,
        time_limit: Duration,
    ) -> Result<Vec<u8>, CheckpointError> {
        let store = Store::open(&self.folder, Deadline::after(time_limit))?;
        let name = format!("{}:{}\n", tree.0, path.display());
        let answer =
            store.git().output(&["cat-file", "--batch"], name.as_bytes(), store.deadline)?;
        Ok(answer.into_iter().skip_while(|&byte| byte != b'\n').skip(1).collect())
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
        let patch =
            Patch::between(Store::open(&self.folder, Deadline::after(time_limit))?, from, to)?;
        let mut parts =
            patch.starts_of([("--stat=120", MAX_LIST_BYTES), ("--patch", max_diff_bytes)])?;
        if !patch.left_out.is_empty() {
            let names: Vec<_> =
                patch.left_out.iter().map(|left| left.path.to_string_lossy()).collect();
            let names = text::one_line(&names.join(", "), MAX_LIST_BYTES);
            parts.push(format!(
                "These have changed too, but are too large to show or are other repositories, \
                 so read them yourself: {names}"
            ));
        }
        parts.retain(|part| !part.is_empty());
        Ok(parts.join("\n\n"))
    }
}

/// What git printed, for a reader who has to know if there was more.
pub fn with_cut_marked(git: Finished) -> String {
    let cut = if git.cut { "\n[cut: read the files for the rest]" } else { "" };
    format!("{}{cut}", String::from_utf8_lossy(&git.stdout).trim_end())
}
