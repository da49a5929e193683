//! What the agent has changed in an item's words, and whether they take back its tick.
//!
//! Only the mark says that an item is done. The words here can only turn a tick into a question for
//! the user, so a wrong guess loses no work. An excuse that they miss is still a change of words,
//! which the last line counts and the report shows.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{Item, MAX_DETAIL_BYTES, plain_words};
use crate::text::redact::Redacted;

/// These set an item aside, ticked or not.
const GIVEN_UP: &str = "blocked|skip|skipped|skipping|deferred|postponed|cancelled|canceled|\
    descoped|wontfix|won t do|won t fix|n a|not applicable|not needed|no longer needed|\
    not required|not possible|not automatable|out of scope";
/// Beside an open box, these only say how far the work is.
const UNFINISHED: &str = "todo|later|partial|partially|partly|not done|not implemented|not yet";
/// Likewise, whatever follows them.
const OPENINGS: [&str; 4] = ["except ", "could not", "couldn t", "unable to"];
/// What may follow an excuse. "Blocked on a key" is one, and "blocked users get a 403" is not.
const SEQUELS: &str = "as|because|by|due|for|on|pending|per|since|to|until|\
    complete|completed|done|implemented";

/// Each side has the item's title, and the lines under it that the other side lacks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rewording {
    pub was: Redacted,
    pub now: Redacted,
}

impl Rewording {
    /// What follows the old words, if they are all still there.
    pub fn added_note(&self) -> Option<&str> {
        self.now.strip_prefix(&*self.was)
    }
}

#[derive(Clone, Copy)]
pub struct Edit<'a> {
    pub before: &'a Item,
    pub now: &'a Item,
}

impl Edit<'_> {
    pub fn rewording(self) -> Option<Rewording> {
        let Self { before, now } = self;
        let lost = only_in(&before.terms, &now.terms);
        let added = only_in(&now.terms, &before.terms);
        let is_same = plain_words(&before.text) == plain_words(&now.text);
        let side =
            |item: &Item, lines: &[&str]| line(&[&[item.unwrapped().as_str()], lines].concat());
        (!is_same || !lost.is_empty() || !added.is_empty())
            .then(|| Rewording { was: side(before, &lost), now: side(now, &added) })
    }

    /// What the agent has added, if it has marked the item as blocked or given an excuse.
    pub fn excuse(self) -> Option<Redacted> {
        let Self { before, now } = self;
        if before == now {
            return None;
        }
        let title = now.text.strip_prefix(&before.text).unwrap_or(&now.text);
        let title = title.trim_start_matches(|c: char| c.is_whitespace() || "-–—:,.".contains(c));
        let added =
            [vec![title], only_in(&now.terms, &before.terms), only_in(&now.notes, &before.notes)];
        let added: Vec<_> = added.concat().into_iter().filter(|line| !line.is_empty()).collect();
        let old_lines = before.terms.iter().chain(&before.notes).chain([&before.text]);
        let old: HashSet<String> = old_lines.flat_map(|line| clauses(line)).collect();
        let new: Vec<_> =
            added.iter().flat_map(|line| clauses(line)).filter(|it| !old.contains(it)).collect();
        // A mark that was there at the start is the user's, who has asked for the item all the same.
        let is_marked = now.blocked && !(before.blocked && new.is_empty());
        let is_excuse = |clause: &String| {
            let is_unfinished = is_one_of(UNFINISHED, clause)
                || OPENINGS.iter().any(|opening| clause.starts_with(opening));
            is_one_of(GIVEN_UP, clause) || (now.ticked && is_unfinished)
        };
        (is_marked || new.iter().any(is_excuse)).then(|| line(&added))
    }
}

fn line(parts: &[&str]) -> Redacted {
    Redacted::line(&parts.join("; "), MAX_DETAIL_BYTES)
}

/// A JSON item's terms are stored as one, so they are parted again.
fn only_in<'a>(these: &'a [String], others: &'a [String]) -> Vec<&'a str> {
    let parts = |lines: &'a [String]| lines.iter().flat_map(|line| line.split("; "));
    let known: HashSet<String> = parts(others).chain([""]).map(plain_words).collect();
    parts(these).filter(|part| !known.contains(&plain_words(part))).collect()
}

/// The stretches between punctuation, as plain words. Code in backticks is left out.
fn clauses(line: &str) -> impl Iterator<Item = String> {
    (line.split('`').step_by(2))
        .flat_map(|prose| prose.split(['\n', '(', ')', '[', ']', ':', ';', ',', '–', '—', '→']))
        .flat_map(|part| part.split(". ").flat_map(|part| part.split("- ")))
        .flat_map(|part| part.split("~~"))
        .map(plain_words)
        .filter(|clause| !clause.is_empty())
}

fn is_one_of(excuses: &str, clause: &str) -> bool {
    excuses.split('|').filter_map(|excuse| clause.strip_prefix(excuse)).any(|rest| {
        let next_word = rest.strip_prefix(' ').and_then(|rest| rest.split(' ').next());
        rest.is_empty() || SEQUELS.split('|').any(|sequel| Some(sequel) == next_word)
    })
}
