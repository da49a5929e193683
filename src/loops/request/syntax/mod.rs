//! What people and the agent type to steer a loop.

mod flags;
mod header;
pub mod marker;
mod option;
mod quoted;
mod slash;

use std::path::Path;

use super::invalid::Invalid;
use super::spec::Extension;
use crate::config::Settings;
use crate::loops::Spec;
use crate::text::tokens;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    Start(Box<Spec>),
    Status,
    Report,
    Help,
    Done,
    Cancel,
    Resume(Resumption),
    Trust,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resumption {
    /// `None` for the session's own loop.
    pub name: Option<String>,
    pub extension: Extension,
}

impl Resumption {
    const PLAIN: Self = Self {
        name: None,
        extension: Extension {
            has_message: false,
            is_by_worker: false,
            continuations: None,
            seconds: None,
            tokens: None,
            reserve: None,
            away: false,
        },
    };

    fn request(name: Option<String>, settings: &Spec) -> Result<Request, Invalid> {
        Ok(Request::Resume(Self { name, extension: settings.as_extension()? }))
    }
}

/// A request as it was read, before the config and the files are looked at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parsed {
    pub request: Request,
    bare_words: BareWords,
}

/// Which values had no quotes, and are believed only if they name something that exists.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct BareWords {
    check: bool,
    plan: bool,
}

impl From<Request> for Parsed {
    fn from(request: Request) -> Self {
        Self { request, bare_words: BareWords::default() }
    }
}

impl Parsed {
    /// `folder` is where a check would run.
    pub fn validated(self, settings: &Settings, folder: &Path) -> Result<Request, Invalid> {
        if let Request::Start(spec) = &self.request {
            spec.validate(settings)?;
            if let Some(word) = spec.check.as_deref().filter(|_| self.bare_words.check) {
                option::refuse_unless_program(word, folder)?;
            }
            if let Some(word) = spec.plan.as_deref().filter(|_| self.bare_words.plan) {
                option::refuse_unless_file(word, folder)?;
            }
        }
        Ok(self.request)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    Slash,
    Header,
}

const VERBS: [(&str, Request); 8] = [
    ("report", Request::Report),
    ("help", Request::Help),
    ("status", Request::Status),
    ("done", Request::Done),
    ("cancel", Request::Cancel),
    ("stop", Request::Cancel),
    ("resume", Request::Resume(Resumption::PLAIN)),
    ("trust", Request::Trust),
];

/// `None` for an ordinary prompt. An error says what is invalid or ambiguous.
pub fn parse(prompt: &str) -> Option<(Spelling, Result<Parsed, Invalid>)> {
    let prompt = prompt
        .trim_start_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'));
    let slash = || Some((Spelling::Slash, slash::parse(prompt)?));
    let header = || Some((Spelling::Header, header::parse(prompt)?.map(Parsed::from)));
    slash().or_else(header)
}

/// A flag in a task that its author may take for a setting: one of ours, as after a header, or
/// another tool's limit, such as `--timeout 2h`.
pub fn flag_in_task(task: &str) -> Option<&str> {
    let has_amount = |after: &str| tokens::looks_like_amount(after.trim_start_matches([' ', '=']));
    flags::find_all(task)
        .find(|flag| option::named(flag).is_some() || has_amount(flag.after))
        .map(|flag| flag.name)
}

/// A prompt that says nothing but "go on", however politely.
pub fn says_go_on(prompt: &str) -> bool {
    const PADDING: [&str; 12] = [
        "ok", "okay", "yes", "please", "pls", "now", "just", "thanks", "thank", "you", "the",
        "loop",
    ];
    const PHRASES: [&str; 8] = [
        "continue",
        "continue working",
        "resume",
        "proceed",
        "go on",
        "carry on",
        "keep going",
        "keep working",
    ];
    if prompt.len() > 80 || prompt.contains('?') {
        return false;
    }
    let lower = prompt.to_lowercase();
    let words = lower.split(|c: char| !c.is_alphanumeric());
    let words: Vec<&str> =
        words.filter(|word| !word.is_empty() && !PADDING.contains(word)).collect();
    PHRASES.contains(&words.join(" ").as_str())
}

fn verb(word: &str) -> Option<Request> {
    let known = VERBS.into_iter().find(|(verb, _)| word.eq_ignore_ascii_case(verb));
    known.map(|(_, request)| request)
}

fn first_word(text: &str) -> &str {
    text.split(char::is_whitespace).next().unwrap_or_default()
}

fn is_space_in_line(c: char) -> bool {
    c.is_whitespace() && c != '\n'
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
