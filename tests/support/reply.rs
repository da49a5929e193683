//! What a hook answered, read as Claude Code reads it.

use serde_json::Value;

use super::Output;

/// Each accessor gives `""` for a field that is absent.
#[derive(Clone, Debug)]
pub struct Reply {
    /// `Null` when nothing was printed.
    pub json: Value,
    pub stderr: String,
}

impl Reply {
    /// Asserts exit 0, and that stdout is empty or JSON.
    #[track_caller]
    pub fn of(output: Output) -> Self {
        assert_eq!(output.code, Some(0), "the hook must exit 0: {output:#?}");
        let json = if output.stdout.is_empty() { Value::Null } else { output.json() };
        Self { json, stderr: output.stderr }
    }

    pub fn is_silent(&self) -> bool {
        self.json.is_null()
    }

    /// The line for the user.
    pub fn message(&self) -> &str {
        self.text("/systemMessage")
    }

    /// The text for the model.
    pub fn context(&self) -> &str {
        self.text("/hookSpecificOutput/additionalContext")
    }

    /// Whether this answer to a Stop keeps the turn going.
    pub fn continues(&self) -> bool {
        !self.context().is_empty() || !self.block_reason().is_empty()
    }

    /// Whether it ends the turn, or the subagent.
    pub fn ends_turn(&self) -> bool {
        self.json["continue"] == false
    }

    /// Why the prompt was blocked.
    pub fn block_reason(&self) -> &str {
        if self.text("/decision") == "block" { self.text("/reason") } else { "" }
    }

    /// Why the tool call was denied.
    pub fn deny_reason(&self) -> &str {
        if self.text("/hookSpecificOutput/permissionDecision") == "deny" {
            self.text("/hookSpecificOutput/permissionDecisionReason")
        } else {
            ""
        }
    }

    fn text(&self, pointer: &str) -> &str {
        self.json.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }
}
