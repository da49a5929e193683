//! The line with which the agent ends a message to claim, or to ask for help.

use super::strip_prefix_any_case;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Marker {
    Done,
    Blocked(String),
}

/// The message without its marker, and the marker.
///
/// It counts only as the whole last line, so that talking about it claims nothing.
pub fn split(message: &str) -> (&str, Option<Marker>) {
    let trimmed = message.trim_end();
    let (before, last_line) = trimmed.rsplit_once('\n').unwrap_or(("", trimmed));
    match parse(last_line) {
        Some(marker) => (before.trim_end(), Some(marker)),
        None => (message, None),
    }
}

fn parse(line: &str) -> Option<Marker> {
    let is_markdown = |c: char| c.is_whitespace() || matches!(c, '*' | '_' | '`' | '.');
    let inside = line.trim_matches(is_markdown).strip_prefix("[[")?.strip_suffix("]]")?.trim();
    if inside.eq_ignore_ascii_case("LOOP_DONE") {
        return Some(Marker::Done);
    }
    let why = strip_prefix_any_case(inside, "LOOP_BLOCKED")?;
    (!why.starts_with(char::is_alphanumeric))
        .then(|| Marker::Blocked(why.trim_start_matches([':', ' ']).into()))
}
