//! The end of a session's transcript.
//!
//! It lags behind the session, grows by itself, and may be missing, half written
//! or huge. Whatever is read from it is a hint.

pub mod api_error;
pub mod conversation;
pub mod history;
pub mod prompt_queue;
pub mod rewind;
pub mod spending;

use std::path::Path;
use std::time::Duration;

use memchr::memmem;
use serde::de::IgnoredAny;

use self::api_error::ApiError;
use super::json::Object;
use crate::sys::clock::{self, Timestamp};
use crate::sys::tail::Tail;
use crate::sys::wait;

pub const LONG_CACHE: Duration = Duration::from_secs(3600);
const SHORT_CACHE: Duration = Duration::from_secs(300);
/// A line is written within this time, as a rule within 100 ms.
pub const LAG: Duration = Duration::from_millis(800);
/// How far to read from either end. A single line can be hundreds of KiB.
const REACH: u64 = 4 << 20;
/// How many answers to search for one that wrote to the cache.
const ANSWERS_SEARCHED: usize = 20;
/// An answer further than this from the line before it was not asked for by that line.
const LONGEST_ANSWER: Duration = Duration::from_secs(600);

/// What the main agent's last request says about the session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usage {
    pub context_tokens: u64,
    /// More than that if the answer took several requests.
    pub input_tokens: u64,
    /// The start of the request, from which the cache's lifetime counts.
    pub requested_at: Option<Timestamp>,
    pub cache_lifetime: Option<Duration>,
}

impl Usage {
    /// `None` if there is no answer yet, or none since the last compaction.
    pub fn read(path: &Path) -> Option<Self> {
        Self::from_lines(Tail::open(path, REACH).ok()?)
    }

    /// `lines` are the transcript's, last first.
    pub fn from_lines(lines: impl Iterator<Item = Vec<u8>>) -> Option<Self> {
        let mut lines = since_compaction(lines);
        let last = lines.find_map(Line::into_answer)?;
        let mut asked_at = None;
        let mut cache_lifetime = last.cache_lifetime;
        let mut answers = 0;
        while (asked_at.is_none() || cache_lifetime.is_none()) && answers < ANSWERS_SEARCHED {
            match lines.next() {
                Some(Line::Input(at)) => asked_at = asked_at.or(Some(at)),
                Some(Line::Answer(answer)) => {
                    cache_lifetime = cache_lifetime.or(answer.cache_lifetime);
                    answers += 1;
                }
                Some(_) => {}
                None => break,
            }
        }
        let requested_at = last.at.map(|answered| {
            let plausible =
                |&at: &_| at < answered && clock::between(at, answered) < LONGEST_ANSWER;
            asked_at.filter(plausible).unwrap_or(answered)
        });
        let Answer { context_tokens, input_tokens, .. } = last;
        Some(Self { context_tokens, input_tokens, requested_at, cache_lifetime })
    }

    pub fn cache_expires_at(&self) -> Option<Timestamp> {
        Some(clock::after(self.requested_at?, self.cache_lifetime?))
    }

    pub fn percent_of(&self, window: u64) -> u8 {
        let percent = self.context_tokens.saturating_mul(100) / window.max(1);
        percent.min(100) as u8
    }
}

fn since_compaction(lines: impl Iterator<Item = Vec<u8>>) -> impl Iterator<Item = Line> {
    lines.filter_map(|line| Line::parse(&line)).take_while(|line| !matches!(line, Line::Compaction))
}

/// As in [`Usage`], reading no further back than the last answer.
pub fn context_size(path: &Path) -> Option<u64> {
    let last = since_compaction(Tail::open(path, REACH).ok()?).find_map(Line::into_answer)?;
    Some(last.context_tokens)
}

/// False if there is no use in waiting for it.
pub fn may_be_written(path: &Path) -> bool {
    path.parent().is_some_and(Path::exists)
}

/// The error that the last request ended in, if it did.
pub fn final_error(path: &Path) -> Option<ApiError> {
    let mut lines = Tail::open(path, REACH).ok()?;
    lines.find_map(|line| match Line::parse(&line)? {
        Line::Error(error) => Some(Some(error)),
        Line::Answer(_) => Some(None),
        _ => None,
    })?
}

/// The error that an event names by its `code`, in a round that began at `since`. It may wait a
/// moment for the line to be written.
pub fn error_behind(code: &str, path: Option<&Path>, since: Timestamp) -> ApiError {
    let written = |path| final_error(path).filter(|error| error.at >= Some(since));
    let path = path.filter(|path| may_be_written(path));
    let written = path.and_then(|path| wait::briefly_for(LAG, || written(path)));
    written.unwrap_or_else(|| ApiError::of_code(code))
}

/// Whether the last answer that is written ended a round, and not before `since`.
pub fn has_final_answer(path: &Path, since: Timestamp) -> bool {
    let last = Tail::open(path, REACH).into_iter().flatten().find_map(|line| {
        let fields = Object::parse(&line).ok()?;
        (fields.text("type")? == "assistant").then_some(())?;
        let calls_tool =
            fields.object("message").text("stop_reason").as_deref() == Some("tool_use");
        Some(!calls_tool && fields.get("timestamp") >= Some(since))
    });
    last == Some(true)
}

/// The id of the model's answer that holds this tool call.
pub fn answer_with_call(path: &Path, call_id: &str) -> Option<String> {
    let mut lines = Tail::open(path, REACH)
        .ok()?
        .filter(|line| memmem::find(line, call_id.as_bytes()).is_some());
    lines.find_map(|line| {
        let fields = Object::parse(&line).ok()?;
        (fields.text("type")? == "assistant").then(|| fields.object("message").text("id"))?
    })
}

/// Whether the last turn ran its Stop hooks, and they let it end. An Esc runs none.
pub fn ends_with_stop(path: &Path) -> bool {
    was_sent_back(path, &["user", "assistant"]) == Some(false)
}

/// Whether the last Stop sent the agent back, and no tool result or prompt has come since.
pub fn ends_with_continuation(path: &Path) -> bool {
    was_sent_back(path, &["user"]) == Some(true)
}

/// At the last Stop. `None` if a line of one of these types has followed it.
fn was_sent_back(path: &Path, unless_followed_by: &[&str]) -> Option<bool> {
    Tail::open(path, REACH).ok()?.find_map(|line| {
        let fields = Object::parse(&line).ok()?;
        match (fields.text("type")?.as_str(), fields.text("subtype").as_deref()) {
            ("system", Some("stop_hook_summary")) => {
                let context = fields.get::<Vec<IgnoredAny>>("hookAdditionalContext");
                Some(context.map(|context| !context.is_empty()))
            }
            (kind, _) => unless_followed_by.contains(&kind).then_some(None),
        }
    })?
}

/// The size of the context that a request was made with.
fn context_tokens(usage: &Object<'_>) -> u64 {
    // The totals then add up several requests.
    let iterations: Vec<Object<'_>> = usage.get("iterations").unwrap_or_default();
    let is_request = |step: &&Object<'_>| step.text("type").as_deref() == Some("message");
    input_tokens(iterations.iter().rfind(is_request).unwrap_or(usage))
}

pub(super) fn input_tokens(usage: &Object<'_>) -> u64 {
    ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"]
        .iter()
        .filter_map(|key| usage.get::<u64>(key))
        .fold(0, u64::saturating_add)
}

enum Line {
    Answer(Answer),
    /// Something that goes into the next request.
    Input(Timestamp),
    Error(ApiError),
    Compaction,
}

struct Answer {
    at: Option<Timestamp>,
    context_tokens: u64,
    input_tokens: u64,
    cache_lifetime: Option<Duration>,
}

impl Line {
    fn parse(line: &[u8]) -> Option<Self> {
        // Most of the bytes are in bookkeeping lines, which have none of these.
        let may_matter = [&b"\"timestamp\""[..], b"\"usage\"", b"compact_boundary"];
        may_matter.iter().find_map(|word| memmem::find(line, word))?;
        let fields = Object::parse(line).ok()?;
        if fields.get("isSidechain") == Some(true) {
            return None;
        }
        match fields.text("type")?.as_str() {
            "assistant" => Self::answer(&fields),
            "user" | "attachment" => fields.get("timestamp").map(Self::Input),
            "system" if fields.text("subtype")? == "compact_boundary" => Some(Self::Compaction),
            _ => None,
        }
    }

    fn answer(fields: &Object<'_>) -> Option<Self> {
        if fields.get("isApiErrorMessage") == Some(true) {
            return Some(Self::Error(ApiError::of_line(fields)));
        }
        let usage = fields.object("message").object("usage");
        let context_tokens = context_tokens(&usage);
        let written = usage.object("cache_creation");
        let cache_lifetime =
            [("ephemeral_1h_input_tokens", LONG_CACHE), ("ephemeral_5m_input_tokens", SHORT_CACHE)]
                .into_iter()
                .find_map(|(key, lifetime)| (written.get::<u64>(key)? > 0).then_some(lifetime));
        // Lines that Claude Code makes up itself have no usage.
        (context_tokens > 0).then(|| {
            Self::Answer(Answer {
                at: fields.get("timestamp"),
                context_tokens,
                input_tokens: input_tokens(&usage),
                cache_lifetime,
            })
        })
    }

    fn into_answer(self) -> Option<Answer> {
        match self {
            Self::Answer(answer) => Some(answer),
            _ => None,
        }
    }
}
