//! Our entries in Claude Code's settings: making them from the table that Nix reads too,
//! and knowing them again.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::claude::Source;
use crate::claude::version::Version;

const TABLE: &str = include_str!("../../../modules/hooks.json");

/// The table's revision, which its prompt hook passes as `--revision`. The first passed none.
pub const REVISION: u32 = 2;
/// What a registration of an earlier revision cannot do.
pub const OUTDATED_LIMITS: &str =
    "cannot retry after an API error, decline a dialog, or wake a session for its loop";

/// The flags that make a hook something other than the ordinary one.
const ROLES: [&str; 2] = ["--sleeper", "--decliner"];

/// A row of the table.
#[derive(Deserialize)]
pub struct Registration {
    pub event: String,
    /// The first release that knows the event.
    pub since: Option<Version>,
    /// A registration of the first revision lacks it, and works without it.
    #[serde(default)]
    pub optional: bool,
    timeout: Option<u64>,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    options: Map<String, Value>,
}

impl Registration {
    pub fn all() -> Result<Vec<Self>> {
        #[derive(Deserialize)]
        struct Table {
            registrations: Vec<Registration>,
        }
        Ok(serde_json::from_str::<Table>(TABLE)?.registrations)
    }

    /// An event that Claude Code does not know opens a dialog at every start, so doubt means no.
    pub fn suits(&self, version: Option<&Version>) -> bool {
        self.since.as_ref() <= version
    }

    pub fn is_met_by(&self, event: &str, handler: &Handler) -> bool {
        let role = |words: &[String]| ROLES.map(|role| words.iter().any(|word| word == role));
        self.event == event && role(&self.args) == role(&handler.words())
    }

    /// Whether `handler` is this row as an earlier revision of the table had it.
    pub fn is_newer_than(&self, handler: &Handler) -> bool {
        let revision = |words: &[String]| {
            let flag = words.windows(2).find(|pair| pair[0] == "--revision");
            flag.and_then(|pair| pair[1].parse::<u32>().ok())
        };
        handler.is_generated() && revision(&handler.args) < revision(&self.args)
    }

    /// Whether its timeout is the setting `hooks.stop_timeout_seconds`.
    pub fn takes_stop_timeout(&self) -> bool {
        self.timeout.is_none()
    }

    fn group(self, command: &str, source: Source, stop_timeout: Duration) -> Value {
        let timeout = self.timeout.unwrap_or(stop_timeout.as_secs());
        let mut args = vec!["hook".to_owned()];
        args.extend(self.args);
        args.extend(
            ["--source", source.name(), "--timeout", &timeout.to_string()].map(String::from),
        );
        let mut handler =
            json!({ "type": "command", "command": command, "args": args, "timeout": timeout });
        for (name, value) in self.options {
            handler[name] = value;
        }
        json!({ "hooks": [handler] })
    }
}

/// The value of `hooks` in a settings file.
pub fn hooks(
    command: &Path,
    source: Source,
    version: Option<&Version>,
    stop_timeout: Duration,
) -> Result<Map<String, Value>> {
    let command = command
        .to_str()
        .with_context(|| format!("{} is not UTF-8, which JSON needs", command.display()))?;
    let mut events = Map::new();
    for row in Registration::all()?.into_iter().filter(|row| row.suits(version)) {
        if let Value::Array(groups) = events.entry(&row.event).or_insert(json!([])) {
            groups.push(row.group(command, source, stop_timeout));
        }
    }
    Ok(events)
}

/// A hook in a settings file: ours or anyone's.
#[derive(Clone, Debug, Deserialize)]
pub struct Handler {
    pub command: String,
    #[serde(default)]
    pub args: Vec<String>,
    pub timeout: Option<f64>,
}

impl Handler {
    /// Whether it came from the table. The arguments tell, since `--command` can be any path.
    pub fn is_generated(&self) -> bool {
        let args: Vec<&str> = self.args.iter().map(String::as_str).collect();
        matches!(args[..], ["hook", .., "--source", "user" | "managed", "--timeout", _])
    }

    /// Whether it runs claude-hooks, even if a person wrote it.
    pub fn is_ours(&self) -> bool {
        let words = self.words();
        let is_hook_call =
            |pair: &[String]| Path::new(&pair[0]).ends_with("claude-hooks") && pair[1] == "hook";
        self.is_generated() || words.windows(2).any(is_hook_call)
    }

    /// With no `args`, the command is a shell line.
    pub fn words(&self) -> Vec<String> {
        if self.args.is_empty() {
            return shlex::split(&self.command).unwrap_or_default();
        }
        std::iter::once(&self.command).chain(&self.args).cloned().collect()
    }
}
