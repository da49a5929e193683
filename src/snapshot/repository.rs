//! The state of the git repository, from three short commands and a look in its folder.

use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};

use crate::sys::child::Finished;
use crate::sys::git::Git;
use crate::workspace::{Checkout, first_line};

const TIMEOUT: Duration = Duration::from_secs(2);
const STATUS: [&str; 3] = ["status", "--porcelain", "--branch"];
const LOG: [&str; 7] = [
    "log",
    "-5",
    "--format=%h %<(200,trunc)%s",
    "--encoding=UTF-8",
    "--ignore-missing",
    "HEAD",
    "--",
];
const MAX_OUTPUT_BYTES: usize = 8 << 20;
const MAX_STATUS_LINES: usize = 500;
/// What each unfinished operation leaves in git's folder. A rebase may leave the later ones too.
const OPERATIONS: [(&str, &str); 8] = [
    ("rebase-apply/applying", "am"),
    ("rebase-apply", "rebase"),
    ("rebase-merge", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("sequencer", "cherry-pick or revert"),
    ("BISECT_LOG", "bisect"),
];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Repository {
    pub root: PathBuf,
    /// `None` on a detached head.
    pub branch: Option<String>,
    /// Such as `origin/main [ahead 1]`.
    pub upstream: Option<String>,
    /// A merge, a rebase or the like that is in progress.
    pub operation: Option<String>,
    /// How many paths `git status` lists, or `None` if it gave no answer.
    pub changed: Option<usize>,
    /// The first of its lines, conflicts first.
    pub status: Vec<String>,
    pub commits: Vec<String>,
    pub remotes: Vec<Remote>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Remote {
    pub name: String,
    pub url: String,
}

impl Repository {
    pub fn read(Checkout { root, git_dir }: Checkout, skipped: &mut Vec<String>) -> Self {
        let operation = OPERATIONS.iter().find(|(trace, _)| git_dir.join(trace).exists());
        let named_in = ["HEAD", "rebase-merge/head-name", "rebase-apply/head-name"];
        let branch = named_in.iter().zip(["ref: refs/heads/", "refs/heads/", "refs/heads/"]);
        let mut branch = branch.filter_map(|(name, start)| first_line(&git_dir.join(name), start));
        let mut repository = Self {
            root: root.clone(),
            // With reftable, HEAD holds a placeholder, and only `git status` knows.
            branch: branch.find(|name| name != ".invalid"),
            operation: operation.map(|(_, name)| (*name).into()),
            ..Self::default()
        };
        let asked = Git::open(&root, TIMEOUT).and_then(|git| repository.ask(&git));
        skipped.extend(asked.err().map(|error| format!("{error:#}")));
        repository
    }

    /// Takes in what git answers, even if one of the commands fails.
    fn ask(&mut self, git: &Git<'_>) -> Result<()> {
        self.remotes = git.remotes().map(|(name, url)| Remote { name, url }).collect();
        let (status, log) = thread::scope(|scope| {
            let log =
                thread::Builder::new().spawn_scoped(scope, || git.read(&LOG, MAX_OUTPUT_BYTES));
            let status = git.read(&STATUS, MAX_OUTPUT_BYTES);
            let log = log.ok().and_then(|thread| thread.join().ok());
            (status, log.unwrap_or_else(|| Err(anyhow!("git log could not be started"))))
        });
        let log = log.map(|log| {
            let text = String::from_utf8_lossy(&log.stdout);
            self.commits = text.lines().map(|line| line.trim_end().into()).collect();
        });
        status.and_then(|status| self.take_status(&status)).and(log)
    }

    fn take_status(&mut self, status: &Finished) -> Result<()> {
        let text = String::from_utf8_lossy(&status.stdout);
        let mut lines = text.lines();
        let head = lines.next().unwrap_or_default().trim_start_matches("## ");
        let head = head.trim_start_matches("No commits yet on ");
        let (branch, upstream) = head.split_once("...").map_or((head, None), |(a, b)| (a, Some(b)));
        if branch != "HEAD (no branch)" {
            self.branch = Some(branch.into());
        }
        self.upstream = upstream.map(String::from);
        self.changed = Some(lines.clone().count());
        let conflicts = lines.clone().filter(|line| is_conflict(line));
        let ordered = conflicts.chain(lines.filter(|line| !is_conflict(line)));
        self.status = ordered.take(MAX_STATUS_LINES).map(String::from).collect();
        anyhow::ensure!(!status.cut, "git status lists more paths than were counted");
        Ok(())
    }
}

pub fn is_conflict(status_line: &str) -> bool {
    matches!(
        status_line.as_bytes(),
        [b'U', ..] | [_, b'U', ..] | [b'A', b'A', ..] | [b'D', b'D', ..]
    )
}
