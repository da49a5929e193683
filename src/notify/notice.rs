//! A notice, and handing it to `notify.command`. Its fields are a promise.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strum::IntoStaticStr;

use crate::claude::SessionId;
use crate::claude::hooks::event::Event;
use crate::config::Settings;
use crate::loops::wording::user::{self, Surface};
use crate::loops::{Loop, LoopStatus, Pause};
use crate::proof::template::Placeholders;
use crate::session::activity::Pane;
use crate::status::{Asking, Detail, Progress, SessionView, project_of};
use crate::sys::child::{self, Keep, Limits};
use crate::sys::{self, clock};
use crate::text;
use crate::text::redact::Redacted;

const LIMITS: Limits<'_> =
    Limits { timeout: Duration::from_secs(30), keep: Keep::End(0), abort: None };
const MAX_MESSAGE_BYTES: usize = 600;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Notice {
    #[serde(rename = "event")]
    pub occasion: Occasion,
    pub title: Redacted,
    pub message: Redacted,
    /// `None` if it is about the queue.
    pub session_id: Option<SessionId>,
    pub cwd: String,
    pub channel: Option<String>,
    #[serde(rename = "loop")]
    pub progress: Value,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Occasion {
    LoopEnded,
    LoopPaused,
    Waiting,
    QueueDone,
    QueueHeld,
}

fn place(name: &str) -> Redacted {
    Redacted::line(name, 60)
}

pub(super) fn message(text: &str) -> Redacted {
    Redacted::line(text, MAX_MESSAGE_BYTES)
}

impl Notice {
    pub fn of_loop(halted: &Loop) -> Self {
        let cwd = halted.workspace_root().to_string_lossy().into_owned();
        let surface = if halted.driver().is_run() { Surface::Run } else { Surface::Session };
        Self {
            occasion: if halted.status().is_ended() {
                Occasion::LoopEnded
            } else {
                Occasion::LoopPaused
            },
            title: Redacted::new(&format!(
                "{}Loop {} in {}",
                user::lead(halted.verdict()),
                halted.status(),
                place(project_of(&cwd))
            )),
            message: message(&user::state(halted, surface, clock::now())),
            session_id: Some(halted.session_id().clone()),
            cwd,
            channel: None,
            progress: json!(Progress::of(halted)),
        }
    }

    pub fn of_queue(occasion: Occasion, title: &str, text: &str, cwd: &str) -> Self {
        let (title, message, cwd) = (Redacted::new(title), message(text), cwd.into());
        Self {
            occasion,
            title,
            message,
            session_id: None,
            cwd,
            channel: None,
            progress: Value::Null,
        }
    }

    /// For a loop whose record is out of reach.
    pub fn of_fault(event: &Event, why: &str) -> Self {
        let (cwd, status) = (event.cwd.to_string_lossy(), LoopStatus::Paused(Pause::Fault));
        let title = format!("Loop {status} in {}", place(project_of(&cwd)));
        let text = format!("The loop has stopped: {why}");
        let session_id = Some(event.session_id.clone());
        Self { session_id, ..Self::of_queue(Occasion::LoopPaused, &title, &text, &cwd) }
    }

    /// `None` unless the session has a dialog open.
    pub fn of_dialog(session: &SessionView) -> Option<Self> {
        let what = match session.phase.detail? {
            Detail::Permission => "Needs permission",
            Detail::Question => "Has a question",
            Detail::Dialog => "Has a dialog open",
            _ => return None,
        };
        // A loop's call for help has had a notice of its own.
        if session.asking.as_ref().is_some_and(|asking| asking.tool.is_none()) {
            return None;
        }
        let asking =
            session.asking.as_ref().map(Asking::describe).map(|asking| format!(": {asking}"));
        let window = session.window.as_ref().map(|window| format!(" ({})", place(window)));
        Some(Self {
            occasion: Occasion::Waiting,
            title: Redacted::new(&format!(
                "Claude Code waits in {}{}",
                place(session.project()),
                window.unwrap_or_default()
            )),
            message: message(&(what.to_owned() + &asking.unwrap_or_default())),
            session_id: Some(session.session_id.clone()?),
            cwd: session.cwd.clone(),
            channel: session.channel.clone(),
            progress: json!(session.progress),
        })
    }

    /// Does nothing if no command is set.
    pub fn deliver(mut self, settings: &Settings) -> Result<()> {
        if settings.notify_command.is_empty() {
            return Ok(());
        }
        self.channel = self.channel.or_else(|| Pane::from_variables(sys::var)?.channel());
        let run = || {
            let command = self.placeholders().command(&settings.notify_command)?;
            let program = command.get_program().display().to_string();
            let input = serde_json::to_string(&self)? + "\n";
            let finished = child::run(command, input.as_bytes(), &LIMITS)
                .map_err(|error| anyhow!("it could not start {program}: {error}"))?;
            ensure!(finished.succeeded(), "it {}", finished.failure());
            Ok(())
        };
        run().context("notify.command failed")
    }

    fn placeholders(&self) -> Placeholders {
        // notify-send reads backslashes, and most desktops read markup.
        let escaped = text::escape_markup(&self.message).replace('\\', "\\\\");
        let values = vec![
            ("EVENT", <&str>::from(self.occasion).into()),
            ("TITLE", self.title.to_string()),
            ("MESSAGE", self.message.to_string()),
            ("MESSAGE_MARKUP", escaped),
            ("TITLE_JSON", json!(self.title).to_string()),
            ("MESSAGE_JSON", json!(self.message).to_string()),
            ("SESSION_ID", self.session_id.as_ref().map(SessionId::to_string).unwrap_or_default()),
            ("CWD", self.cwd.clone()),
            ("CHANNEL", self.channel.clone().unwrap_or_default()),
            ("LOOP_NAME", self.progress["name"].as_str().unwrap_or_default().into()),
        ];
        Placeholders { prefix: "CLAUDE_HOOKS_NOTICE_", values, lists: Vec::new() }
    }
}
