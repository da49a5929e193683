//! Whether a new wording still asks for what the old one did.
//!
//! "Test the lexer" and "Test the parser" are much alike, so likeness alone would let one piece of
//! work pass for another. An item that is not recognised only costs a round, to put it back.

use std::collections::HashSet;

use super::plain_words;

const MOST_ENDING_BYTES: usize = 4;
/// One word in so many may be dropped, if no other takes its place.
const DROPPED: usize = 4;
const MOST_WORDS: usize = 200;
const FILLERS: [&str; 8] = ["a", "an", "and", "for", "of", "the", "to", "with"];
const WORDS_FOR_MAKE: &str = "add added build built create created implement implemented made \
    write written wrote";

pub fn are_kept(before: &str, now: &str) -> bool {
    let (old, new) = (key_words(&without_asides(before)), key_words(&without_asides(now)));
    let (all_old, all_new) = (key_words(before), key_words(now));
    let is_only_shorter = new.iter().all(|word| is_among(word, &all_old));
    let allowed = if is_only_shorter { old.len() / DROPPED } else { 0 };
    old.iter().filter(|word| !is_among(word, &all_new)).nth(allowed).is_none()
}

/// A number in front is left out, as items get renumbered.
fn key_words(text: &str) -> HashSet<String> {
    let is_number = |word: &str| plain_words(word).ends_with(char::is_numeric);
    let text = text.split_once(' ').filter(|(first, _)| is_number(first)).map_or(text, |it| it.1);
    let is_make = |word| WORDS_FOR_MAKE.split(' ').any(|verb| verb == word);
    (plain_words(text).split(' ').take(MOST_WORDS))
        .filter(|word| !FILLERS.contains(word))
        .map(|word| if is_make(word) { "make" } else { word }.into())
        .collect()
}

/// Agents write how it went over what was in parentheses.
fn without_asides(text: &str) -> String {
    let mut parts = text.split('(');
    let first = parts.next();
    let after_aside = parts.map(|part| part.split_once(')').map_or(part, |(_, rest)| rest));
    first.into_iter().chain(after_aside).collect::<Vec<_>>().join(" ")
}

fn is_among(word: &str, words: &HashSet<String>) -> bool {
    // Some scripts have no spaces, so their words come in runs.
    let is_form = |other: &String| {
        has_stem_of(word, other)
            || has_stem_of(other, word)
            || (!word.is_ascii() && other.contains(word))
    };
    words.contains(word) || (!word.contains(char::is_numeric) && words.iter().any(is_form))
}

/// Only the ending may differ, as "mysql" is much like "mssql".
fn has_stem_of(word: &str, other: &str) -> bool {
    let stem = other.trim_end_matches(['e', 's', 'y']);
    stem.len() > 2 && word.strip_prefix(stem).is_some_and(|end| end.len() <= MOST_ENDING_BYTES)
}
