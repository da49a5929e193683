//! What has changed in the repository since a loop began, for the reviewer.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};

use super::survey::{Checkpoint, Survey};
use super::{EvidenceFolder, Exhibits, Job};
use crate::sys::git::Git;
use crate::text;
use crate::workspace::{Checkout, with_cut_marked};

const DIFF_TIMEOUT: Duration = Duration::from_secs(30);
const DIFF_BYTES: usize = 40_000;
const LIST_BYTES: usize = 4000;

/// What a loop of format 1 has in place of checkpoints.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FirstCommit {
    /// A commit, or the empty tree.
    pub revision: String,
    /// `git status --short`.
    pub dirty: String,
}

/// Equal for equal work. `None` if that cannot be told.
pub(super) fn fingerprint(work_folder: &Path, survey: &Survey) -> Option<String> {
    let tree = survey.checkpoint.as_ref()?.tree.get().ok()?;
    // A goal may be about commits, or about a proof's file that git ignores.
    let reflog = Checkout::around(work_folder)?.reflog_path();
    let commits = reflog.metadata().map(|reflog| reflog.len()).ok();
    Some(text::fingerprint(serde_json::to_vec(&(tree, commits, &survey.files)).ok()?))
}

pub(super) fn describe(job: &Job<'_>, exhibits: &Exhibits<'_>) -> String {
    let described = match (&exhibits.survey.checkpoint, exhibits.first_commit) {
        (Some(checkpoint), _) => since_checkpoint(job, checkpoint),
        (None, Some(first)) => since_commit(&job.root, first),
        (None, None) => Err(anyhow!("the work is not in a git repository")),
    };
    match described {
        Ok(text) if text.is_empty() => "Nothing has changed.".into(),
        Ok(text) => text,
        Err(cause) => format!("What the agent changed is unknown, so read the files: {cause}"),
    }
}

fn since_checkpoint(job: &Job<'_>, Checkpoint { base, tree, .. }: &Checkpoint) -> Result<String> {
    let unknown = |cause: &str| anyhow!("{cause}");
    let (from, to) = (base.get().map_err(unknown)?, tree.get().map_err(unknown)?);
    let checkpoints = EvidenceFolder(job.subject.folder.clone()).checkpoints();
    Ok(checkpoints.summary(from, to, DIFF_BYTES, DIFF_TIMEOUT)?)
}

fn since_commit(root: &Path, FirstCommit { revision, dirty }: &FirstCommit) -> Result<String> {
    let git = Git::open(root, DIFF_TIMEOUT)?;
    let read = |args: &[&str], max_bytes| git.read(args, max_bytes).map(with_cut_marked);
    let diff = |form, max_bytes| read(&["diff", form, revision, "--", "."], max_bytes);
    let untracked = read(&["ls-files", "--others", "--exclude-standard"], LIST_BYTES)?;
    let parts = [
        (
            "Changed or untracked before the loop began, so not all of this is the agent's",
            dirty.clone(),
        ),
        ("Changed files", diff("--stat", LIST_BYTES)?),
        ("Untracked files, which the diff leaves out", untracked),
        ("Diff", diff("--patch", DIFF_BYTES)?),
    ];
    let parts = parts.into_iter().filter(|(_, text)| !text.is_empty());
    Ok(parts.map(|(title, text)| format!("{title}:\n{text}")).collect::<Vec<_>>().join("\n\n"))
}
