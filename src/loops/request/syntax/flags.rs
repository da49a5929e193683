//! Finds the `--flags` in prose, passing over all that is in quotes or backticks.

use super::is_word_char;

/// macOS and word processors turn two hyphens into a dash.
const DASHES: [&str; 3] = ["--", "—", "–"];
const QUOTES: [[char; 2]; 5] = [['`', '`'], ['"', '"'], ['\'', '\''], ['“', '”'], ['‘', '’']];
const FENCE: &str = "```";
const MAX_NAME_BYTES: usize = 40;

/// A flag of any program, and the text around it.
#[derive(Clone, Copy)]
pub struct Flag<'a> {
    pub before: &'a str,
    /// Without its dashes.
    pub name: &'a str,
    pub after: &'a str,
}

impl<'a> Flag<'a> {
    /// The flag that starts at byte `at` of `text`.
    pub fn at(text: &'a str, at: usize) -> Option<Self> {
        let (before, rest) = text.split_at(at);
        let named = DASHES.iter().find_map(|dashes| rest.strip_prefix(dashes))?;
        let (name, after) = named.split_at(named.find(|c| !is_word_char(c)).unwrap_or(named.len()));
        (name.starts_with(char::is_alphabetic) && name.len() <= MAX_NAME_BYTES).then_some(Self {
            before,
            name,
            after,
        })
    }
}

pub fn find_all(text: &str) -> impl Iterator<Item = Flag<'_>> {
    let mut quoted_until = 0;
    text.char_indices().filter_map(move |(at, _)| {
        // As in "don't", or "well—check it".
        let is_within_word = text[..at].ends_with(is_word_char);
        if at < quoted_until || is_within_word {
            return None;
        }
        quoted_until = at + quotation_length(&text[at..]).unwrap_or(0);
        Flag::at(text, at)
    })
}

/// The length of the quotation that `text` starts with.
///
/// Both marks must touch what they enclose. Otherwise a stray one would pair with the quote
/// that opens an option's value, and hide that option.
fn quotation_length(text: &str) -> Option<usize> {
    if let Some(code) = text.strip_prefix(FENCE) {
        return Some(code.find(FENCE)? + 2 * FENCE.len());
    }
    let pair = QUOTES.into_iter().find(|[open, _]| text.starts_with(*open))?;
    let inside =
        text.strip_prefix(pair[0]).filter(|rest| !rest.starts_with(char::is_whitespace))?;
    let mut marks = inside.match_indices(pair).map(|(at, mark)| {
        let (before, after) = (&inside[..at], &inside[at + mark.len()..]);
        (before, mark, after)
    });
    let (before, _, after) = marks.find(|(before, mark, after)| {
        let is_in_word =
            before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        !(is_in_word && matches!(*mark, "'" | "’"))
    })?;
    let opens_another = before.ends_with(|c: char| c.is_whitespace() || c == '=');
    (!opens_another).then_some(text.len() - after.len())
}
