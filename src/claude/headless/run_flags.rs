//! The user's own flags for `claude -p`: which are stored, and which `run` answers for itself.

use std::io;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tempfile::NamedTempFile;

use super::stream::{HOOK_EVENTS, LineKind, PARTIAL_MESSAGES};
use crate::claude::{SessionId, settings};
use crate::sys::file;
use crate::text::redact;

/// With these, the session's id or its prompt would not be ours to know.
const UNSUPPORTED: [&str; 4] = ["--continue", "-c", "--fork-session", "--input-format"];
/// With these, Claude Code runs no hook of ours.
pub const HOOKLESS: [&str; 2] = ["--bare", "--safe-mode"];
pub const DOLLAR_LIMIT: &str = "--max-budget-usd";
pub const TURN_LIMIT: &str = "--max-turns";
pub const NO_TRANSCRIPT: &str = "--no-session-persistence";
pub const JSON_SCHEMA: &str = "--json-schema";
const SETTINGS: &str = "--settings";

/// A flag's name, and then its values.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Flag(Vec<String>);

/// The flags that each Claude Code of a loop gets.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Flags {
    given: Vec<Flag>,
    /// The names of those that were not stored, as they hold a secret.
    withheld: Vec<String>,
}

/// Claude Code's own limits. Each process counts them from zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct OwnLimits {
    pub turns: Option<u32>,
    pub microdollars: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Text,
    /// The result, or with `--verbose` a list of all the messages.
    Json,
    StreamJson,
}

/// What the user wants to see of Claude Code's output.
#[derive(Clone, Copy, Debug, Default)]
pub struct Printing {
    pub format: Format,
    pub is_verbose: bool,
    has_partial_messages: bool,
    has_hook_events: bool,
}

impl Printing {
    /// Whether Claude Code would have printed such a line without the flags that `run` adds.
    pub fn includes(self, kind: LineKind) -> bool {
        let is_stream = self.format == Format::StreamJson;
        match kind {
            LineKind::Partial => is_stream && self.has_partial_messages,
            LineKind::Hook => is_stream && self.has_hook_events,
            LineKind::Other => is_stream || (self.format == Format::Json && self.is_verbose),
            LineKind::Result => self.format != Format::Text,
            LineKind::NotJson => false,
        }
    }
}

/// All that follows `--` on one command line.
#[derive(Default)]
pub struct GivenFlags {
    pub flags: Flags,
    pub limits: OwnLimits,
    pub printing: Printing,
    /// The session that the user has named.
    pub session_id: Option<SessionId>,
    /// These choose a session or make a worktree, so only the first Claude Code gets them.
    pub only_first: Vec<String>,
}

impl GivenFlags {
    pub fn parse(words: Vec<String>) -> Result<Self> {
        let mut given = Self::default();
        for flag in Flag::group(words) {
            match flag.name() {
                name if UNSUPPORTED.contains(&name) => bail!(
                    "`run` cannot pass {name} to Claude Code; to go on with a session, pass --resume ID"
                ),
                "--session-id" | "--resume" | "-r" => {
                    given.session_id = Some(flag.value()?.parse().map_err(anyhow::Error::msg)?);
                    given.only_first.extend(flag.0);
                }
                "--worktree" | "-w" => given.only_first.extend(flag.0),
                "--output-format" => {
                    given.printing.format = match flag.value()? {
                        "text" => Format::Text,
                        "json" => Format::Json,
                        "stream-json" => Format::StreamJson,
                        _ => bail!("--output-format is text, json or stream-json"),
                    };
                }
                "--verbose" => given.printing.is_verbose = true,
                PARTIAL_MESSAGES => given.printing.has_partial_messages = true,
                HOOK_EVENTS => given.printing.has_hook_events = true,
                TURN_LIMIT => given.limits.turns = Some(flag.positive_number()?),
                DOLLAR_LIMIT => {
                    given.limits.microdollars = Some(microdollars(flag.positive_number()?));
                }
                SETTINGS => given.flags.given.push(flag.with_absolute_path()?),
                _ => given.flags.given.push(flag),
            }
        }
        Ok(given)
    }
}

impl Flag {
    fn group(words: Vec<String>) -> Vec<Self> {
        let is_name = |word: &str| {
            word.starts_with('-')
                && word.chars().all(|c| c == '-' || c.is_ascii_alphanumeric())
                && word.trim_start_matches('-').starts_with(|c: char| c.is_ascii_alphabetic())
        };
        let mut flags: Vec<Self> = Vec::new();
        for word in words {
            let (name, _) = word.split_once('=').unwrap_or((&word, ""));
            match flags.last_mut() {
                Some(last) if !is_name(name) => last.0.push(word),
                _ => flags.push(Self(vec![word])),
            }
        }
        flags
    }

    fn name(&self) -> &str {
        self.0.first().and_then(|word| word.split('=').next()).unwrap_or_default()
    }

    fn value(&self) -> Result<&str> {
        match &self.0[..] {
            [joined] if let Some((_, value)) = joined.split_once('=') => Ok(value),
            [name, value] if !name.contains('=') => Ok(value),
            _ => bail!("{} takes one value", self.name()),
        }
    }

    fn positive_number<N: FromStr + PartialOrd + Default>(&self) -> Result<N> {
        let number = self.value()?.parse().ok().filter(|number| *number > N::default());
        number.with_context(|| format!("{} takes a number above 0", self.name()))
    }

    /// The loop may be taken up from another folder.
    fn with_absolute_path(self) -> Result<Self> {
        if is_json(self.value()?) {
            return Ok(self);
        }
        let path = std::path::absolute(self.value()?)?;
        Ok(Self(vec![self.name().into(), path.display().to_string()]))
    }

    fn has_secret(&self) -> bool {
        let line = self.0.join(" ");
        redact::redact(&line) != line
    }
}

impl Flags {
    /// Each of `newer` replaces those of its name.
    pub fn updated_by(mut self, newer: Self) -> Self {
        // `--allowedTools` is also `--allowed-tools`.
        let plain = |name: &str| name.replace('-', "").to_lowercase();
        let is_kept = |name: &str| newer.given.iter().all(|new| plain(new.name()) != plain(name));
        self.given.retain(|flag| is_kept(flag.name()));
        self.withheld.retain(|name| is_kept(name));
        self.given.extend(newer.given);
        self
    }

    /// As they may be stored.
    pub fn without_secrets(&self) -> Self {
        let secret = self.given.iter().filter(|flag| flag.has_secret());
        let mut withheld: Vec<String> = secret.map(|flag| flag.name().into()).collect();
        withheld.dedup();
        let given = self.given.iter().filter(|flag| !withheld.iter().any(|it| it == flag.name()));
        Self { given: given.cloned().collect(), withheld }
    }

    pub fn withheld(&self) -> &[String] {
        &self.withheld
    }

    pub fn has(&self, name: &str) -> bool {
        self.given.iter().any(|flag| flag.name() == name)
    }

    /// What follows each flag of this name.
    pub fn values(&self, name: &'static str) -> impl Iterator<Item = &str> {
        let words =
            self.given.iter().filter(move |flag| flag.name() == name).flat_map(|flag| &flag.0);
        words.filter(move |word| *word != name).map(move |word| {
            word.strip_prefix(name).map_or(&**word, |rest| rest.trim_start_matches('='))
        })
    }

    /// Without `--settings`, to which our hooks have to be added.
    pub fn args(&self) -> impl Iterator<Item = &str> {
        let others = self.given.iter().filter(|flag| flag.name() != SETTINGS);
        others.flat_map(|flag| &flag.0).map(String::as_str)
    }

    pub fn names_settings_file(&self) -> bool {
        self.values(SETTINGS).last().is_some_and(|value| !is_json(value))
    }

    /// What `--settings` holds. Claude Code takes only the last.
    pub fn settings(&self) -> Result<Map<String, Value>> {
        let Some(flag) = self.given.iter().rfind(|flag| flag.name() == SETTINGS) else {
            return Ok(Map::new());
        };
        let value = flag.value()?;
        if is_json(value) {
            return serde_json::from_str(value).context("--settings is not a JSON object");
        }
        let cannot = || format!("--settings: cannot read {value}");
        let text = file::read_text(Path::new(value), settings::MAX_BYTES).with_context(cannot)?;
        serde_json::from_str(&text.with_context(cannot)?).with_context(cannot)
    }
}

impl OwnLimits {
    pub fn args(self) -> Vec<String> {
        let turns = self.turns.map(|turns| [TURN_LIMIT.into(), turns.to_string()]);
        let dollars =
            self.microdollars.map(|micro| [DOLLAR_LIMIT.into(), (micro as f64 / 1e6).to_string()]);
        turns.into_iter().chain(dollars).flatten().collect()
    }
}

pub fn microdollars(dollars: f64) -> u64 {
    (dollars * 1e6).round() as u64
}

/// The user's `--settings`, with `hooks` after any of their own.
pub fn with_hooks(mut settings: Map<String, Value>, hooks: Map<String, Value>) -> Result<Value> {
    let events = settings.entry("hooks").or_insert(Map::new().into());
    let events = events.as_object_mut().context("--settings: `hooks` must be an object")?;
    for (event, ours) in hooks {
        let groups = events.entry(event).or_insert(Value::Array(Vec::new()));
        let groups =
            groups.as_array_mut().context("--settings: each event under `hooks` must be a list")?;
        groups.extend(ours.as_array().into_iter().flatten().cloned());
    }
    Ok(settings.into())
}

/// For `--settings`. The user's may hold secrets, which `ps` would show in an argument.
pub fn settings_file(settings: &Value) -> io::Result<NamedTempFile> {
    let file = tempfile::Builder::new().suffix(".json").tempfile()?;
    serde_json::to_writer(&file, settings)?;
    Ok(file)
}

fn is_json(value: &str) -> bool {
    value.trim_start().starts_with('{')
}
