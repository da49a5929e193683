//! The type of a field that holds a session's text on disk, in a notice or in the service.

use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::text;

/// Text that has been redacted. In JSON it is a plain string.
///
/// Reading one from a record does not redact it again, as each hook would pay for that. An older
/// release may have stored it, so whatever serves it makes a new one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Redacted(String);

impl Redacted {
    pub fn new(text: &str) -> Self {
        Self(super::redact(text).into_owned())
    }

    /// The start of `text`, in at most `max_bytes`.
    pub fn excerpt(text: &str, max_bytes: usize) -> Self {
        Self(super::excerpt(text, max_bytes))
    }

    /// The same for a unified diff.
    pub fn start_of_diff(diff: &str, max_bytes: usize) -> Self {
        Self(super::excerpt_without(super::secrets_in_diff, diff, max_bytes))
    }

    /// The start of `text`, as one printable line of at most `max_bytes`.
    pub fn line(text: &str, max_bytes: usize) -> Self {
        // Indentation takes up bytes that the line does not.
        let start = super::excerpt(text, max_bytes.saturating_mul(4));
        Self(text::one_line(&start, max_bytes))
    }

    /// As [`Self::line`], but with its indentation and blank lines, which a question may turn on.
    pub fn exact_line(text: &str, max_bytes: usize) -> Self {
        let start = super::excerpt(text, max_bytes.saturating_mul(4));
        let lines: Vec<_> = start.trim().lines().collect();
        Self(text::one_line(&lines.join(text::LINE_BREAK_MARK), max_bytes))
    }

    /// What a program printed. Its colours go first, as they can part a name from its value.
    pub fn output(printed: &[u8]) -> Self {
        Self::new(&text::plain_output(&String::from_utf8_lossy(printed)))
    }
}

impl Deref for Redacted {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Redacted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl From<Redacted> for String {
    fn from(text: Redacted) -> Self {
        text.0
    }
}
