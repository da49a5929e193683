//! The commits that were made in a worktree, read from its reflog without starting git.

use serde::Serialize;

use super::Checkout;
use crate::sys::clock::Timestamp;
use crate::sys::tail::Tail;

const REACH: u64 = 8 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Commit {
    pub id: String,
    pub subject: Option<String>,
}

/// A line of a reflog.
pub(super) struct Move<'a> {
    pub from: &'a str,
    pub to: &'a str,
    pub at: Timestamp,
    /// As in `commit (amend): Fix the parser`.
    message: &'a str,
}

impl<'a> Move<'a> {
    pub(super) fn parse(line: &'a str) -> Option<Self> {
        let (fields, message) = line.split_once('\t').unwrap_or((line, ""));
        let [from, to, .., second, _zone] = fields.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let at = Timestamp::from_second(second.parse().ok()?).ok()?;
        to.bytes().all(|digit| digit.is_ascii_hexdigit()).then_some(Self { from, to, at, message })
    }
}

impl Checkout {
    /// How far its reflog goes now. A commit that is noted before that is none of a new loop's.
    pub fn reflog_length(&self) -> u64 {
        self.git_dir.join("logs/HEAD").metadata().map_or(0, |reflog| reflog.len())
    }

    /// Oldest first, and without those that were amended. `None` if it keeps no reflog.
    pub fn commits_between(
        &self,
        start: Timestamp,
        skipped_bytes: u64,
        end: Timestamp,
    ) -> Option<Vec<Commit>> {
        // Its times are in whole seconds, so the length tells which lines of that second are older.
        let new_bytes =
            self.reflog_length().checked_sub(skipped_bytes).map_or(REACH, |new| REACH.min(new + 1));
        let lines = Tail::open(&self.git_dir.join("logs/HEAD"), new_bytes).ok()?;
        let (mut commits, mut amended) = (Vec::new(), Vec::new());
        for line in lines {
            let line = String::from_utf8_lossy(&line);
            let Some(moved) = Move::parse(&line).filter(|moved| moved.at <= end) else { continue };
            if moved.at.as_second() < start.as_second() {
                break;
            }
            let (action, subject) = moved.message.split_once(": ").unwrap_or((moved.message, ""));
            let is_commit =
                action.starts_with("commit") || matches!(action, "cherry-pick" | "revert");
            if is_commit && !amended.iter().any(|id| id == moved.to) {
                commits.push(Commit { id: moved.to.into(), subject: Some(subject.into()) });
            }
            amended.extend((action == "commit (amend)").then(|| moved.from.to_owned()));
        }
        commits.reverse();
        Some(commits)
    }
}
