//! The log: journald, else a capped file. It never holds prompt text.
//!
//! Errors also go to a file of their own, which `doctor` and `/metrics` read.

mod journal;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::clock::{self, Timestamp};
use super::{file, paths};
use crate::text;
use crate::text::redact::Redacted;

/// One older file of this size is kept beside each log.
const MAX_FILE_BYTES: u64 = 512 << 10;

/// The values are syslog's priorities.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Error = 3,
    Warn = 4,
    Info = 6,
    Debug = 7,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LogLine {
    pub at: Timestamp,
    pub level: Level,
    pub message: Redacted,
    pub session: Option<String>,
    pub event: Option<String>,
    pub decision: Option<String>,
    pub reason: Option<String>,
}

static SUBJECT: OnceLock<(String, String)> = OnceLock::new();

/// Names the session and the event that all later lines are about.
pub fn about(session: &str, event: &str) {
    let _ = SUBJECT.set((session.into(), event.into()));
}

pub fn error(message: &str) {
    write(Level::Error, message, None, None);
}

pub fn warn(message: &str) {
    write(Level::Warn, message, None, None);
}

pub fn debug(message: &str) {
    write(Level::Debug, message, None, None);
}

/// What a feature decided, and why. Both are fixed words, never users' text.
pub fn decision(feature: &str, decision: &str, reason: Option<&str>) {
    let why = reason.map(|reason| format!(" ({reason})"));
    let message = format!("{feature}: {decision}{}", why.unwrap_or_default());
    write(Level::Info, &message, Some(decision), reason);
}

fn is_enabled(level: Level) -> bool {
    let wanted = super::var("CLAUDE_HOOKS_LOG").map(|name| name.to_ascii_lowercase());
    match wanted.as_deref() {
        Some("off") => false,
        Some("error") => level <= Level::Error,
        Some("warn" | "warning") => level <= Level::Warn,
        Some("debug" | "trace") => true,
        None if super::flag("AGENT_COMM_HOOK_DEBUG") => true,
        _ => level <= Level::Info,
    }
}

fn write(level: Level, message: &str, decision: Option<&str>, reason: Option<&str>) {
    if !is_enabled(level) {
        return;
    }
    let field = |value: &str| text::one_line(value, 200);
    let subject = SUBJECT.get().map(|(session, event)| (field(session), field(event)));
    let (session, event) = subject.unzip();
    let line = LogLine {
        at: clock::now(),
        level,
        message: Redacted::line(message, 2000),
        session,
        event,
        decision: decision.map(field),
        reason: reason.map(field),
    };
    let mut logged = journal::send(&line).is_ok();
    if let Ok(state) = paths::state_dir() {
        logged = logged || append(&state.join("log.jsonl"), &line).is_ok();
        if level == Level::Error {
            let _ = append(&errors_file(&state), &line);
        }
    }
    if !logged && level == Level::Error {
        // Claude Code's debug log is the last place left.
        let _ = writeln!(io::stderr(), "claude-hooks: {}", line.message);
    }
}

/// Adds one JSON line to a file that is rotated once it is full.
pub fn append(path: &Path, line: &impl Serialize) -> io::Result<()> {
    let mut json = serde_json::to_vec(line)?;
    json.push(b'\n');
    match fs::metadata(path) {
        Ok(metadata) if metadata.len() > MAX_FILE_BYTES => fs::rename(path, rotated(path))?,
        Ok(_) => {}
        Err(_) => path.parent().map_or(Ok(()), file::create_private_dir)?,
    }
    file::append(path, &json).map(drop)
}

fn rotated(path: &Path) -> PathBuf {
    path.with_extension("1.jsonl")
}

pub fn errors_file(state: &Path) -> PathBuf {
    state.join("errors.jsonl")
}

/// The errors logged since `since`, oldest first.
pub fn errors_since(state: &Path, since: Timestamp) -> Vec<LogLine> {
    let current = errors_file(state);
    let mut errors: Vec<LogLine> = Vec::new();
    for path in [rotated(&current), current] {
        let bytes = file::read(&path, 2 * MAX_FILE_BYTES).ok().flatten();
        let lines = bytes.iter().flat_map(|all| all.split(|&byte| byte == b'\n'));
        errors.extend(lines.filter_map(|line| serde_json::from_slice(line).ok()));
    }
    errors.retain(|error| error.at >= since);
    errors
}
