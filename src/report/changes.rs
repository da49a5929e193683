//! The files that a loop has changed, and the commits that were made meanwhile.

use std::cmp::Reverse;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use crate::loops::Loop;
use crate::loops::control::diff;
use crate::loops::history::HistoryEntry;
use crate::loops::store::LoopFolder;
use crate::storage::Store;
use crate::sys::clock;
use crate::workspace::{Checkout, Commit, FileStat};

pub(super) const TIME_LIMIT: Duration = Duration::from_secs(4);
/// More are only counted.
const MOST_LISTED: usize = 200;

#[derive(Debug, Default, Serialize)]
pub struct Changes {
    /// `None` if that is unknown.
    pub file_count: Option<usize>,
    pub why_unknown: Option<String>,
    /// False if the last round has no checkpoint, so that what it changed is left out.
    pub whole: bool,
    pub added: u64,
    pub removed: u64,
    /// The largest changes first.
    pub files: Vec<FileStat>,
    /// `None` if that is unknown.
    pub commit_count: Option<usize>,
    /// The latest, oldest first.
    pub commits: Vec<Commit>,
    pub worktree: Option<String>,
}

impl Changes {
    pub(super) fn of(
        store: &Store,
        shown: &Loop,
        history: &[HistoryEntry],
        time_to_look: Option<Duration>,
    ) -> Self {
        let files = Self::of_files(store, shown, history, time_to_look);
        let files = files.unwrap_or_else(|why| Self {
            why_unknown: Some(format!("{why:#}")),
            ..Self::default()
        });
        let commits = commits(shown);
        let commit_count = commits.as_ref().map(Vec::len);
        let mut commits = commits.unwrap_or_default();
        commits.drain(..commits.len().saturating_sub(MOST_LISTED));
        commits.iter_mut().for_each(|commit| {
            commit.subject =
                commit.subject.as_deref().map(|subject| super::redacted(subject).into())
        });
        let worktree = shown.evidence().worktree().map(|folder| folder.display().to_string());
        Self { commit_count, commits, worktree, ..files }
    }

    fn of_files(
        store: &Store,
        shown: &Loop,
        history: &[HistoryEntry],
        time_to_look: Option<Duration>,
    ) -> Result<Self> {
        let span = diff::span(store, shown, history, None, time_to_look)?;
        let checkpoints = LoopFolder::of(store, &shown.id).evidence().checkpoints();
        let mut files = (checkpoints.stats(&span.from, &span.to, TIME_LIMIT))
            .map_err(|error| diff::explain(shown, error))?;
        let (file_count, whole) = (Some(files.len()), !span.lacks_last_round);
        let added = files.iter().filter_map(|file| file.added).sum();
        let removed = files.iter().filter_map(|file| file.removed).sum();
        files.sort_by_key(|file| Reverse(file.added.unwrap_or(0) + file.removed.unwrap_or(0)));
        files.truncate(MOST_LISTED);
        Ok(Self { file_count, whole, added, removed, files, ..Self::default() })
    }

    pub(super) fn drop_text(&mut self) {
        (self.files, self.commits) = Default::default();
        (self.why_unknown, self.worktree) = (None, None);
    }
}

fn commits(shown: &Loop) -> Option<Vec<Commit>> {
    let end = if shown.is_active() { clock::now() } else { shown.updated_at() };
    let (folder, skipped_bytes) = match shown.evidence().worktree() {
        Some(worktree) => (worktree, 0),
        None => (shown.workspace_root(), shown.evidence().reflog_bytes),
    };
    Checkout::around(folder)?.commits_between(shown.started_at, skipped_bytes, end)
}
