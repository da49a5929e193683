//! What a test's script for the model is asked, and what it can answer.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::{merge, until};

/// The tool through which a headless run with a JSON schema gives its result.
const RESULT_TOOL: &str = "StructuredOutput";

pub const SUBAGENT_TASK: &str = "SIDE JOB";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// The session's agent, or one of its subagents.
    Agent,
    /// A run with a JSON schema: the reviewer or the interpreter.
    Review,
    Compaction,
    /// Claude Code's own errands, such as naming the session.
    Errand,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub kind: Kind,
    /// Counts from 1 among the requests of its kind.
    pub number: usize,
    pub body: Value,
    /// The headers that carry a key or a token.
    pub login: String,
}

impl Request {
    pub(super) fn new(body: Value, login: String) -> Self {
        let mut request = Self { kind: Kind::Errand, number: 0, body, login };
        request.kind = request.classify();
        request
    }

    fn classify(&self) -> Kind {
        let tools = self.tools();
        if self.said().contains("create a detailed summary of") {
            Kind::Compaction
        } else if tools.is_empty()
            || self.said().contains("Structured output provided successfully")
        {
            Kind::Errand
        } else if tools.contains(&RESULT_TOOL) {
            Kind::Review
        } else {
            Kind::Agent
        }
    }

    /// All that was said since the model's last message: prompts, tool results and hooks' context.
    pub fn said(&self) -> String {
        text_of(self.news())
    }

    /// The text of every message.
    pub fn conversation(&self) -> String {
        text_of(items(&self.body["messages"]))
    }

    pub fn is_from_subagent(&self) -> bool {
        text_of(&items(&self.body["messages"])[..1]).contains(SUBAGENT_TASK)
    }

    /// Whether this brings the result of a tool call.
    pub fn follows_tool(&self) -> bool {
        self.news()
            .iter()
            .flat_map(|message| items(&message["content"]))
            .any(|block| block["type"] == "tool_result")
    }

    /// The names of the tools on offer.
    pub fn tools(&self) -> Vec<&str> {
        items(&self.body["tools"]).iter().filter_map(|tool| tool["name"].as_str()).collect()
    }

    fn news(&self) -> &[Value] {
        let mut runs =
            items(&self.body["messages"]).rsplit(|message| message["role"] == "assistant");
        runs.next().unwrap_or_default()
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn text_of(parts: &[Value]) -> String {
    let text = |part: &Value| match part.get("text").unwrap_or(&part["content"]) {
        Value::String(text) => text.clone(),
        nested => text_of(items(nested)),
    };
    parts.iter().map(text).collect::<Vec<_>>().join("\n")
}

#[derive(Clone)]
pub struct Answer {
    pub(super) content: Content,
    pub(super) usage: Value,
    pub(super) gate: Option<Gate>,
}

#[derive(Clone)]
pub(super) enum Content {
    Text(String),
    Tool {
        name: String,
        input: Value,
    },
    Error(u16),
    /// With the time of its reset.
    UsageLimit(i64),
}

impl Answer {
    fn new(content: Content) -> Self {
        Self { content, usage: json!({ "input_tokens": 100, "output_tokens": 10 }), gate: None }
    }

    /// Text that ends the turn.
    pub fn text(text: impl Into<String>) -> Self {
        Self::new(Content::Text(text.into()))
    }

    pub fn tool(name: &str, input: Value) -> Self {
        Self::new(Content::Tool { name: name.to_owned(), input })
    }

    pub fn bash(command: &str) -> Self {
        Self::tool("Bash", json!({ "command": command }))
    }

    /// The result of a [`Kind::Review`] run.
    pub fn structured(result: Value) -> Self {
        Self::tool(RESULT_TOOL, result)
    }

    /// An HTTP error, which Claude Code does not retry.
    pub fn error(status: u16) -> Self {
        Self::new(Content::Error(status))
    }

    /// What a subscriber gets at a limit that resets in so many seconds.
    pub fn usage_limit(seconds: i64) -> Self {
        Self::new(Content::UsageLimit(jiff::Timestamp::now().as_second() + seconds))
    }

    pub fn in_background(command: &str) -> Self {
        Self::tool("Bash", json!({ "command": command, "run_in_background": true }))
    }

    /// Starts a background subagent, whose requests then answer to [`Request::is_from_subagent`].
    pub fn subagent() -> Self {
        let errand = json!({ "description": "look", "prompt": SUBAGENT_TASK, "subagent_type": "general-purpose", "run_in_background": true });
        Self::tool("Agent", errand)
    }

    pub fn is_error(&self) -> bool {
        matches!(self.content, Content::Error(_))
    }

    /// Sets fields of `usage`, such as `input_tokens`.
    pub fn usage(mut self, fields: Value) -> Self {
        merge(&mut self.usage, fields);
        self
    }

    /// Reports this many tokens written to a cache whose `lifetime` is `1h` or `5m`.
    pub fn cached(self, tokens: u64, lifetime: &str) -> Self {
        let mut written = json!({ "ephemeral_1h_input_tokens": 0, "ephemeral_5m_input_tokens": 0 });
        written[format!("ephemeral_{lifetime}_input_tokens")] = tokens.into();
        self.usage(json!({ "cache_creation_input_tokens": tokens, "cache_creation": written }))
    }

    /// Stops the answer in mid-stream until the gate opens.
    pub fn held(mut self, gate: &Gate) -> Self {
        self.gate = Some(gate.clone());
        self
    }
}

/// Lets a test act while the model is answering. Clones are the same gate, and once open it stays open.
#[derive(Clone)]
pub struct Gate(Arc<(AtomicBool, Semaphore)>);

impl Gate {
    pub fn new() -> Self {
        Self(Arc::new((AtomicBool::new(false), Semaphore::new(0))))
    }

    /// Waits until an answer is held here.
    #[track_caller]
    pub fn reached(&self) {
        until("the model to reach the gate", || self.0.0.load(Ordering::SeqCst));
    }

    pub fn open(&self) {
        self.0.1.add_permits(1);
    }

    pub(super) async fn pass(&self) {
        self.0.0.store(true, Ordering::SeqCst);
        drop(self.0.1.acquire().await);
    }
}

/// A script that gives these answers in order, and then the last again and again.
pub fn in_turn(
    answers: impl IntoIterator<Item = Answer>,
) -> impl FnMut(&Request) -> Answer + Send + 'static {
    let mut answers: Vec<Answer> = answers.into_iter().collect();
    move |_| if answers.len() > 1 { answers.remove(0) } else { answers[0].clone() }
}

/// One script for the main agent, and another for its subagents.
pub fn with_subagent(
    mut main: impl FnMut(&Request) -> Answer + Send + 'static,
    mut subagent: impl FnMut(&Request) -> Answer + Send + 'static,
) -> impl FnMut(&Request) -> Answer + Send + 'static {
    move |request| if request.is_from_subagent() { subagent(request) } else { main(request) }
}
