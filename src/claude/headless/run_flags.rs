//! The user's own flags for `claude -p`, and what `claude-hooks run` must add to them.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value};

use crate::claude::{SessionId, settings};
use crate::sys::file;

/// With these, the session's id or its prompt would not be ours to know.
const UNSUPPORTED: [&str; 4] = ["--continue", "-c", "--fork-session", "--input-format"];
/// With these, Claude Code runs no hook of ours.
pub const HOOKLESS: [&str; 2] = ["--bare", "--safe-mode"];
pub const DOLLAR_LIMIT: &str = "--max-budget-usd";
pub const LIMITS_PER_PROCESS: [&str; 2] = [DOLLAR_LIMIT, "--max-turns"];
pub const NO_TRANSCRIPT: &str = "--no-session-persistence";

pub struct RunFlags {
    /// Without `--settings`, of which Claude Code takes only the last.
    args: Vec<String>,
    settings: Map<String, Value>,
    pub session_id: SessionId,
    /// False if the session is one that was made up here.
    pub names_session: bool,
}

impl RunFlags {
    pub fn parse(given: Vec<String>) -> Result<Self> {
        let mut args: Vec<String> = Vec::new();
        for arg in given {
            match arg.split_once('=').filter(|_| arg.starts_with("--")) {
                Some((flag @ ("--settings" | "--session-id" | "--resume"), value)) => {
                    args.extend([flag.into(), value.into()])
                }
                _ => args.push(arg),
            }
        }
        if let Some(flag) = UNSUPPORTED.iter().find(|flag| has(&args, flag)) {
            bail!(
                "`run` cannot pass {flag} to Claude Code; to go on with a session, pass --resume ID"
            );
        }
        let mut settings = Map::new();
        while let Some(position) = args.iter().position(|arg| arg == "--settings") {
            args.remove(position);
            anyhow::ensure!(position < args.len(), "--settings needs a value");
            settings = read_settings(&args.remove(position))?;
        }
        let named = args
            .windows(2)
            .find(|pair| matches!(pair[0].as_str(), "--session-id" | "--resume" | "-r"));
        let names_session = named.is_some();
        let session_id =
            named.map_or_else(|| uuid::Uuid::new_v4().to_string(), |pair| pair[1].clone());
        let session_id = session_id.try_into().map_err(anyhow::Error::msg)?;
        Ok(Self { args, settings, session_id, names_session })
    }

    /// Goes on with an earlier conversation: in its session, or in a copy if that is in use.
    pub fn continue_from(&mut self, earlier: &SessionId, is_in_use: bool) {
        self.args.splice(0..0, ["--resume".into(), earlier.to_string()]);
        if is_in_use {
            self.args.insert(0, "--fork-session".into());
        } else {
            (self.session_id, self.names_session) = (earlier.clone(), true);
        }
    }

    /// The same flags, but for a session of its own, in whatever worktree it is started in.
    pub fn for_new_session(&self) -> Result<Self> {
        let mut kept = Vec::new();
        let mut args = self.args.iter().cloned().peekable();
        while let Some(arg) = args.next() {
            match arg.as_str() {
                "--session-id" | "--resume" | "-r" => drop(args.next()),
                "--worktree" | "-w" => drop(args.next_if(|name| !name.starts_with('-'))),
                "--fork-session" => {}
                _ if arg.starts_with("--worktree=") => {}
                _ => kept.push(arg),
            }
        }
        Ok(Self { settings: self.settings.clone(), ..Self::parse(kept)? })
    }

    pub fn has(&self, flag: &str) -> bool {
        has(&self.args, flag)
    }

    /// Whether Claude Code will print only its final answer.
    pub fn prints_text(&self) -> bool {
        let asks_for_text = self.args.windows(2).any(|pair| pair == ["--output-format", "text"]);
        !self.has("--output-format")
            || asks_for_text
            || self.args.iter().any(|arg| arg == "--output-format=text")
    }

    pub fn args(&self) -> impl Iterator<Item = &str> {
        let session = (!self.names_session).then(|| ["--session-id", self.session_id.as_str()]);
        session.into_iter().flatten().chain(self.args.iter().map(String::as_str))
    }

    /// The user's `--settings`.
    pub fn settings(&self) -> &Map<String, Value> {
        &self.settings
    }

    /// The user's `--settings`, with `hooks` after any of their own.
    pub fn settings_with(&self, hooks: Map<String, Value>) -> Result<Value> {
        let mut settings = self.settings.clone();
        let events = settings.entry("hooks").or_insert(Map::new().into());
        let events = events.as_object_mut().context("--settings: `hooks` must be an object")?;
        for (event, ours) in hooks {
            let groups = events.entry(event).or_insert(Value::Array(Vec::new()));
            let groups = groups
                .as_array_mut()
                .context("--settings: each event under `hooks` must be a list")?;
            groups.extend(ours.as_array().into_iter().flatten().cloned());
        }
        Ok(settings.into())
    }
}

fn has(args: &[String], flag: &str) -> bool {
    args.iter().any(|arg| arg.split('=').next() == Some(flag))
}

/// The value is JSON, or the path of a file of it.
fn read_settings(value: &str) -> Result<Map<String, Value>> {
    if value.trim_start().starts_with('{') {
        return serde_json::from_str(value).context("--settings is not a JSON object");
    }
    let cannot = || format!("--settings: cannot read {value}");
    let text = file::read_text(Path::new(value), settings::MAX_BYTES).with_context(cannot)?;
    serde_json::from_str(&text.with_context(cannot)?).with_context(cannot)
}
