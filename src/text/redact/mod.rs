//! Blanking what looks like a credential. It is a net with holes: see `docs/secrets.md`.
//!
//! `tokens` finds what gives itself away by its look, and `rules` what its surroundings give
//! away. Every prompt passes through here, so a rule is compiled only once its trigger occurs.

mod look;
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
    let mut secrets = tokens::find(text);
    secrets.extend(search::find(text));
    if secrets.is_empty() {
        return text.into();
    }
    secrets.sort_unstable_by_key(|secret| secret.start);
    let (mut redacted, mut copied) = (String::with_capacity(text.len()), 0);
    for secret in secrets {
        // Secrets that overlap or touch share a mark.
        if secret.start > copied || redacted.is_empty() {
            redacted.push_str(&text[copied..secret.start]);
            redacted.push_str(MARK);
        }
        copied = copied.max(secret.end);
    }
    (redacted + &text[copied..]).into()
}

/// The start of `text` in at most `max_bytes`, redacted before it is cut.
pub fn excerpt(text: &str, max_bytes: usize) -> String {
    let start = super::clip(text, max_bytes.saturating_add(LOOK_AHEAD_BYTES));
    super::clip(&redact(&start), max_bytes).into_owned()
}
