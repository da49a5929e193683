//! Text that people type or read.

pub mod duration;
pub mod encoding;
pub mod redact;
pub mod table;
pub mod time_of_day;
pub mod tokens;

use std::borrow::Cow;

use sha2::{Digest, Sha256};

const LINE_BREAK_MARK: &str = " ↵ ";

/// The start of `text` in at most `max_bytes`, with `…` where it was cut.
pub fn clip(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    let end = text.floor_char_boundary(max_bytes.saturating_sub('…'.len_utf8()));
    format!("{}…", &text[..end]).into()
}

/// The end of `text` in at most `max_bytes`, with `…` where it was cut.
pub fn clip_start(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    let start = text.ceil_char_boundary(text.len() - max_bytes.saturating_sub('…'.len_utf8()));
    format!("…{}", &text[start..]).into()
}

/// `text` with nothing left that a terminal would obey. Newlines and tabs stay.
pub fn printable(text: &str) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars()
        .filter(|&c| c != '\r')
        .map(|c| match c {
            '\n' | '\t' => c,
            _ if c.is_control() || reorders(c) => char::REPLACEMENT_CHARACTER,
            _ => c,
        })
        .collect()
}

/// `text` as one printable line of at most `max_bytes`.
///
/// Spaces are kept, and line breaks and tabs are shown, as each can change what a command means.
pub fn one_line(text: &str, max_bytes: usize) -> String {
    const LINE_BREAKS: [char; 7] = ['\n', '\r', '\x0b', '\x0c', '\u{85}', '\u{2028}', '\u{2029}'];
    let mut joined = String::new();
    for line in text.split(LINE_BREAKS).map(str::trim).filter(|line| !line.is_empty()) {
        if joined.len() > max_bytes {
            break;
        }
        if !joined.is_empty() {
            joined.push_str(LINE_BREAK_MARK);
        }
        joined.push_str(&printable(&clip(line, max_bytes.saturating_add(4))).replace('\t', "⇥"));
    }
    clip(&joined, max_bytes).into_owned()
}

/// `data` between `<tag>` and `</tag>`, for a model. Nothing in it can close that tag, or the one
/// that Claude Code puts around a hook's text.
pub fn in_tag(tag: &str, data: &str) -> String {
    let closes_one = |rest: &str| {
        let starts_with = |name: &str| {
            rest.trim_start().get(..name.len()).is_some_and(|it| it.eq_ignore_ascii_case(name))
        };
        starts_with(tag) || starts_with("system-reminder")
    };
    let mut pieces = data.split("</");
    let mut escaped = String::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        escaped.extend([if closes_one(piece) { "<\\/" } else { "</" }, piece]);
    }
    format!("<{tag}>\n{escaped}\n</{tag}>")
}

/// A program's output without its escape sequences and other control characters.
pub fn plain_output(output: &str) -> String {
    printable(&anstream::adapter::strip_str(output).to_string())
}

/// For a reader of HTML or Pango markup.
pub fn escape_markup(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// "1 round", "2 rounds".
pub fn count(number: u32, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The known word that is fewest edits away from `word`, and how many.
pub fn nearest<'a>(
    word: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<(&'a str, usize)> {
    let word = clip(word, 100);
    known
        .into_iter()
        .map(|candidate| (candidate, strsim::osa_distance(&word, candidate)))
        .min_by_key(|&(_, edits)| edits)
}

/// SHA-256, in hex.
pub fn fingerprint(bytes: impl AsRef<[u8]>) -> String {
    let digest = Sha256::digest(bytes);
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The start of the SHA-256 of these pieces. Unlike the standard library's hashes, it can be stored.
pub fn short_hash(pieces: impl IntoIterator<Item = impl AsRef<[u8]>>) -> u64 {
    let digest = pieces.into_iter().fold(Sha256::new(), Digest::chain_update).finalize();
    digest.iter().take(8).fold(0, |hash, &byte| hash << 8 | u64::from(byte))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_programs_output_loses_its_colours_links_and_titles() {
        let output =
            "\x1b]0;title\x07\x1b[1;31mcafé\x1b[0m\n\t\x1b]8;;file:///a\x1b\\a.rs\x1b]8;;\x1b\\";
        assert_eq!(super::plain_output(output), "café\n\ta.rs");
    }
}
