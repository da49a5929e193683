//! What a check printed, and the parts of it that fit in a message.

use std::path::{Path, PathBuf};

use memchr::memmem;

use crate::sys::file::{self, Durability};
use crate::sys::log;
use crate::text;
use crate::text::redact::{self, Redacted};

const FILE_NAME: &str = "check-output.txt";
/// How compilers and test runners commonly mark a failure. No summary of a success has one.
const FAILURE_WORDS: [&str; 11] = [
    "FAIL",
    "ERROR",
    "Error:",
    "error:",
    "error[",
    "panicked at",
    "not ok ",
    "Traceback (",
    "✗",
    "✕",
    "✘",
];
/// How much of its line is shown before such a word.
const LEAD_BYTES: usize = 200;
/// Enough for the summary of any common test runner.
const LAST_LINES: usize = 8;
const GAP: &str = "\n[…]\n";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CheckOutput {
    printed: Vec<u8>,
    file: Option<PathBuf>,
}

impl CheckOutput {
    pub(super) fn new(printed: Vec<u8>) -> Self {
        Self { printed, file: None }
    }

    /// Redacts it, and writes it to the loop's `folder` over the output of the check before.
    pub(super) fn saved_in(mut self, folder: &Path) -> Self {
        self.printed = String::from(Redacted::output(&self.printed)).into_bytes();
        let path = folder.join(FILE_NAME);
        // Writing would bring back the folder of a loop that was deleted meanwhile.
        if folder.is_dir() {
            match file::write_atomic(&path, &self.printed, 0o600, Durability::Volatile) {
                Ok(()) => self.file = Some(path),
                Err(error) => log::error(&format!("cannot write {}: {error}", path.display())),
            }
        }
        self
    }

    /// Of the last check, if it failed.
    pub fn load_from(folder: &Path) -> Option<Self> {
        file::read(&folder.join(FILE_NAME), 32 << 20).ok()?.map(Self::new)
    }

    /// A few lines from the first failure on, or else the last ones.
    pub fn failure(&self, lines: usize) -> String {
        const REACH: usize = 4000;
        let printed = self.printed.as_slice();
        let start = first_failure(printed);
        let from = start.unwrap_or(printed.len().saturating_sub(REACH));
        let part = plain(&printed[from..printed.len().min(from + REACH)]);
        let part: Vec<&str> = part.lines().filter(|line| !line.trim().is_empty()).collect();
        let skipped = if start.is_some() { 0 } else { part.len().saturating_sub(lines) };
        part.into_iter().skip(skipped).take(lines).collect::<Vec<_>>().join("\n")
    }

    pub(super) fn last_lines(&self) -> Redacted {
        // A secret may begin well before the part that is kept.
        let end = plain(&self.printed[self.printed.len().saturating_sub(64 << 10)..]);
        let end = redact::excerpt_of_end(&end, 8000);
        let lines: Vec<&str> = end.lines().filter(|line| !line.trim().is_empty()).collect();
        let last = lines[lines.len().saturating_sub(LAST_LINES)..].iter();
        Redacted::new(&last.map(|line| text::clip(line, 200)).collect::<Vec<_>>().join("\n"))
    }

    pub(super) fn remove_from(folder: &Path) {
        let _ = std::fs::remove_file(folder.join(FILE_NAME));
    }

    /// The file to read, if an excerpt of `room` bytes leaves something out.
    pub fn file_beyond(&self, room: usize) -> Option<&Path> {
        self.file.as_deref().filter(|_| self.whole_within(room).is_none())
    }

    /// All of it if it fits. Else its start, the first failure in its middle, and its end.
    pub fn excerpt(&self, room: usize) -> String {
        if let Some(whole) = self.whole_within(room) {
            return whole;
        }
        let quarter = room.saturating_sub(2 * GAP.len()) / 4;
        let printed = self.printed.as_slice();
        let from = |start: usize, bytes: usize| {
            let part = plain(&printed[start..printed.len().min(start + 2 * bytes)]);
            text::clip(&part, bytes).into_owned()
        };
        let end = plain(&printed[printed.len().saturating_sub(4 * quarter)..]);
        let end = text::clip_start(&end, 2 * quarter);
        // The first part may cut a failure short, so its second half is searched too.
        let middle = printed.get(quarter / 2..printed.len().saturating_sub(2 * quarter));
        match middle.and_then(first_failure).map(|at| at + quarter / 2) {
            Some(at) if at > quarter => [&from(0, quarter), &from(at, quarter), &*end].join(GAP),
            _ => [&from(0, 2 * quarter), &*end].join(GAP),
        }
    }

    fn whole_within(&self, room: usize) -> Option<String> {
        // Colours take up bytes that the text does not.
        let whole = (self.printed.len() <= 4 * room).then(|| plain(&self.printed));
        whole.filter(|whole| whole.len() <= room)
    }
}

fn plain(printed: &[u8]) -> String {
    text::plain_output(String::from_utf8_lossy(printed).trim())
}

/// Where the first line that looks like a failure starts.
fn first_failure(printed: &[u8]) -> Option<usize> {
    // As in `XFAIL` or `ON_ERROR`.
    let is_within_name = |at: usize| matches!(printed[..at].last(), Some(b'A'..=b'Z' | b'_'));
    let find = |word| memmem::find_iter(printed, word).find(|&at| !is_within_name(at));
    let at = FAILURE_WORDS.into_iter().filter_map(find).min()?;
    let earliest = at.saturating_sub(LEAD_BYTES);
    Some(earliest + memchr::memrchr(b'\n', &printed[earliest..at]).map_or(0, |newline| newline + 1))
}

#[cfg(test)]
mod tests {
    use super::{CheckOutput, GAP};

    #[test]
    fn an_excerpt_fits_its_room_whatever_was_printed() {
        for piece in [&b"\xff"[..], "é\n".as_bytes(), b"\x1b[31mFAIL\x1b[0m\n", b"\0", b" "] {
            for (times, room) in [(0, 0), (9, 3), (50, 40), (400, 500), (9000, 500)] {
                let excerpt = CheckOutput::new(piece.repeat(times)).excerpt(room);
                assert!(excerpt.len() <= room.max(4 * GAP.len()), "{room}: {excerpt}");
            }
        }
    }
}
