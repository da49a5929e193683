//! The markers with which the agent claims that it is done, or asks for help.

mod context;

use std::borrow::Cow;
use std::ops::Range;

use self::context::Context;
use super::strip_prefix_any_case;

const DONE: &str = "LOOP_DONE";
const BLOCKED: &str = "LOOP_BLOCKED";
/// Keeps the cost of a line in step with its length.
const MAX_MARKERS_IN_LINE: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Marker {
    Done,
    Blocked(String),
}

/// The message without the markers that count, and the one that decides.
///
/// A marker counts where it stands as a sentence of its own, so that talking about one
/// claims nothing. A request for help outweighs a claim.
pub fn split(message: &str) -> (Cow<'_, str>, Option<Marker>) {
    let found = if message.contains("[[") { counted(message) } else { Vec::new() };
    let markers = || found.iter().map(|(_, marker)| marker);
    let Some(marker) = markers().rfind(|marker| **marker != Marker::Done).or(markers().next())
    else {
        return (message.into(), None);
    };
    let (mut text, mut kept_from) = (String::new(), 0);
    for (span, _) in &found {
        text.push_str(&message[kept_from..span.start.max(kept_from)]);
        kept_from = span.end;
    }
    text.push_str(&message[kept_from..]);
    (text.trim_start_matches(['\r', '\n']).trim_end().to_owned().into(), Some(marker.clone()))
}

/// Whether a marker's name occurs, and yet none counts.
pub fn is_only_mentioned(message: &str) -> bool {
    let upper = message.to_ascii_uppercase();
    (upper.contains(DONE) || upper.contains(BLOCKED)) && split(message).1.is_none()
}

/// The markers that count, each with the bytes that go when it is taken out.
fn counted(message: &str) -> Vec<(Range<usize>, Marker)> {
    let mut found = Vec::new();
    let mut fence = None;
    let mut end = 0;
    for line in message.split_inclusive('\n') {
        let start = end;
        end += line.len();
        let is_code = follow_fence(&mut fence, line);
        if is_code || line.trim_start().starts_with('>') || !line.contains("[[") {
            continue;
        }
        let (above, below) = (&message[..start], &message[end..]);
        if let Some(marker) = whole_line(line) {
            if (Context { above, line, below }).lets_line_count(&marker) {
                found.push((start..end, marker));
            }
            continue;
        }
        for (span, marker) in within(line) {
            if (Context { above, line, below }).lets_part_count(&span, &marker) {
                let after = line[span.end..].trim_start_matches([' ', '.']);
                found.push((start + span.start..end - after.len(), marker));
            }
        }
    }
    found
}

/// Whether `line` belongs to a fenced block. `fence` is what opened the block, while it is open.
fn follow_fence<'a>(fence: &mut Option<&'a str>, line: &'a str) -> bool {
    let line = line.trim();
    if let Some(opener) = *fence {
        let closes = line.starts_with(opener) && line.chars().all(|c| opener.starts_with(c));
        fence.take_if(|_| closes);
        return true;
    }
    let line = line.trim_start_matches(|c: char| c.is_ascii_digit() || "-*+.) ".contains(c));
    *fence = ['`', '~'].into_iter().find_map(|mark| {
        let language = line.trim_start_matches(mark);
        let opener = &line[..line.len() - language.len()];
        (opener.len() >= 3 && !language.contains('`')).then_some(opener)
    });
    fence.is_some()
}

fn whole_line(line: &str) -> Option<Marker> {
    let is_markdown = |c: char| c.is_whitespace() || matches!(c, '*' | '_' | '`' | '.');
    parse(line.trim_matches(is_markdown).strip_prefix("[[")?.strip_suffix("]]")?)
}

/// The markers in `line`, each with the emphasis around it.
fn within(line: &str) -> impl Iterator<Item = (Range<usize>, Marker)> {
    let is_marker = |(start, _): &(usize, &str)| {
        strip_prefix_any_case(line[start + 2..].trim_start(), "LOOP_").is_some()
    };
    line.match_indices("[[").filter(is_marker).take(MAX_MARKERS_IN_LINE).filter_map(|(start, _)| {
        let (inside, after) = line[start + 2..].split_once("]]")?;
        let start = line[..start].trim_end_matches(['*', '_']).len();
        let end = line.len() - after.trim_start_matches(['*', '_']).len();
        Some((start..end, parse(inside)?))
    })
}

fn parse(inside: &str) -> Option<Marker> {
    let inside = inside.trim();
    if inside.eq_ignore_ascii_case(DONE) {
        return Some(Marker::Done);
    }
    let why = strip_prefix_any_case(inside, BLOCKED)?;
    (!why.starts_with(char::is_alphanumeric))
        .then(|| Marker::Blocked(why.trim_start_matches([':', ' ']).into()))
}
