//! The commits that were made in a worktree, read from its reflog without starting git.

use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;

use serde::Serialize;

use super::checkout::{Checkout, MAX_LINE_BYTES};
use crate::sys::clock::Timestamp;
use crate::sys::file;
use crate::sys::tail::Tail;

const REACH: u64 = 8 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Commit {
    pub id: String,
    pub subject: Option<String>,
}

/// A line of a reflog.
struct Move<'a> {
    from: &'a str,
    to: &'a str,
    at: Timestamp,
    /// As in `commit (amend): Fix the parser`.
    message: &'a str,
}

impl<'a> Move<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (fields, message) = line.split_once('\t').unwrap_or((line, ""));
        let [from, to, .., second, _zone] = fields.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let at = Timestamp::from_second(second.parse().ok()?).ok()?;
        to.bytes().all(|digit| digit.is_ascii_hexdigit()).then_some(Self { from, to, at, message })
    }
}

impl Checkout {
    pub fn reflog_path(&self) -> PathBuf {
        self.git_dir.join("logs/HEAD")
    }

    /// How far its reflog goes now. A commit that is noted before that is none of a new loop's.
    pub fn reflog_length(&self) -> u64 {
        self.reflog_path().metadata().map_or(0, |reflog| reflog.len())
    }

    /// The commit that an added worktree was made at, and when, if its reflog goes back so far.
    pub(super) fn creation(&self) -> Option<(String, Timestamp)> {
        self.git_dir.join("commondir").is_file().then_some(())?;
        let (reflog, _) = file::open_regular(&self.reflog_path()).ok()?;
        let line = BufReader::new(reflog.take(MAX_LINE_BYTES)).lines().next()?.ok()?;
        let first =
            Move::parse(&line).filter(|first| first.from.bytes().all(|digit| digit == b'0'))?;
        Some((first.to.into(), first.at))
    }

    /// Oldest first, and without those that were amended or reset away. `None` if it keeps no reflog.
    pub fn commits_between(
        &self,
        start: Timestamp,
        skipped_bytes: u64,
        end: Timestamp,
    ) -> Option<Vec<Commit>> {
        // Its times are in whole seconds, so the length tells which lines of that second are older.
        let new_bytes =
            self.reflog_length().checked_sub(skipped_bytes).map_or(REACH, |new| REACH.min(new + 1));
        let lines = Tail::open(&self.reflog_path(), new_bytes).ok()?;
        let is_new = |line: &String| {
            Move::parse(line).is_none_or(|moved| moved.at.as_second() >= start.as_second())
        };
        let lines: Vec<String> =
            lines.map(|line| String::from_utf8_lossy(&line).into()).take_while(is_new).collect();
        let moves = lines.iter().rev().filter_map(|line| Move::parse(line));
        Some(commits_in(moves.filter(|moved| moved.at <= end)))
    }
}

fn commits_in<'a>(moves: impl Iterator<Item = Move<'a>>) -> Vec<Commit> {
    // Each with its subject in place of the whole message.
    let mut made: Vec<Move<'a>> = Vec::new();
    for moved in moves {
        let (action, message) = moved.message.split_once(": ").unwrap_or((moved.message, ""));
        let is_merge = action.starts_with("merge") && message.starts_with("Merge made");
        if action == "commit (amend)" {
            let amended = made.pop_if(|last| last.to == moved.from);
            made.push(Move {
                from: amended.map_or(moved.from, |first| first.from),
                message,
                ..moved
            });
        } else if action.starts_with("commit") || matches!(action, "cherry-pick" | "revert" | "am")
        {
            made.push(Move { message, ..moved });
        } else if is_merge {
            made.push(Move { message: action, ..moved });
        } else if action == "reset" && moved.from != moved.to {
            let mut head = moved.from;
            let mut line_of_descent = made.iter().rev().map_while(|commit| {
                (std::mem::replace(&mut head, commit.from) == commit.to).then_some(commit.from)
            });
            let undone = line_of_descent.position(|parent| parent == moved.to);
            made.truncate(made.len() - undone.map_or(0, |index| index + 1));
        }
    }
    let commit = |made: Move<'_>| Commit { id: made.to.into(), subject: Some(made.message.into()) };
    made.into_iter().map(commit).collect()
}
