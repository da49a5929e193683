//! The markers with which the agent says that it is done, or asks for help.
//!
//! Only a marker's place is read, and never the words around it, so this holds in any language.

use std::borrow::Cow;
use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use super::{is_space_in_line, strip_prefix_any_case};

/// Of several in one message, the greatest decides.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Marker {
    /// Either marker, in a code block or in backticks.
    InCode,
    /// `[[LOOP_DONE]]` outside code, but not as the last line.
    DoneElsewhere,
    /// `[[LOOP_DONE]]` as the last line.
    Done,
    /// `[[LOOP_BLOCKED why]]` anywhere outside code.
    Blocked(String),
}

/// The message without the markers that start or end a line, and the marker that decides.
pub fn split(message: &str) -> (Cow<'_, str>, Option<Marker>) {
    let found = find_all(message);
    let (mut text, mut kept_from) = (String::new(), 0);
    for (span, _) in found.iter().filter(|(_, marker)| *marker != Marker::InCode) {
        let before = message[kept_from..span.start.max(kept_from)].trim_end_matches(is_emphasis);
        let after = message[span.end..].trim_start_matches(is_decoration);
        let starts_line = before.is_empty() || before.ends_with('\n');
        if starts_line || after.is_empty() || after.starts_with('\n') {
            text.push_str(before);
            let after = after.strip_prefix('\n').filter(|_| starts_line).unwrap_or(after);
            kept_from = message.len() - after.len();
        }
    }
    let text = match kept_from {
        0 => message.into(),
        _ => {
            text.push_str(&message[kept_from..]);
            text.trim_start_matches(['\r', '\n']).trim_end().to_owned().into()
        }
    };
    // Of two calls for help, the later one has the question as it stands.
    let decides = found.into_iter().map(|(_, marker)| marker).reduce(|best, next| match next {
        Marker::Blocked(_) => next,
        _ => best.max(next),
    });
    (text, decides)
}

fn find_all(message: &str) -> Vec<(Range<usize>, Marker)> {
    if !message.contains("[[") {
        return Vec::new();
    }
    let last_line = last_line(message);
    let code = code_ranges(message, &last_line);
    let mut found: Vec<(Range<usize>, Marker)> = Vec::new();
    for (start, _) in message.match_indices('[') {
        let is_in_earlier = found.last().is_some_and(|(span, _)| start < span.end);
        let Some(name) = message[start..].strip_prefix("[[").filter(|_| !is_in_earlier) else {
            continue;
        };
        let after_done = strip_prefix_any_case(name.trim_start(), "LOOP_DONE")
            .and_then(|rest| rest.trim_start().strip_prefix("]]"));
        let after_blocked = strip_prefix_any_case(name.trim_start(), "LOOP_BLOCKED")
            .filter(|rest| !rest.starts_with(char::is_alphanumeric));
        let is_in_code = code
            .get(code.partition_point(|range| range.end <= start))
            .is_some_and(|range| range.start <= start);
        let span_to = |rest: &str| start..message.len() - rest.len();
        found.push(match (after_done, after_blocked) {
            (None, None) => continue,
            (Some(rest), _) | (_, Some(rest)) if is_in_code => (span_to(rest), Marker::InCode),
            (Some(rest), _) if span_to(rest) == last_line => (span_to(rest), Marker::Done),
            (Some(rest), _) => (span_to(rest), Marker::DoneElsewhere),
            (_, Some(rest)) => {
                let (why, rest) = split_question(rest);
                (span_to(rest), Marker::Blocked(why.trim_start_matches([':', ' ']).trim().into()))
            }
        });
    }
    found
}

/// The text up to the `]]` that closes a call for help, and what follows. A question may hold
/// brackets of its own, and one that is never closed is still asked.
fn split_question(text: &str) -> (&str, &str) {
    let mut depth = 0usize;
    for (at, bracket) in text.match_indices(['[', ']']) {
        match bracket {
            "[" => depth += 1,
            _ if depth == 0 && text[at..].starts_with("]]") => {
                return (&text[..at], &text[at + 2..]);
            }
            _ => depth = depth.saturating_sub(1),
        }
    }
    (text.trim_end().trim_end_matches(']'), "")
}

/// The last line that is not blank, without its decoration.
fn last_line(message: &str) -> Range<usize> {
    let message = message.trim_end();
    let line = message.rsplit('\n').next().unwrap_or_default().trim_start_matches(is_decoration);
    let start = message.len() - line.len();
    start..start + line.trim_end_matches(is_decoration).len()
}

/// In order. Backticks around the whole of the last line are only decoration.
fn code_ranges(message: &str, last_line: &Range<usize>) -> Vec<Range<usize>> {
    let is_last_line = |span: &Range<usize>| {
        span.end >= last_line.end
            && message[span.clone()].trim_matches(is_decoration) == &message[last_line.clone()]
    };
    let code = Parser::new(message).into_offset_iter().filter(|(event, span)| match event {
        Event::Start(Tag::CodeBlock(_)) => true,
        Event::Code(_) => !is_last_line(span),
        _ => false,
    });
    code.map(|(_, span)| span).collect()
}

fn is_emphasis(c: char) -> bool {
    matches!(c, '*' | '_' | '`')
}

/// What models put around a marker on its line.
fn is_decoration(c: char) -> bool {
    is_emphasis(c) || c == '.' || is_space_in_line(c)
}
