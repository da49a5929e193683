//! Blanking what looks like a credential. It is a net with holes: see `docs/secrets.md`.
//!
//! `tokens` finds what gives itself away by its look, and `rules` what its surroundings give
//! away. Every prompt passes through here, so a rule is compiled only once its trigger occurs.

mod look;
mod lowered;
mod names;
mod redacted;
mod rules;
mod search;
mod tokens;
mod value;
mod verdict;

use std::borrow::Cow;

pub use redacted::Redacted;

const MARK: &str = "[redacted]";
/// How far past a cut the text is read, since half of a secret is not recognised.
const LOOK_AHEAD_BYTES: usize = 1024;

pub fn redact(text: &str) -> Cow<'_, str> {
    redact_up_to(text, text.len())
}

/// What comes before `end`, redacted. The rest of `text` only helps to recognise a secret.
fn redact_up_to(text: &str, end: usize) -> Cow<'_, str> {
    let mut secrets = tokens::find(text);
    secrets.extend(search::find(text));
    secrets.retain(|secret| secret.start < end);
    if secrets.is_empty() {
        return text[..end].into();
    }
    secrets.sort_unstable_by_key(|secret| secret.start);
    let (mut redacted, mut copied) = (String::with_capacity(end), 0);
    for secret in secrets {
        // Secrets that overlap or touch share a mark.
        if secret.start > copied || redacted.is_empty() {
            redacted.push_str(&text[copied..secret.start]);
            redacted.push_str(MARK);
        }
        copied = copied.max(secret.end);
    }
    (redacted + &text[copied.min(end)..end]).into()
}

/// The start of `text` in at most `max_bytes`, redacted before it is cut.
///
/// The room that redaction frees is not filled from the look-ahead, which may itself end in half
/// of a secret.
pub fn excerpt(text: &str, max_bytes: usize) -> String {
    let read = &text[..text.floor_char_boundary(max_bytes.saturating_add(LOOK_AHEAD_BYTES))];
    let mut start = redact_up_to(read, text.floor_char_boundary(max_bytes));
    if text.len() > max_bytes {
        start += "…";
    }
    super::clip(&start, max_bytes).into_owned()
}
