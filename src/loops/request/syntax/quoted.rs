//! A value in quotes: double, single, or the curly ones that editors put in their place.

use crate::loops::request::bad_value::BadValue;

/// The value at the start of `text` and what follows it, or `None` if it has no opening quote.
///
/// A backslash escapes a quote or a backslash. Before anything else it is itself, so that
/// a regular expression or a Windows path needs no care.
pub fn read(text: &str) -> Option<Result<(String, &str), BadValue>> {
    let opener = text.chars().next()?;
    // An editor may have curled only one of the pair.
    let (own, alike): (&[char], &[char]) = match opener {
        '"' => (&['"'], &['”', '“']),
        '“' | '”' | '„' => (&['”', '“'], &['"']),
        '\'' => (&['\''], &['’', '‘']),
        '‘' | '’' => (&['’', '‘'], &['\'']),
        _ => return None,
    };
    let inside = &text[opener.len_utf8()..];
    let read = until(inside, own).or_else(|| until(inside, alike));
    Some(read.unwrap_or(Err(BadValue::UnclosedQuote(opener))))
}

fn until<'a>(text: &'a str, closers: &[char]) -> Option<Result<(String, &'a str), BadValue>> {
    let mut value = String::new();
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        let rest = chars.as_str();
        let next = rest.chars().next();
        match next {
            Some(escaped) if c == '\\' && (escaped == '\\' || closers.contains(&escaped)) => {
                value.extend(chars.next());
            }
            _ if !closers.contains(&c) => value.push(c),
            None | Some(']' | ',') => return Some(Ok((value, rest))),
            Some(next) if next.is_whitespace() => return Some(Ok((value, rest))),
            // An apostrophe, as in "don't".
            Some(_) if matches!(c, '\'' | '’') && value.ends_with(char::is_alphanumeric) => {
                value.push(c)
            }
            Some(_) => return Some(Err(BadValue::TextAfterQuote(c))),
        }
    }
    None
}
