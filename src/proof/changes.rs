//! What has changed in the repository since a loop began, for the reviewer.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::sys::git::Git;

/// The user's prompt waits for the baseline.
const BASELINE_TIMEOUT: Duration = Duration::from_secs(2);
const DIFF_TIMEOUT: Duration = Duration::from_secs(30);
const DIFF_BYTES: usize = 40_000;
const LIST_BYTES: usize = 4000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Baseline {
    /// A commit, or the empty tree.
    pub revision: String,
    /// `git status --short`.
    pub dirty: String,
}

fn read(git: &Git<'_>, args: &[&str], max_bytes: usize) -> Option<String> {
    let finished = git.read(args, max_bytes).ok()?;
    let text = String::from_utf8_lossy(&finished.stdout);
    let cut = if finished.cut { "\n[cut: read the files for the rest]" } else { "" };
    Some(format!("{}{cut}", text.trim_end()))
}

/// `None` outside a repository.
pub fn baseline(root: &Path) -> Option<Baseline> {
    let git = Git::open(root, BASELINE_TIMEOUT).ok()?;
    let read = |args: &[&str]| read(&git, args, LIST_BYTES);
    let dirty = read(&["status", "--short"])?;
    let empty_tree = || read(&["hash-object", "-t", "tree", "--stdin"]);
    let revision = read(&["rev-parse", "--verify", "HEAD"]).or_else(empty_tree)?;
    Some(Baseline { revision, dirty })
}

pub fn describe(root: &Path, baseline: Option<&Baseline>) -> String {
    let described = baseline.and_then(|Baseline { revision, dirty }| {
        let git = Git::open(root, DIFF_TIMEOUT).ok()?;
        let diff = |form, max_bytes| read(&git, &["diff", form, revision, "--", "."], max_bytes);
        let untracked = ["ls-files", "--others", "--exclude-standard"];
        let parts = [
            (
                "Changed or untracked before the loop began, so not all of this is the agent's",
                dirty.clone(),
            ),
            ("Changed files", diff("--stat", LIST_BYTES)?),
            ("Untracked files, which the diff leaves out", read(&git, &untracked, LIST_BYTES)?),
            ("Diff", diff("--patch", DIFF_BYTES)?),
        ];
        let parts = parts.into_iter().filter(|(_, text)| !text.is_empty());
        Some(
            parts.map(|(title, text)| format!("{title}:\n{text}")).collect::<Vec<_>>().join("\n\n"),
        )
    });
    match described {
        Some(text) if text.is_empty() => "Nothing has changed.".into(),
        Some(text) => text,
        None => "No diff can be had, as git cannot read this workspace.".into(),
    }
}
