//! Counting tokens: input, output and cache writes, plus a tenth of cache reads.
//!
//! Sums are kept in tenths, so that no rounding adds up.

use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::REACH;
use crate::claude::json::Object;
use crate::sys::clock::Timestamp;
use crate::sys::file;
use crate::sys::tail::Tail;

const IN_TRANSCRIPT: [&str; 4] =
    ["input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
const IN_RESULT: [&str; 4] =
    ["inputTokens", "outputTokens", "cacheCreationInputTokens", "cacheReadInputTokens"];

fn tenths(usage: &Object<'_>, keys: [&str; 4]) -> u64 {
    let weighed = keys.into_iter().zip([10, 10, 10, 1]);
    let parts =
        weighed.filter_map(|(key, weight)| Some(usage.get::<u64>(key)?.saturating_mul(weight)));
    parts.fold(0, u64::saturating_add)
}

/// What one answer has cost, from its `usage`.
pub fn tenths_of(usage: &Object<'_>) -> u64 {
    // The totals add up the `message` iterations. An advisor's tokens are only in its own.
    let is_extra = |part: &Object<'_>| part.text("type").is_some_and(|kind| kind != "message");
    let extra = usage.list("iterations").filter(is_extra);
    let extra = extra.map(|part| tenths(&part, IN_TRANSCRIPT));
    extra.fold(tenths(usage, IN_TRANSCRIPT), u64::saturating_add)
}

/// What a run of `claude -p` has used, from its JSON result.
pub(in crate::claude) fn of_result(result: &Object<'_>) -> u64 {
    let by_model = result.object("modelUsage");
    by_model.objects().map(|usage| tenths(&usage, IN_RESULT)).fold(0, u64::saturating_add) / 10
}

/// What a session has cost in all, as 2.1.358 writes it when it exits.
pub fn dollars(transcript: &Path) -> Option<f64> {
    Tail::open(transcript, REACH).ok()?.find_map(|line| {
        let fields = Object::parse(&line).ok()?;
        (fields.text("type")? == "cost-state").then(|| fields.get("totalCostUSD"))?
    })
}

/// How far one transcript has been counted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    pub path: PathBuf,
    offset: u64,
    /// One answer is written as several lines, each with its usage so far.
    last: Option<Answer>,
    /// A forked subagent's transcript starts with a copy of its parent's last answer.
    #[serde(default)]
    awaits_copy: bool,
    /// The `since` that it has passed. All that follows counts, even if the clock goes back.
    #[serde(default)]
    passed: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Answer {
    id: Option<String>,
    at: Timestamp,
    tenths: u64,
}

impl Answer {
    fn parse(line: &[u8]) -> Option<Self> {
        memmem::find(line, b"\"usage\"")?;
        let fields = Object::parse(line).ok()?;
        (fields.text("type")? == "assistant").then_some(())?;
        let message = fields.object("message");
        let tenths = tenths_of(&message.object("usage"));
        Some(Self { id: message.text("id"), at: fields.get("timestamp")?, tenths })
    }
}

impl Cursor {
    /// Just after the last answer before `since`. Nothing earlier is read.
    pub fn seek(path: &Path, since: Timestamp) -> io::Result<Self> {
        let size = path.metadata()?.len();
        let is_new = |line: &Vec<u8>| Answer::parse(line).is_none_or(|answer| answer.at >= since);
        let new = Tail::before(path, size, u64::MAX)?.take_while(is_new);
        let length: u64 = new.map(|line| line.len() as u64 + 1).sum();
        Ok(Self {
            path: path.into(),
            offset: size.saturating_sub(length),
            last: None,
            awaits_copy: false,
            passed: None,
        })
    }

    /// Goes on in a file that may start with a copy of this one.
    pub fn move_to(&self, path: &Path, since: Timestamp) -> io::Result<Self> {
        let after_last =
            |last: &Answer| last.at.checked_add(jiff::SignedDuration::from_millis(1)).ok();
        let since = self.last.as_ref().and_then(after_last).unwrap_or(since).max(since);
        Ok(Self { last: self.last.clone(), ..Self::seek(path, since)? })
    }

    /// Reads the lines that are new, and gives the tenths of the answers from `since` on.
    pub fn advance(&mut self, since: Timestamp) -> io::Result<u64> {
        let (mut file, size) = file::open_regular(&self.path)?;
        // Claude Code takes back an answer that broke off by rewriting the file.
        if size < self.offset {
            *self = self.move_to(&self.path, since)?;
        }
        file.seek(SeekFrom::Start(self.offset))?;
        let (mut lines, mut line, mut sum) = (BufReader::new(file), Vec::new(), 0u64);
        // A line with no end is still being written.
        while lines.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            self.offset += line.len() as u64;
            match Answer::parse(&line) {
                Some(copy) if std::mem::take(&mut self.awaits_copy) => {
                    self.last = Some(Answer { tenths: u64::MAX, ..copy })
                }
                Some(answer) if answer.at >= since || self.passed == Some(since) => {
                    self.pass(since);
                    sum = sum.saturating_add(self.take_in(answer))
                }
                _ => self.awaits_copy |= line.starts_with(br#"{"type":"fork-context-ref""#),
            }
            line.clear();
        }
        Ok(sum)
    }

    /// Takes all that is not read yet to come after `since`.
    pub fn pass(&mut self, since: Timestamp) {
        self.passed = Some(since);
    }

    fn take_in(&mut self, answer: Answer) -> u64 {
        let same = self.last.take().filter(|last| last.id.is_some() && last.id == answer.id);
        let counted = same.map_or(0, |last| last.tenths);
        let tenths = answer.tenths.max(counted);
        self.last = Some(Answer { tenths, ..answer });
        tenths - counted
    }
}

/// The subagents of the session that has this transcript, each with its own.
pub fn subagent_transcripts(transcript: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let inside = |folder: PathBuf| file::list(&folder);
    let (workflows, direct): (Vec<_>, Vec<_>) =
        inside(transcript.with_extension("").join("subagents"))
            .partition(|path| path.ends_with("workflows"));
    let of_workflows = workflows.into_iter().flat_map(inside).flat_map(inside);
    direct.into_iter().chain(of_workflows).filter_map(|path| {
        let agent = path.file_name()?.to_str()?.strip_prefix("agent-")?.strip_suffix(".jsonl")?;
        Some((agent.into(), path))
    })
}
