//! What people and the agent type to steer a loop.

mod header;
pub mod marker;
mod option;
mod quoted;
mod slash;

use super::Spec;
use crate::config::Settings;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    Start(Box<Spec>),
    Status,
    Done,
    Cancel,
    Resume,
    Trust,
}

impl Request {
    pub fn validated(self, settings: &Settings) -> Result<Self, String> {
        if let Self::Start(spec) = &self {
            spec.validate(settings)?;
        }
        Ok(self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    Slash,
    Header,
}

const VERBS: [(&str, Request); 6] = [
    ("status", Request::Status),
    ("done", Request::Done),
    ("cancel", Request::Cancel),
    ("stop", Request::Cancel),
    ("resume", Request::Resume),
    ("trust", Request::Trust),
];

/// `None` for an ordinary prompt. An error says what is invalid or ambiguous.
pub fn parse(prompt: &str) -> Option<(Spelling, Result<Request, String>)> {
    let prompt = prompt
        .trim_start_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'));
    let slash = || Some((Spelling::Slash, slash::parse(prompt)?));
    let header = || Some((Spelling::Header, header::parse(prompt)?));
    slash().or_else(header)
}

/// A prompt that says nothing but "go on".
pub fn is_bare_continue(prompt: &str) -> bool {
    let word = prompt.trim().trim_end_matches(['.', '!']);
    word.eq_ignore_ascii_case("continue")
}

fn verb(word: &str) -> Option<Request> {
    let known = VERBS.into_iter().find(|(verb, _)| word.eq_ignore_ascii_case(verb));
    known.map(|(_, request)| request)
}

fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-')
}

fn strip_prefix_any_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// A task without the blank space around it. Its first line keeps its indent.
fn trim_task(task: &str) -> &str {
    let blank = task.len() - task.trim_start().len();
    let start = task[..blank].rfind('\n').map_or(blank, |newline| newline + 1);
    task[start..].trim_end()
}
