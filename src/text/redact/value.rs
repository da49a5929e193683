//! A value, in quotes or without them: where it ends, and how much it looks like a secret.

use std::ops::Range;

use super::{is_in, look, place_of};

/// How much of a value is judged. Only a secret is read to its end, and it is then skipped, which
/// keeps `token=token=token=…` linear.
const JUDGED_BYTES: usize = 200;

/// From the least like a secret to the most.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Look {
    /// A variable, a stand-in, a path or code.
    Reference,
    Words,
    /// Letters with digits or signs, as people make passwords.
    Mixed,
    /// At least 16 characters that a machine made up.
    Random,
}

pub struct Value<'a> {
    /// Without its quotes.
    pub text: &'a str,
    pub quote: Option<char>,
}

/// The places in `text` of the values that start these `tails` of it.
pub fn places(text: &str, tails: &[&str]) -> Vec<Range<usize>> {
    let mut starts: Vec<usize> = tails.iter().map(|tail| place_of(tail, text).start).collect();
    starts.sort_unstable();
    let mut places: Vec<Range<usize>> = Vec::new();
    for start in starts {
        if places.last().is_none_or(|last| last.end <= start) {
            places.push(place_of(Value::whole(&text[start..]).text, text));
        }
    }
    places
}

impl<'a> Value<'a> {
    /// Enough of the value that starts `text` to judge it.
    pub fn starting(text: &'a str) -> Self {
        Self::whole(&text[..text.floor_char_boundary(JUDGED_BYTES)])
    }

    fn whole(text: &'a str) -> Self {
        // As in `b"…"`, and in the `\"…\"` of JSON within JSON.
        let unprefixed = text.strip_prefix(['b', 'r', 'u', 'N', '@']).unwrap_or(text);
        let unescaped = unprefixed.trim_start_matches('\\');
        let quote = unescaped.chars().next().filter(|c| "\"'`“‘".contains(*c));
        let backslashes = unprefixed.len() - unescaped.len();
        let inside = |quote: char| quoted(&unescaped[quote.len_utf8()..], quote, backslashes);
        Self { text: quote.map_or_else(|| bare(text), inside), quote }
    }

    /// In a shell, `Tiger(2024)` is no call. Python has `SECRET_KEY=os.urandom(24)` too, though.
    pub fn look(&self, is_in_shell: bool) -> Look {
        let text = self.text;
        let is_qualified = text.starts_with(char::is_lowercase) && text.contains(['.', '_']);
        let is_no_value = match self.quote {
            // That quote closed a string, as in `input("Password: ") or "…"`.
            Some(_) => text.starts_with([' ', ')', ',', ';']),
            None if text.starts_with('-') => !look::is_random(text),
            None => look::is_code(text) && (!is_in_shell || is_qualified || !look::is_mixed(text)),
        };
        let is_random = look::is_random(text) && look::longest_run(text) >= 8;
        if text.len() < 4 || is_no_value || self.stands_in(text) || look::is_location(text) {
            Look::Reference
        } else if is_random && text.len() >= 16 {
            Look::Random
        } else if is_random || (text.len() >= 6 && look::is_mixed(text) && !text.contains(' ')) {
            Look::Mixed
        } else {
            Look::Words
        }
    }

    /// Whether it is `user:password`, with the password written out.
    pub fn is_login(&self) -> bool {
        self.text.split_once([':', '%']).is_some_and(|(_, password)| {
            let is_name = password.is_empty() || is_in("password pass secret token", password);
            !is_name && !self.stands_in(password)
        })
    }

    fn stands_in(&self, part: &str) -> bool {
        // Single quotes expand nothing, unless they are within double ones, as in `"… '$db_pass'"`.
        let is_unexpanded = self.quote == Some('\'')
            && part.contains(char::is_lowercase)
            && look::is_mixed(part.trim_start_matches('$'));
        look::is_stand_in(part) || (look::is_expansion(part) && !is_unexpanded)
    }
}

/// The closing quote has as many `backslashes` before it as the opening one had.
fn quoted(inside: &str, opening: char, backslashes: usize) -> &str {
    let closing = match opening {
        '“' => '”',
        '‘' => '’',
        same => same,
    };
    let mut seen = 0;
    for (at, c) in inside.char_indices() {
        if c == '\n' || (c == closing && seen <= backslashes) {
            return &inside[..at - seen];
        }
        seen = if c == '\\' { seen + 1 } else { 0 };
    }
    inside
}

fn bare(text: &str) -> &str {
    let ends_it = |&(at, c): &(usize, char)| {
        let next = &text[at + c.len_utf8()..];
        match c {
            // The next field of a query or a connection string.
            '&' | ';' | ',' => {
                let rest =
                    next.trim_start_matches(|c: char| c.is_ascii_alphabetic() || "_- ".contains(c));
                rest.starts_with('=')
                    && next[..next.len() - rest.len()].ends_with(char::is_alphabetic)
            }
            '\\' => next.starts_with(['n', 'r', '"', '\\']),
            ']' => next.starts_with("]>"),
            '<' => next.starts_with('/'),
            // Chinese and Japanese put no blank after a value.
            _ => c.is_whitespace() || c.is_control() || "\"'`".contains(c) || c >= '\u{2000}',
        }
    };
    let end = text.char_indices().find(ends_it).map_or(text.len(), |(at, _)| at);
    let value = text[..end].trim_end_matches(['.', ',', ';', ':']);
    // A bracket that the value did not open closes what it stands in.
    if value.contains(['(', '[', '{']) { value } else { value.trim_end_matches([')', ']', '}']) }
}
