//! Running Claude Code with no terminal.

pub mod isolation;
pub mod login;
pub mod outlook;
pub mod run_flags;
pub mod stream;
pub mod subscription;

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use self::isolation::Isolation;
use self::stream::{LineKind, Stream};
use super::host::env;
use super::json::Object;
use super::transcript::{api_error, spending};
use crate::sys::child::{self, Keep, Limits};
use crate::sys::process;

/// The Claude Code that started us.
fn parent() -> Option<PathBuf> {
    let program = process::program_of(env::pid()?)?;
    // An update may have removed it.
    (program.to_str()?.contains("claude") && program.exists()).then_some(program)
}

/// `claude` on the PATH, else the one that started us, which an alias may have found.
fn program() -> PathBuf {
    // A relative folder would let a project supply its own reviewer.
    let mut on_path = which::which_all_global("claude").into_iter().flatten();
    let found = on_path.find(|path| path.is_absolute());
    found.or_else(parent).unwrap_or_else(|| "claude".into())
}

/// Makes a Claude Code that `command` starts a session of its own, not a part of ours.
pub fn detach(command: &mut Command) {
    for name in env::SESSION_VARIABLES {
        command.env_remove(name);
    }
}

/// `claude -p`, which takes its prompt on stdin.
pub fn command() -> Command {
    command_of(program())
}

/// The same, with the settings and restrictions of a session.
fn command_like(isolation: &Isolation) -> Command {
    let own = isolation.needs_sessions_program().then(parent).flatten();
    let mut command = command_of(own.unwrap_or_else(program));
    command.args(isolation.args());
    command
}

fn command_of(program: PathBuf) -> Command {
    let mut command = Command::new(program);
    detach(&mut command);
    command.arg("-p");
    command
}

pub fn model_args(model: &str) -> Vec<String> {
    option("--model", model)
}

pub fn effort_args(effort: &str) -> Vec<String> {
    option("--effort", effort)
}

fn option(flag: &str, value: &str) -> Vec<String> {
    match value {
        "" => Vec::new(),
        _ => vec![flag.into(), value.into()],
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tools {
    None,
    ReadOnly,
}

/// One call that answers in `schema`. Tools that could write are not offered at all,
/// MCP servers' included, since the user's allow rules would let them run.
pub fn question(
    schema: &Value,
    tools: Tools,
    model: &str,
    effort: &str,
    isolation: &Isolation,
) -> Command {
    let tools = match tools {
        Tools::None => "",
        Tools::ReadOnly => "Read,Grep,Glob",
    };
    let mut command = command_like(isolation);
    command
        // An empty name overrides the `agent` setting, which would replace the system prompt.
        .args(["--agent", ""])
        // Its own environment holds the login, and 2.1.220 would read it out.
        .args(["--disallowedTools", "Read(//proc/**)"])
        // One that is cut short has no result, so its tokens are counted from its answers.
        .args(stream::FLAGS)
        .args(["--json-schema", &schema.to_string()])
        .args(["--tools", tools, "--strict-mcp-config"])
        .args(["--permission-mode", "dontAsk", "--no-session-persistence"])
        .args(model_args(model))
        .args(effort_args(effort));
    command
}

/// What [`question`] has used, whether or not it got as far as a result.
pub fn tokens_in(stdout: &[u8]) -> u64 {
    let (mut answers, mut in_result) = (Stream::default(), 0);
    for line in stdout.split(|&byte| byte == b'\n') {
        if answers.read(line) != LineKind::Partial {
            in_result = Object::parse(line).map_or(0, |it| spending::of_result(&it)).max(in_result);
        }
    }
    answers.tokens().max(in_result)
}

/// A result with no value in it, and what Claude Code said in its place.
#[derive(Debug)]
pub struct NoValue(pub String);

pub struct Answer<T> {
    pub value: Result<T, NoValue>,
    pub cost_usd: Option<f64>,
    /// It has no value because of an API error that may pass.
    pub met_outage: bool,
}

impl<T: DeserializeOwned> Answer<T> {
    /// Reads what [`question`] printed. `None` if it is not a result at all.
    pub fn parse(stdout: &[u8]) -> Option<Self> {
        let mut lines =
            stdout.rsplit(|&byte| byte == b'\n').filter_map(|line| Object::parse(line).ok());
        let result = lines.find(|line| line.text("type").is_none_or(|kind| kind == "result"))?;
        let failed = result.get("is_error") == Some(true);
        let value = result.get("structured_output").filter(|_| !failed).ok_or_else(|| {
            let said = result.text("result").or_else(|| result.text("subtype"));
            NoValue(said.unwrap_or_default())
        });
        let cost_usd = result.get("total_cost_usd");
        // A request that got no answer has no status.
        let is_api_error = result.text("terminal_reason").as_deref() == Some("api_error");
        let status = result.get("api_error_status");
        let met_outage = failed && status.map_or(is_api_error, api_error::is_transient_status);
        Some(Self { value, cost_usd, met_outage })
    }
}

/// What Claude Code says is wrong with `--settings`. It says so only if it gets no prompt, which
/// costs nothing. 2.1.220 never does.
pub fn problem_with_settings(settings: &Map<String, Value>) -> Option<String> {
    (!settings.is_empty()).then_some(())?;
    let (file, mut claude) = (run_flags::settings_file(&settings.clone().into()).ok()?, command());
    claude.arg("--settings").arg(file.path());
    let limits = Limits { timeout: Duration::from_secs(20), keep: Keep::End(0), abort: None };
    let said = child::run(claude, b"", &limits).ok()?.stderr;
    let (said, name) = (String::from_utf8_lossy(&said), file.path().file_name()?.to_str()?);
    let problems = said.lines().filter_map(|line| Some(line.split_once(name)?.1.trim()));
    Some(problems.collect::<Vec<_>>().join("; ")).filter(|problems| !problems.is_empty())
}
