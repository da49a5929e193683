//! Work that goes on after the agent has stopped.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::claude::json::Object;
use crate::sys::clock::Timestamp;

/// Work that is still running.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BackgroundTask {
    pub id: String,
    /// `shell`, `subagent`, or whatever else Claude Code reports.
    pub kind: String,
}

impl BackgroundTask {
    pub fn is_subagent(&self) -> bool {
        self.kind == "subagent"
    }

    pub(super) fn running(fields: &Object<'_>) -> Vec<Self> {
        let tasks: Vec<Object<'_>> = fields.get("background_tasks").unwrap_or_default();
        let running = tasks.iter().filter(|task| {
            matches!(task.text("status").as_deref(), None | Some("running" | "pending"))
        });
        running
            .map(|task| Self {
                id: task.text("id").unwrap_or_default(),
                kind: task.text("type").unwrap_or_default(),
            })
            .collect()
    }
}

/// A prompt that is scheduled to come once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WakeUp {
    /// 2.1.220 does not say.
    pub at: Option<Timestamp>,
}

impl WakeUp {
    pub(super) fn earliest(fields: &Object<'_>) -> Option<Self> {
        let tasks: Vec<Object<'_>> = fields.get("session_crons").unwrap_or_default();
        let once = tasks.iter().filter(|task| task.get("recurring") == Some(false));
        let time = |task: &Object<'_>| {
            Timestamp::from_millisecond(task.get::<f64>("next_fire_at")? as i64).ok()
        };
        once.map(|task| Self { at: time(task) }).min()
    }
}

/// What a session can wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Awaited {
    Subagent,
    Workflow,
    Teammate,
    WakeUp,
    /// A command, or anything else that may never end.
    Shell,
}

impl Awaited {
    /// Whether it is a model at work, which will report back.
    pub fn is_agent(self) -> bool {
        matches!(self, Self::Subagent | Self::Workflow | Self::Teammate)
    }
}

/// What is left running at a Stop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Background {
    pub agent: Option<Awaited>,
    pub wake_up: Option<WakeUp>,
    pub has_shell: bool,
}

impl Background {
    /// An idle teammate is listed as running too, so only its own events tell that it works.
    pub fn of(
        tasks: &[BackgroundTask],
        wake_up: Option<WakeUp>,
        has_working_teammate: bool,
    ) -> Self {
        let has = |kind: &str| tasks.iter().any(|task| task.kind == kind);
        let agents = [
            (has("subagent"), Awaited::Subagent),
            (has("workflow"), Awaited::Workflow),
            (has("teammate") && has_working_teammate, Awaited::Teammate),
        ];
        Self {
            agent: agents.into_iter().find_map(|(is_there, agent)| is_there.then_some(agent)),
            wake_up,
            has_shell: tasks.iter().any(|task| task.kind != "teammate"),
        }
    }
}

/// A teammate's id has its name in it, as in `amate-fc34a53c76af9e83`.
pub fn is_teammate(agent_id: &str) -> bool {
    agent_id.contains('-')
}
