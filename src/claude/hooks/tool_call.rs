//! What makes one tool call the same as another, and what it is about.

use std::time::Duration;

use crate::claude::json::Object;
use crate::text;
use crate::text::redact::Redacted;

const MAX_SUBJECT_BYTES: usize = 300;
/// The fields of a result that name this very run, such as `backgroundTaskId` and `outputFile`.
const RUN_SPECIFIC: [&str; 5] = ["Id", "_id", "Dir", "File", "Path"];

/// A call, as one of its events shows it.
pub struct ToolCall<'a>(Object<'a>);

impl<'a> ToolCall<'a> {
    pub fn of_event(json: &'a [u8]) -> Self {
        Self(Object::parse(json).unwrap_or_default())
    }

    pub fn of_batch(json: &'a [u8]) -> impl Iterator<Item = Self> {
        Self::of_event(json).0.list("tool_calls").map(Self)
    }

    pub fn tool(&self) -> String {
        self.0.text("tool_name").unwrap_or_default()
    }

    pub fn id(&self) -> Option<String> {
        self.0.text("tool_use_id")
    }

    /// Equal for the same tool with the same input, whatever its `description`.
    pub fn identity(&self) -> u64 {
        let tool = self.tool();
        let input = self.0.object("tool_input");
        // The user's answer becomes part of the input of a tool that asks them.
        let counts = |(name, _): &(&str, _)| *name != "description" && !asks_the_user(&tool);
        let mut fields: Vec<_> = input.raw().filter(counts).collect();
        fields.sort_unstable();
        let fields = fields.into_iter().flat_map(|(name, value)| ["\0", name, "\0", value]);
        text::short_hash([tool.as_str()].into_iter().chain(fields))
    }

    /// Equal for the same call with results that differ only in their digits.
    pub fn outcome(&self) -> u64 {
        let is_result = |(name, _): &(&str, _)| matches!(*name, "tool_response" | "error");
        let whole = self.0.raw().find(is_result).map_or("", |(_, result)| result);
        let fields = Object::parse(whole.as_bytes());
        let parts: Vec<&str> = match &fields {
            Ok(fields) => {
                let is_content = |name: &str| !RUN_SPECIFIC.iter().any(|end| name.ends_with(end));
                fields.raw().filter(|(name, _)| is_content(name)).map(|(_, part)| part).collect()
            }
            Err(_) => vec![whole],
        };
        let pieces = parts.iter().flat_map(|part| part.as_bytes().split(u8::is_ascii_digit));
        let call = self.identity().to_le_bytes();
        text::short_hash([call.as_slice()].into_iter().chain(pieces))
    }

    /// For a call of a batch: equal for the same call with just the same result.
    pub fn exact_outcome(&self) -> u64 {
        let result = self.0.raw().find(|(name, _)| *name == "tool_response");
        let result = result.map_or("", |(_, result)| result);
        text::short_hash([self.identity().to_le_bytes().as_slice(), result.as_bytes()])
    }

    /// How long it ran, without the time at its dialog.
    pub fn duration(&self) -> Option<Duration> {
        self.0.get("duration_ms").map(Duration::from_millis)
    }

    pub fn has_failed(&self) -> bool {
        self.0.text("hook_event_name").as_deref() == Some("PostToolUseFailure")
    }
}

/// A call's command, file, address or first question, on one line.
pub(super) fn subject_of(input: &Object<'_>) -> Option<Redacted> {
    let question = || input.get::<Vec<Object<'_>>>("questions")?.first()?.text("question");
    let keys = ["command", "file_path", "notebook_path", "url", "query", "pattern", "skill"];
    let subject = keys.into_iter().find_map(|key| input.text(key)).or_else(question)?;
    Some(Redacted::exact_line(&subject, MAX_SUBJECT_BYTES))
}

fn asks_the_user(tool: &str) -> bool {
    matches!(tool, "AskUserQuestion" | "ExitPlanMode")
}

/// The flag with which Claude Code runs `tool` without asking. `None` if it is itself a question.
pub fn flag_allowing(tool: &str) -> Option<String> {
    match tool {
        _ if asks_the_user(tool) => None,
        "Edit" | "MultiEdit" | "NotebookEdit" | "Write" => {
            Some("--permission-mode acceptEdits".into())
        }
        _ => Some(format!("--allowedTools {tool}")),
    }
}
