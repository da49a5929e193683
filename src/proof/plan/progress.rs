//! How far the plan as it was at the start has been done, going by the file as it is now.

use std::collections::{HashMap, HashSet, VecDeque};

use serde::{Deserialize, Serialize};

use super::{Item, MAX_DETAIL_BYTES, Plan};
use crate::text;

const MAX_TITLE_BYTES: usize = 300;
/// How many of an item's possible notes are tried, which keeps a long line cheap.
const MAX_CUTS: usize = 8;
const NOTE_STARTS: [&str; 14] =
    ["(", "[", "\n", " - ", " -- ", "—", "–", ": ", ". ", "<!--", " -> ", "→", "✅", "✓"];
/// A note with one of these takes back the tick.
const EXCUSES: &str = "skip skipped skipping except defer deferred postponed partial partially \
    partly wontfix won't cancelled canceled dropped descoped blocked optional later todo n/a";
const EXCUSE_PHRASES: [&str; 6] =
    ["not done", "not needed", "not implemented", "not possible", "not required", "out of scope"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ItemState {
    Done,
    Open,
    /// Gone from the file, or no longer asking for what it did. It is still owed.
    Removed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Next {
    pub title: String,
    /// Its heading or id, and its steps. May be empty.
    pub detail: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Progress {
    pub done: usize,
    pub total: usize,
    /// `None` exactly when all are done.
    pub next: Option<Next>,
    /// The titles of the removed items.
    pub removed: Vec<String>,
    /// For each item, `x` if it is done and `-` if not.
    pub ticks: String,
}

impl Plan {
    /// The items that must be done, and how each stands in `current`.
    pub(super) fn owed(&self, current: &Self) -> Vec<(&Item, ItemState)> {
        (self.items.iter())
            .zip(counterparts(&self.items, &current.items))
            .filter(|(item, _)| !item.optional)
            .map(|(item, counterpart)| (item, state(item, counterpart)))
            .collect()
    }

    pub fn progress(&self, current: &Self) -> Progress {
        let owed = self.owed(current);
        let unfinished =
            || owed.iter().filter(|(_, state)| *state != ItemState::Done).map(|(item, _)| *item);
        let awaited: HashSet<&String> = unfinished().map(|item| &item.label).collect();
        let is_ready = |item: &Item| !item.depends_on.iter().any(|label| awaited.contains(label));
        // In a cycle, none is ready.
        let next = unfinished().find(|item| is_ready(item)).or_else(|| unfinished().next());
        let removed = owed.iter().filter(|(_, state)| *state == ItemState::Removed);
        Progress {
            done: owed.len() - unfinished().count(),
            total: owed.len(),
            next: next.map(|item| Next { title: title(item), detail: detail(item) }),
            removed: removed.map(|(item, _)| title(item)).collect(),
            ticks: owed
                .iter()
                .map(|(_, state)| if *state == ItemState::Done { 'x' } else { '-' })
                .collect(),
        }
    }

    /// Of the items that must be done.
    pub fn titles(&self) -> impl Iterator<Item = String> {
        self.items.iter().filter(|item| !item.optional).map(title)
    }
}

pub(super) fn title(item: &Item) -> String {
    text::one_line(&item.text, MAX_TITLE_BYTES)
}

fn detail(item: &Item) -> String {
    let parts = [item.label.clone(), item.terms.join("; ")];
    let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    text::one_line(&parts.join(": "), MAX_DETAIL_BYTES)
}

fn state(item: &Item, counterpart: Option<&Item>) -> ItemState {
    let Some(counterpart) = counterpart else { return ItemState::Removed };
    let kept: HashSet<String> = counterpart.terms.iter().map(|term| key(term)).collect();
    let original: HashSet<String> = item.terms.iter().map(|term| key(term)).collect();
    let is_excused = |term: &String| opens_with_excuse(term) && !original.contains(&key(term));
    let is_whole = original.is_subset(&kept);
    match is_whole && !(counterpart.ticked && counterpart.terms.iter().any(is_excused)) {
        true if counterpart.ticked => ItemState::Done,
        true => ItemState::Open,
        false => ItemState::Removed,
    }
}

/// For each original item, the current one that it has become. None serves for two.
fn counterparts<'a>(originals: &[Item], current: &'a [Item]) -> Vec<Option<&'a Item>> {
    let keys: Vec<String> = originals.iter().map(|item| key(&item.text)).collect();
    let known: HashSet<&str> = keys.iter().map(String::as_str).collect();
    let mut unclaimed: Vec<(&str, &Item)> =
        current.iter().filter_map(|item| Some((recognise(&item.text, &known)?, item))).collect();
    let mut found = vec![None; originals.len()];
    for by_label in [true, false] {
        let label = |item: &Item| if by_label { key(&item.label) } else { String::new() };
        let mut waiting: HashMap<(&str, String), VecDeque<usize>> = HashMap::new();
        for index in (0..originals.len()).filter(|&index| found[index].is_none()) {
            waiting.entry((&keys[index], label(&originals[index]))).or_default().push_back(index);
        }
        let mut offered: HashMap<(&str, String), usize> = HashMap::new();
        for (key, item) in &unclaimed {
            *offered.entry((key, label(item))).or_default() += 1;
        }
        unclaimed.retain(|&(key, item)| {
            let group = (key, label(item));
            let (Some(queue), Some(left)) = (waiting.get_mut(&group), offered.get_mut(&group))
            else {
                return true;
            };
            // A ticked copy does not stand in for an item that is still there and open.
            let is_spare = item.ticked && *left > queue.len();
            *left -= 1;
            if !is_spare && let Some(index) = queue.pop_front() {
                found[index] = Some(item);
                return false;
            }
            true
        });
    }
    found
}

/// The known text that `text` is, with or without a note at its end.
fn recognise<'a>(text: &str, known: &HashSet<&'a str>) -> Option<&'a str> {
    let cuts = (text.char_indices().rev().map(|(at, _)| at))
        .filter(|&at| NOTE_STARTS.iter().any(|start| text[at..].starts_with(start)));
    let (cut, found) = (std::iter::once(text.len()).chain(cuts.take(MAX_CUTS)))
        .find_map(|cut| Some((cut, *known.get(key(&text[..cut]).as_str())?)))?;
    (!is_excuse(&text[cut..])).then_some(found)
}

/// Neither `0 skipped` nor `todo.py` is one.
fn is_excuse(note: &str) -> bool {
    let note = note.to_lowercase();
    let words = || words_of(&note);
    let is_denied = |before: &str| matches!(before, "0" | "no" | "none" | "nothing");
    let mut with_previous = std::iter::once("").chain(words()).zip(words());
    with_previous.any(|(before, word)| is_excuse_word(word) && !is_denied(before))
        || EXCUSE_PHRASES.iter().any(|phrase| note.contains(phrase))
}

/// A line under an item may say much, so only its opening counts.
fn opens_with_excuse(line: &str) -> bool {
    let line = line.to_lowercase();
    words_of(&line).next().is_some_and(is_excuse_word)
        || EXCUSE_PHRASES.iter().any(|phrase| line.starts_with(phrase))
}

fn is_excuse_word(word: &str) -> bool {
    EXCUSES.split(' ').any(|known| known == word)
}

fn words_of(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"'/_.".contains(c));
    words.map(|word| word.trim_matches(['.', '_'])).filter(|word| !word.is_empty())
}

/// `text` without case, spacing, emphasis or a full stop.
fn key(text: &str) -> String {
    let kept = text.chars().filter(|&c| !c.is_whitespace() && !"*_~`✅".contains(c));
    let key: String = kept.flat_map(char::to_lowercase).collect();
    key.trim_end_matches('.').into()
}
