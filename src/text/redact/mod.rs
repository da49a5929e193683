//! Blanking what looks like a credential. It is a net with holes: see `docs/storage.md`.
//!
//! `tokens` and `urls` find what gives itself away by its shape. `names` and `commands` find the
//! places where a secret is expected, and each asks for a least [`value::Look`] of what is there.

mod commands;
mod look;
mod names;
mod redacted;
mod tokens;
mod urls;
mod value;

use std::borrow::Cow;
use std::ops::Range;

pub use redacted::Redacted;

const MARK: &str = "[redacted]";
/// How far past a cut the text is read, since half of a secret is not recognised.
const LOOK_AHEAD_BYTES: usize = 1024;
/// The same before a cut. A private key is recognised only by its first line.
const LOOK_BEHIND_BYTES: usize = 12 << 10;

pub fn redact(text: &str) -> Cow<'_, str> {
    redact_part(text, 0..text.len())
}

/// One part of `text`, redacted. The rest only helps to recognise a secret.
fn redact_part(text: &str, part: Range<usize>) -> Cow<'_, str> {
    blank(text, secrets_in(text), part)
}

fn secrets_in(text: &str) -> Vec<Range<usize>> {
    let lower = text.to_ascii_lowercase();
    let mut secrets = tokens::find(text);
    secrets.extend(urls::find(text, &lower));
    let tails = [names::find(text, &lower), commands::find(text, &lower)].concat();
    secrets.extend(value::places(text, &tails));
    secrets
}

fn blank(text: &str, mut secrets: Vec<Range<usize>>, part: Range<usize>) -> Cow<'_, str> {
    let Range { start, end } = part;
    secrets.retain(|secret| secret.start < end && secret.end > start);
    if secrets.is_empty() {
        return text[start..end].into();
    }
    secrets.sort_unstable_by_key(|secret| secret.start);
    let (mut redacted, mut copied) = (String::with_capacity(end - start), start);
    for secret in secrets {
        // Secrets that overlap or touch share a mark.
        if secret.start > copied || redacted.is_empty() {
            redacted.push_str(&text[copied..secret.start.max(copied)]);
            redacted.push_str(MARK);
        }
        copied = copied.max(secret.end);
    }
    (redacted + &text[copied.min(end)..end]).into()
}

/// Where `part`, which is a slice of `text`, lies in it.
fn place_of(part: &str, text: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

/// Whether `word` is in a `list` of words with blanks between them.
fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

/// The start of `text` in at most `max_bytes`, redacted before it is cut.
///
/// The room that redaction frees is not filled from the look-ahead, which may itself end in half
/// of a secret.
pub fn excerpt(text: &str, max_bytes: usize) -> String {
    excerpt_without(secrets_in, text, max_bytes)
}

/// A diff's signs hide what a line starts with, and its two sides part a name from its value. So
/// each side is searched alone, with blanks for the signs and the other side, which keeps each place.
fn secrets_in_diff(diff: &str) -> Vec<Range<usize>> {
    let side = |own: char| -> String {
        let unsigned = |line: &str| match line.strip_prefix(own) {
            Some(rest) => format!(" {rest}"),
            None if line.starts_with(['+', '-']) => " ".repeat(line.len()),
            None => line.into(),
        };
        diff.split_inclusive('\n').map(unsigned).collect()
    };
    [secrets_in(&side('+')), secrets_in(&side('-'))].concat()
}

fn excerpt_without(find: fn(&str) -> Vec<Range<usize>>, text: &str, max_bytes: usize) -> String {
    let read = &text[..text.floor_char_boundary(max_bytes.saturating_add(LOOK_AHEAD_BYTES))];
    let mut start = blank(read, find(read), 0..text.floor_char_boundary(max_bytes));
    if text.len() > max_bytes {
        start += "…";
    }
    super::clip(&start, max_bytes).into_owned()
}

/// As [`excerpt`], but the end of `text`.
pub fn excerpt_of_end(text: &str, max_bytes: usize) -> String {
    let start_of_last =
        |text: &str, bytes| text.ceil_char_boundary(text.len().saturating_sub(bytes));
    let read = &text[start_of_last(text, max_bytes.saturating_add(LOOK_BEHIND_BYTES))..];
    let end = redact_part(read, start_of_last(read, max_bytes)..read.len());
    let cut = if text.len() > max_bytes { "…" } else { "" };
    super::clip_start(&format!("{cut}{end}"), max_bytes).into_owned()
}
