//! What `claude -p --output-format stream-json` tells of its work, line by line.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::Instant;

use crate::claude::json::Object;
use crate::claude::transcript::api_error::{ApiError, Refusal};
use crate::claude::transcript::spending;
use crate::claude::usage::Usage;
use crate::sys;

/// An answer's output tokens come only with its partial messages.
pub const FLAGS: [&str; 5] =
    ["--output-format", "stream-json", "--verbose", PARTIAL_MESSAGES, HOOK_EVENTS];
pub const HOOK_EVENTS: &str = "--include-hook-events";
pub const PARTIAL_MESSAGES: &str = "--include-partial-messages";
/// With any of these set, there is no key and yet no subscription pays.
const OTHER_PROVIDERS: [&str; 4] = [
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
];

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Payer {
    Subscription,
    /// With where it comes from, as in `ANTHROPIC_API_KEY`.
    ApiKey(String),
}

impl Payer {
    /// Who pays unless Claude Code's settings name a key.
    pub fn by_environment() -> Self {
        Self::by_variables(sys::var)
    }

    pub fn by_variables(variable: impl Fn(&str) -> Option<String>) -> Self {
        Self::first_set(["ANTHROPIC_API_KEY"].into_iter().chain(OTHER_PROVIDERS), variable)
    }

    fn of_source(source: Option<String>) -> Self {
        match source.filter(|source| source != "none") {
            Some(source) => Self::ApiKey(source),
            None => Self::first_set(OTHER_PROVIDERS.into_iter(), sys::var),
        }
    }

    fn first_set(
        mut names: impl Iterator<Item = &'static str>,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Self {
        let is_on = |value: String| sys::yes_or_no(&value) != Some(false);
        let found = names.find(|name| variable(name).is_some_and(is_on));
        found.map_or(Self::Subscription, |name| Self::ApiKey(name.into()))
    }
}

impl std::fmt::Display for Payer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Subscription => f.write_str("your subscription"),
            Self::ApiKey(source) => write!(f, "an API key ({source})"),
        }
    }
}

/// One of Claude Code's own limits, which it has stopped at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OwnLimit {
    Dollars,
    Turns,
}

/// What is known of one Claude Code so far.
#[derive(Clone, Debug, Default)]
pub struct Stream {
    pub payer: Option<Payer>,
    /// The main agent's requests that the model has answered.
    pub turns: u32,
    /// Where it works, which `--worktree` changes.
    pub folder: Option<PathBuf>,
    pub last_line_at: Option<Instant>,
    /// The API error that the main agent's last request met.
    pub error: Option<ApiError>,
    pub own_limit: Option<OwnLimit>,
    /// For the whole session, and as of the last line. Any later answer makes it unknown.
    pub dollars: Option<f64>,
    /// The main agent's last words.
    pub answer: String,
    usage: Option<Usage>,
    refusal: Refusal,
    tenths: u64,
    /// By the tool call that started the agent. The main one has none.
    agents: HashMap<Option<String>, Agent>,
    running_tools: HashSet<String>,
    running_stop_hooks: HashSet<String>,
}

/// An agent's latest answer. One answer comes as several lines, each with its usage so far.
#[derive(Clone, Debug, Default)]
struct Agent {
    answers: u32,
    id: Option<String>,
    tenths: u64,
    output_tokens: u64,
}

/// What a line is to someone who passes it on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    /// It is printed only with [`PARTIAL_MESSAGES`].
    Partial,
    /// It is printed only with [`HOOK_EVENTS`].
    Hook,
    Result,
    Other,
    NotJson,
}

impl Stream {
    pub fn read(&mut self, line: &[u8]) -> LineKind {
        self.last_line_at = Some(Instant::now());
        let Ok(fields) = Object::parse(line) else { return LineKind::NotJson };
        let agent = fields.text("parent_tool_use_id");
        match (fields.text("type").as_deref(), fields.text("subtype").as_deref()) {
            (Some("stream_event"), _) => {
                let event = fields.object("event");
                match event.text("type").as_deref() {
                    Some("message_start") => self.read_answer(agent, &event.object("message")),
                    Some("message_delta") => self.count(agent, &event.object("usage")),
                    _ => {}
                }
                return LineKind::Partial;
            }
            (Some("result"), subtype) => {
                self.read_result(&fields, subtype);
                return LineKind::Result;
            }
            (Some("assistant"), _) if fields.text("error").is_some() => {
                let error = agent.is_none().then(|| ApiError::of_stream(&fields, self.refusal));
                self.error = error.or(self.error.take());
            }
            (Some("assistant"), _) => self.read_answer(agent, &fields.object("message")),
            (Some("user"), _) => {
                for block in fields.object("message").list("content") {
                    block.text("tool_use_id").inspect(|id| _ = self.running_tools.remove(id));
                }
            }
            (Some("rate_limit_event"), _) => {
                self.refusal = Refusal::of(&fields.object("rate_limit_info"));
                let newer = Usage::of_stream(&fields.object("rate_limit_info"));
                self.usage = Some(self.usage.unwrap_or_default().updated_by(newer));
            }
            (Some("system"), Some("init")) => {
                self.payer = Some(Payer::of_source(fields.text("apiKeySource")));
                self.folder = fields.text("cwd").map(PathBuf::from);
            }
            (Some("system"), Some("status"))
                if fields.text("status").as_deref() == Some("requesting") =>
            {
                self.running_stop_hooks.clear();
                return LineKind::Partial;
            }
            (Some("system"), Some(step @ ("hook_started" | "hook_progress" | "hook_response"))) => {
                return self.read_hook(&fields, step);
            }
            _ => {}
        }
        LineKind::Other
    }

    pub fn tokens(&self) -> u64 {
        self.tenths / 10
    }

    /// Of all the agents.
    pub fn answers(&self) -> u32 {
        self.agents.values().map(|agent| agent.answers).sum()
    }

    /// The most answers that any one agent has begun since `earlier`.
    pub fn most_answers_since(&self, earlier: &Self) -> u32 {
        let before = |name| earlier.agents.get(name).map_or(0, |agent| agent.answers);
        let since = self.agents.iter().map(|(name, agent)| agent.answers - before(name));
        since.max().unwrap_or(0)
    }

    /// It is reported after an answer, so by the second it is known if it ever will be.
    pub fn usage(&self) -> Option<Usage> {
        self.usage.or_else(|| (self.turns > 1).then(Usage::default))
    }

    pub fn is_tool_running(&self) -> bool {
        !self.running_tools.is_empty()
    }

    /// Ours, or one of the user's.
    pub fn is_stop_hook_running(&self) -> bool {
        !self.running_stop_hooks.is_empty()
    }

    /// It has answered, and printed no result since.
    pub fn owes_result(&self) -> bool {
        self.dollars.is_none()
    }

    fn read_hook(&mut self, fields: &Object<'_>, step: &str) -> LineKind {
        let id = fields.text("hook_id").unwrap_or_default();
        match (fields.text("hook_event").as_deref(), step) {
            (Some("SessionStart" | "Setup"), _) => return LineKind::Other,
            (Some("Stop"), "hook_started") => _ = self.running_stop_hooks.insert(id),
            (Some("Stop"), "hook_response") => _ = self.running_stop_hooks.remove(&id),
            _ => {}
        }
        LineKind::Hook
    }

    /// What has not reported its end by now never will, or runs in the background.
    fn forget_what_runs(&mut self) {
        self.running_tools.clear();
        self.running_stop_hooks.clear();
    }

    fn read_answer(&mut self, name: Option<String>, message: &Object<'_>) {
        // Claude Code's own words are no answer of the model's.
        if message.text("model").as_deref() == Some("<synthetic>") {
            return;
        }
        let (id, is_main) = (message.text("id"), name.is_none());
        let agent = self.agents.entry(name.clone()).or_default();
        if id.is_none() || id != agent.id {
            *agent = Agent { answers: agent.answers + 1, id, ..Agent::default() };
            self.dollars = None;
            if is_main {
                (self.turns, self.error) = (self.turns + 1, None);
                self.forget_what_runs();
            }
        }
        for block in message.list("content") {
            if block.text("type").as_deref() == Some("tool_use") {
                self.running_tools.extend(block.text("id"));
            } else if let Some(text) = block.text("text").filter(|_| is_main) {
                self.answer = text;
            }
        }
        self.count(name, &message.object("usage"));
    }

    /// The usage at an answer's end may hold only its output.
    fn count(&mut self, name: Option<String>, usage: &Object<'_>) {
        let agent = self.agents.entry(name).or_default();
        let output_tokens = usage.get("output_tokens").unwrap_or(0).max(agent.output_tokens);
        let more_output = (output_tokens - agent.output_tokens).saturating_mul(10);
        let tenths = spending::tenths_of(usage).max(agent.tenths.saturating_add(more_output));
        self.tenths = self.tenths.saturating_add(tenths - agent.tenths);
        (agent.tenths, agent.output_tokens) = (tenths, output_tokens);
    }

    fn read_result(&mut self, result: &Object<'_>, subtype: Option<&str>) {
        self.dollars = result.get("total_cost_usd");
        self.forget_what_runs();
        self.own_limit = self.own_limit.or(match subtype {
            Some("error_max_budget_usd") => Some(OwnLimit::Dollars),
            Some("error_max_turns") => Some(OwnLimit::Turns),
            _ => None,
        });
        if let Some(error) = &mut self.error {
            error.complete_with(result);
        }
        // With `--json-schema`, this is what Claude Code prints as text.
        let structured = result.raw().find(|(name, _)| *name == "structured_output");
        if let Some(text) = structured.map(|(_, json)| json.into()).or(result.text("result")) {
            self.answer = text;
        }
    }
}
