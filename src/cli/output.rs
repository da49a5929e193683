//! Printing. A reader that has gone away is not an error.

use std::io::{self, ErrorKind, IsTerminal, Write};

use anyhow::{Result, ensure};
use serde::Serialize;

use super::Usage;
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

/// Asks the person at the terminal. Anything but a yes is a no.
pub fn confirm(question: &str) -> Result<bool> {
    ensure!(
        io::stdin().is_terminal(),
        Usage("nothing was changed, as there is no terminal to ask in; add --yes".into())
    );
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_ascii_lowercase().as_str(), "y" | "yes"))
}

pub fn json(value: &impl Serialize) -> Result<()> {
    raw(&serde_json::to_string_pretty(value)?)
}
