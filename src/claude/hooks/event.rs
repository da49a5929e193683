//! A hook's input. Unknown events and fields are ignored, and a field of an
//! unexpected type counts as absent.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use super::background::BackgroundTask;
use super::background::WakeUp;
use super::schedule::{self, Fingerprint};
use super::tool_call::subject_of;
use super::work::WorkStep;
use crate::claude::SessionId;
use crate::claude::json::Object;
pub use crate::claude::prompt::Author;
use crate::claude::prompt::as_typed;
use crate::text::redact::Redacted;

pub const MAX_BYTES: usize = 64 << 20;

#[derive(Clone, Debug)]
pub struct Event {
    pub name: String,
    pub session_id: SessionId,
    /// Follows the agent's `cd`.
    pub cwd: PathBuf,
    pub transcript: Option<PathBuf>,
    /// Names the turn.
    pub prompt_id: Option<String>,
    /// Set when the event is a subagent's, or a compaction's.
    pub agent_id: Option<String>,
    /// In tokens. Not reported before 2.1.345.
    pub context_window: Option<u64>,
    pub permission_mode: PermissionMode,
    pub kind: Kind,
}

#[derive(Clone, Debug)]
pub enum Kind {
    SessionStart {
        source: Start,
        cache_expired: Option<bool>,
    },
    SessionEnd(End),
    Prompt {
        text: String,
        author: Author,
    },
    PreTool(Tool),
    PermissionRequest(Tool),
    /// After a success or a failure.
    PostTool(Tool),
    /// After all the calls of one answer, even those that Claude Code has rejected itself.
    ToolBatch,
    Notification {
        kind: String,
    },
    SubagentStart,
    SubagentStop {
        background: Vec<BackgroundTask>,
    },
    Stop(Stop),
    StopFailure {
        error: String,
        context_full: bool,
    },
    Interrupt,
    PreCompact {
        trigger: String,
        input: Value,
    },
    PostCompact {
        summary: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    Startup,
    Resume,
    Clear,
    Compact,
    /// A copy of another session, or its continuation in the background.
    Fork,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum End {
    /// `/clear`: the process goes on with a new session.
    Clear,
    /// `/resume` or `/branch`: the process goes on with another session.
    Resume,
    Exit,
}

#[derive(Clone, Debug, Default)]
pub struct Tool {
    pub name: String,
    /// Set once it has succeeded, if it edited a file or wrote the to-do list.
    pub step: Option<WorkStep>,
    /// Set before it runs, if it schedules a prompt.
    pub schedules: Option<Fingerprint>,
    /// Set at a dialog: its command, file or question, on one line.
    pub subject: Option<Redacted>,
}

impl Tool {
    /// Whether it shows the user a plan to accept.
    pub fn presents_plan(&self) -> bool {
        self.name == "ExitPlanMode"
    }
}

#[derive(Clone, Debug, Default)]
pub struct Stop {
    pub message: String,
    pub background: Vec<BackgroundTask>,
    /// The session's scheduled prompts, but not those that the project's file holds.
    pub scheduled: Vec<Fingerprint>,
    pub wake_up: Option<WakeUp>,
    /// Some hook has continued this turn before.
    pub was_continued: bool,
}

/// Which tool calls open a dialog.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PermissionMode {
    Manual,
    Plan,
    /// One in which the user has chosen to be asked less, or one that is not reported.
    Other,
}

impl Event {
    /// `None` for an event that we do not know.
    pub fn parse(input: &[u8]) -> Result<Option<Self>> {
        // serde's own message could quote the input, which must stay out of the log.
        let fields = Object::parse(input).map_err(|error| {
            let (length, column) = (input.len(), error.column());
            anyhow!("the event is not a JSON object ({length} bytes, fault at column {column})")
        })?;
        let name = fields.text("hook_event_name");
        let name = name.context("the event has no hook_event_name")?;
        let Some(kind) = Kind::parse(&name, &fields, input) else {
            return Ok(None);
        };
        let session_id = fields.text("session_id").unwrap_or_default();
        let window = fields.object("context_window");
        Ok(Some(Self {
            session_id: session_id.try_into().map_err(anyhow::Error::msg)?,
            cwd: match fields.text("cwd") {
                Some(cwd) => cwd.into(),
                None => std::env::current_dir().unwrap_or_default(),
            },
            transcript: fields.text("transcript_path").map(PathBuf::from),
            prompt_id: fields.text("prompt_id"),
            agent_id: fields.text("agent_id"),
            context_window: window.get("context_window_size").filter(|&size| size > 0),
            permission_mode: match fields.text("permission_mode").as_deref() {
                Some("default" | "manual") => PermissionMode::Manual,
                Some("plan") => PermissionMode::Plan,
                _ => PermissionMode::Other,
            },
            name,
            kind,
        }))
    }

    /// In 2.1.220 a prompt that is absorbed into a running turn fires no event. No event gives
    /// the version, but only older ones leave out the window.
    pub fn may_miss_prompts(&self) -> bool {
        self.context_window.is_none()
    }

    /// What a person has typed, if that is what this event is.
    pub fn typed_prompt(&self) -> Option<&str> {
        match &self.kind {
            Kind::Prompt { text, author: Author::Person } => Some(text),
            _ => None,
        }
    }

    pub fn is_main_agent(&self) -> bool {
        self.agent_id.is_none()
    }
}

impl Kind {
    fn parse(name: &str, fields: &Object<'_>, input: &[u8]) -> Option<Self> {
        let text = |key| fields.text(key).unwrap_or_default();
        let tool = || Tool { name: text("tool_name"), ..Tool::default() };
        Some(match name {
            "SessionStart" => Self::SessionStart {
                source: match text("source").as_str() {
                    "startup" => Start::Startup,
                    "resume" => Start::Resume,
                    "clear" => Start::Clear,
                    "compact" => Start::Compact,
                    "fork" => Start::Fork,
                    _ => Start::Other,
                },
                cache_expired: fields.get("prompt_cache_likely_expired"),
            },
            "SessionEnd" => Self::SessionEnd(match text("reason").as_str() {
                "clear" => End::Clear,
                "resume" => End::Resume,
                _ => End::Exit,
            }),
            "UserPromptSubmit" => {
                let text = text("prompt");
                Self::Prompt { author: Author::of(&text), text: as_typed(text) }
            }
            "PreToolUse" => {
                let tool = tool();
                let schedules = schedule::by_tool(&tool.name, || fields.object("tool_input"));
                Self::PreTool(Tool { schedules, ..tool })
            }
            "PermissionRequest" => {
                let subject = subject_of(&fields.object("tool_input"));
                Self::PermissionRequest(Tool { subject, ..tool() })
            }
            "PostToolUse" => {
                let tool = tool();
                let step = WorkStep::of_tool(&tool.name, || fields.object("tool_input"));
                Self::PostTool(Tool { step, ..tool })
            }
            "PostToolUseFailure" => Self::PostTool(tool()),
            "PostToolBatch" => Self::ToolBatch,
            "Notification" => Self::Notification { kind: text("notification_type") },
            "SubagentStart" => Self::SubagentStart,
            "SubagentStop" => Self::SubagentStop { background: BackgroundTask::running(fields) },
            "Stop" => Self::Stop(Stop {
                message: text("last_assistant_message"),
                background: BackgroundTask::running(fields),
                scheduled: schedule::listed(fields, "session_crons"),
                wake_up: WakeUp::earliest(fields),
                was_continued: fields.get("stop_hook_active") == Some(true),
            }),
            "StopFailure" => Self::StopFailure {
                error: text("error"),
                context_full: means_context_full(&text("last_assistant_message")),
            },
            "Interrupt" => Self::Interrupt,
            "PreCompact" => Self::PreCompact {
                trigger: text("trigger"),
                input: serde_json::from_slice(input).unwrap_or_default(),
            },
            "PostCompact" => Self::PostCompact { summary: text("compact_summary") },
            _ => return None,
        })
    }

    pub fn is_tool_call(&self) -> bool {
        matches!(self, Self::PreTool(_) | Self::PostTool(_))
    }

    /// Whether Claude Code shows the user a message sent in reply.
    pub fn shows_messages(&self) -> bool {
        matches!(self, Self::SessionStart { .. } | Self::Prompt { .. } | Self::Stop(_))
    }
}

/// A full context has no error code of its own, only these words.
pub(in crate::claude) fn means_context_full(error_message: &str) -> bool {
    error_message.to_ascii_lowercase().contains("prompt is too long")
}
