//! A hook's output: what the features have to say, as the JSON that Claude Code reads.

use serde_json::{Map, Value, json};

use super::event::{Event, Kind};
use crate::text;

/// Claude Code cuts each text at this many UTF-16 units.
pub const MAX_CHARS: usize = 10_000;

#[derive(Debug, Default)]
pub struct Reply {
    lines: Vec<String>,
    context: Vec<String>,
    refusal: Option<String>,
    continues: bool,
    /// Why the turn is ended, for the user.
    ending: Option<String>,
    terminal_sequence: Option<String>,
    during_turn: bool,
}

impl Reply {
    /// Shows the user one line. The model does not see it.
    pub fn tell(&mut self, line: impl AsRef<str>) {
        self.lines.push(text::one_line(line.as_ref(), 2000));
    }

    /// Gives the model some text. At a Stop it is sent only if the turn goes on.
    pub fn instruct(&mut self, text: impl Into<String>) {
        self.context.push(text.into());
    }

    /// At a Stop: sends the agent back to work, with `text`.
    pub fn continue_turn(&mut self, text: impl Into<String>) {
        self.instruct(text);
        self.continue_if_instructed();
    }

    pub fn continue_if_instructed(&mut self) {
        self.continues = !self.context.is_empty();
    }

    /// Keeps a prompt from the model and shows `reason` to the user, or denies a tool call
    /// or a permission.
    pub fn refuse(&mut self, reason: impl AsRef<str>) {
        self.refusal = Some(text::printable(reason.as_ref()));
    }

    /// Ends the turn, or the subagent, and denies a call that is about to run. No Stop follows.
    pub fn end_turn(&mut self, reason: impl AsRef<str>) {
        // Without a denial the tool would still run.
        self.refuse(&reason);
        self.ending = Some(text::one_line(reason.as_ref(), 2000));
    }

    /// Claude Code takes only a notification or a bell.
    pub fn write_to_terminal(&mut self, sequence: String) {
        self.terminal_sequence = Some(sequence);
    }

    pub fn ends_turn(&self) -> bool {
        self.ending.is_some()
    }

    /// Notes that the event came while a turn was running.
    pub fn during_turn() -> Self {
        Self { during_turn: true, ..Self::default() }
    }

    pub fn is_refusal(&self) -> bool {
        self.refusal.is_some()
    }

    /// For a Stop: whether the turn goes on.
    pub fn continues(&self) -> bool {
        self.continues
    }

    /// `None` when there is nothing to say.
    pub fn render(mut self, event: &Event) -> Option<String> {
        let mut reply = Map::new();
        let mut specific = Map::new();
        match (self.refusal, &event.kind) {
            (Some(reason), Kind::Prompt { .. }) => {
                // A blocked prompt shows its reason and nothing else.
                self.lines.insert(0, reason);
                reply.insert("decision".into(), "block".into());
                let mut reason = std::mem::take(&mut self.lines).join("\n");
                if self.during_turn {
                    // Only the last line is shown then, and the prompt returns to the input box.
                    reason = reason.replace('\n', " ");
                    specific.insert("suppressOriginalPrompt".into(), true.into());
                }
                reply.insert("reason".into(), fit(&reason));
            }
            (Some(reason), Kind::PreTool(_)) => {
                specific.insert("permissionDecision".into(), "deny".into());
                specific.insert("permissionDecisionReason".into(), fit(&reason));
            }
            (Some(reason), Kind::PermissionRequest(_)) => {
                let denial = json!({ "behavior": "deny", "message": fit(&reason) });
                specific.insert("decision".into(), denial);
            }
            // Claude Code takes any text for the model as a continuation.
            (_, Kind::Stop(_)) if !self.continues => {}
            _ if self.context.is_empty() => {}
            _ => {
                specific.insert("additionalContext".into(), fit(&self.context.join("\n\n")));
            }
        }
        if let Some(sequence) = self.terminal_sequence {
            reply.insert("terminalSequence".into(), sequence.into());
        }
        if let Some(reason) = self.ending {
            reply.insert("continue".into(), false.into());
            reply.insert("stopReason".into(), reason.into());
        }
        if !self.lines.is_empty() {
            reply.insert("systemMessage".into(), fit(&self.lines.join("\n")));
        }
        if !specific.is_empty() {
            specific.insert("hookEventName".into(), json!(event.name));
            reply.insert("hookSpecificOutput".into(), specific.into());
        }
        (!reply.is_empty()).then(|| Value::from(reply).to_string())
    }
}

fn fit(text: &str) -> Value {
    start(text, MAX_CHARS).into()
}

/// As Claude Code counts, which is never less than a person would.
pub fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

/// As much of `text` as has a [`length`] of at most `room`.
pub fn start(text: &str, room: usize) -> &str {
    let mut used = 0;
    let overflows = |c: char| {
        used += c.len_utf16();
        used > room
    };
    &text[..text.find(overflows).unwrap_or(text.len())]
}
