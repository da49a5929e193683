//! Where a value ends, in quotes or without them.

use std::ops::Range;

/// A value's place, without its quotes.
pub struct Value {
    pub place: Range<usize>,
    pub is_quoted: bool,
}

/// The value that starts at `start`. It may be empty.
pub fn read(text: &str, start: usize) -> Value {
    let rest = &text[start..];
    // As in `b"…"`, and in the `\"…\"` of JSON within JSON.
    let unprefixed = rest.strip_prefix(['b', 'r', 'u', 'N', '@']).unwrap_or(rest);
    let unescaped = unprefixed.trim_start_matches('\\');
    let Some(quote) = unescaped.chars().next().filter(|c| "\"'`“‘".contains(*c)) else {
        return Value { place: start..start + bare_length(rest), is_quoted: false };
    };
    let inside = &unescaped[quote.len_utf8()..];
    let start = text.len() - inside.len();
    let length = quoted_length(inside, quote, unprefixed.len() - unescaped.len());
    Value { place: start..start + length, is_quoted: true }
}

/// The closing quote has as many `backslashes` before it as the opening one had.
fn quoted_length(inside: &str, opening: char, backslashes: usize) -> usize {
    let closing = match opening {
        '“' => '”',
        '‘' => '’',
        same => same,
    };
    let mut seen = 0;
    for (at, c) in inside.char_indices() {
        if c == '\n' || (c == closing && seen <= backslashes) {
            return at - seen;
        }
        seen = if c == '\\' { seen + 1 } else { 0 };
    }
    inside.len()
}

fn bare_length(text: &str) -> usize {
    let ends_it = |&(at, c): &(usize, char)| {
        let next = &text[at + c.len_utf8()..];
        match c {
            '&' | ';' | ',' => starts_another_field(next),
            '\\' => next.starts_with(['n', 'r', '"', '\\']),
            '<' => next.starts_with('/'),
            // Chinese and Japanese put no blank after a value.
            _ => c.is_whitespace() || c.is_control() || "\"'`".contains(c) || c >= '\u{2000}',
        }
    };
    let end = text.char_indices().find(ends_it).map_or(text.len(), |(at, _)| at);
    let value = text[..end].trim_end_matches(['.', ',', ';', ':']);
    // A bracket that the value did not open closes what it stands in.
    if value.contains(['(', '[', '{']) { value } else { value.trim_end_matches([')', ']', '}']) }
        .len()
}

/// As in a query or a connection string.
fn starts_another_field(text: &str) -> bool {
    let name = text
        .bytes()
        .take(32)
        .take_while(|byte| byte.is_ascii_alphabetic() || b"_- ".contains(byte));
    let length = name.count();
    length > 0 && text[length..].starts_with('=')
}
