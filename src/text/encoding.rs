//! The one place where bytes that a person saved become text.

use std::borrow::Cow;
use std::fmt;

use encoding_rs::{Encoding, UTF_8, UTF_16LE};

/// What to tell someone whose file could not be decoded.
pub const SAVE_AS_UTF8: &str = "save it as UTF-8";

pub struct Decoded<'a> {
    /// With no byte order mark, and U+FFFD for what could not be decoded.
    text: Cow<'a, str>,
    encoding: &'static Encoding,
    is_lossy: bool,
}

/// The first line with bytes that could not be decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Undecodable {
    pub line: usize,
}

impl<'a> Decoded<'a> {
    /// UTF-8, unless a byte order mark says UTF-16.
    pub fn new(bytes: &'a [u8]) -> Self {
        let (text, encoding, is_lossy) = UTF_8.decode(bytes);
        Self { text, encoding, is_lossy }
    }

    /// The text with its own line endings.
    pub fn verbatim(&self) -> &str {
        &self.text
    }

    /// The text with `\n` for every line ending.
    pub fn text(&self) -> String {
        with_plain_newlines(&self.text)
    }

    pub fn loss(&self) -> Option<Undecodable> {
        let first = self.is_lossy.then(|| self.text.find(char::REPLACEMENT_CHARACTER))??;
        let line = with_plain_newlines(&self.text[..first]).matches('\n').count() + 1;
        Some(Undecodable { line })
    }

    pub fn is_utf16_le(&self) -> bool {
        self.encoding == UTF_16LE
    }
}

fn with_plain_newlines(text: &str) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into() }
}

impl fmt::Display for Undecodable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {} is not valid UTF-8; {SAVE_AS_UTF8}", self.line)
    }
}

impl std::error::Error for Undecodable {}
