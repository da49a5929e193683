//! Printing. A reader that has gone away is not an error.

use std::io::{self, ErrorKind, Write};

use anyhow::Result;
use serde::Serialize;

use crate::text;

/// Prints `text` and a newline exactly as given.
pub fn raw(text: &str) -> Result<()> {
    bytes(format!("{text}\n").as_bytes())
}

pub fn bytes(bytes: &[u8]) -> Result<()> {
    match io::stdout().write_all(bytes) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => std::process::exit(0),
        written => Ok(written?),
    }
}

/// Prints text for a person, with anything that a terminal would obey taken out.
pub fn say(text: impl AsRef<str>) -> Result<()> {
    raw(&text::printable(text.as_ref()))
}

/// As [`say`], on stderr.
pub fn note(text: impl AsRef<str>) {
    let _ = writeln!(io::stderr(), "{}", text::printable(text.as_ref()));
}

pub fn json(value: &impl Serialize) -> Result<()> {
    raw(&serde_json::to_string_pretty(value)?)
}
