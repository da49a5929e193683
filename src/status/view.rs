//! The sessions as scripts see them. These fields are a promise; the stored record's are not.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::claude::SessionId;
use crate::claude::background::Awaited;
use crate::claude::dialog::Dialog;
use crate::claude::event::BackgroundTask;
use crate::loops::view::PlanView;
use crate::loops::{Loop, LoopId, LoopState, Pause};
use crate::sys::clock::Timestamp;

const VERSION: u32 = 1;

#[derive(Debug, PartialEq, Serialize)]
pub struct StatusView {
    version: u32,
    /// The most urgent first.
    pub sessions: Vec<SessionView>,
    pub channels: BTreeMap<String, Channel>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct SessionView {
    /// `None` for a Claude Code that is known only from its pane.
    pub session_id: Option<SessionId>,
    #[serde(flatten)]
    pub phase: Phase,
    /// Which API error, when that or a retry is the detail.
    pub error: Option<String>,
    /// By when it will have gone on, when a retry is the detail.
    pub retry_at: Option<Timestamp>,
    pub source: Source,
    pub cwd: String,
    pub channel: Option<String>,
    pub pane: Option<String>,
    pub pid: Option<u32>,
    pub background: Vec<BackgroundTask>,
    #[serde(rename = "loop")]
    pub progress: Option<Progress>,
    pub context_percent: Option<u8>,
    pub context_tokens: Option<u64>,
    pub cache_expires_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Phase {
    pub state: SessionState,
    pub detail: Option<Detail>,
    pub since: Timestamp,
}

/// In order of urgency.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SessionState {
    Waiting,
    Busy,
    Idle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Detail {
    Permission,
    Question,
    Dialog,
    ApiError,
    Compacting,
    /// The turn is over, and a background subagent is not.
    Subagent,
    /// A loop waits for other background work.
    Background,
    /// After an API error, the session will go on by itself.
    Retry,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Hook,
    Inferred,
}

/// A tmux session, which shows the most urgent of the sessions in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Channel {
    pub state: SessionState,
    pub source: Source,
    #[serde(skip)]
    pub since: Timestamp,
}

/// A loop that has not ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Progress {
    pub id: LoopId,
    pub name: String,
    pub state: &'static str,
    pub reason: Option<&'static str>,
    pub round: u32,
    pub continuations: u32,
    pub rounds: Option<u32>,
    pub max: Option<u32>,
    pub plan: Option<PlanView>,
    pub tokens: Option<u64>,
    pub budget: Option<u64>,
    pub retry_at: Option<Timestamp>,
    pub awaiting: Option<Awaited>,
}

impl StatusView {
    pub fn new(mut sessions: Vec<SessionView>) -> Self {
        sessions.sort_by(|a, b| a.rank().cmp(&b.rank()));
        let mut channels = BTreeMap::new();
        for entry in &sessions {
            let Some(name) = &entry.channel else { continue };
            let Phase { state, since, .. } = entry.phase;
            let own = Channel { state, source: entry.source, since };
            let shown = channels.entry(name.clone()).or_insert(own);
            *shown = own.min(*shown);
        }
        Self { version: VERSION, sessions, channels }
    }

    pub fn in_state(&self, state: SessionState) -> impl Iterator<Item = &SessionView> {
        self.sessions.iter().filter(move |entry| entry.phase.state == state)
    }
}

impl SessionView {
    pub(super) fn new(id: Option<SessionId>, phase: Phase, source: Source, cwd: &Path) -> Self {
        Self {
            session_id: id,
            phase,
            error: None,
            retry_at: None,
            source,
            cwd: cwd.to_string_lossy().into(),
            channel: None,
            pane: None,
            pid: None,
            background: Vec::new(),
            progress: None,
            context_percent: None,
            context_tokens: None,
            cache_expires_at: None,
        }
    }

    /// The longest wait is first, and among the others the latest change.
    fn rank(&self) -> impl Ord {
        let Phase { state, since, .. } = self.phase;
        let direction = if state == SessionState::Waiting { 1 } else { -1 };
        (state, direction * since.as_millisecond(), &self.session_id, self.pid)
    }

    /// The last part of the folder's path.
    pub fn project(&self) -> &str {
        self.cwd.rsplit('/').find(|part| !part.is_empty()).unwrap_or(&self.cwd)
    }
}

impl SessionState {
    pub const ALL: [Self; 3] = [Self::Waiting, Self::Busy, Self::Idle];

    pub fn name(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Busy => "busy",
            Self::Idle => "idle",
        }
    }
}

impl From<Dialog> for Detail {
    fn from(dialog: Dialog) -> Self {
        match dialog {
            Dialog::Permission => Self::Permission,
            Dialog::Question => Self::Question,
            Dialog::Other => Self::Dialog,
        }
    }
}

impl Progress {
    /// The agent has stopped to ask for help.
    pub(super) fn is_blocked(&self) -> bool {
        self.reason == LoopState::Paused(Pause::Blocked).reason()
    }

    pub fn of(open: &Loop) -> Option<Self> {
        (!open.state.is_ended()).then(|| Self {
            id: open.id.clone(),
            name: open.name(),
            state: open.state.name(),
            reason: open.state.reason(),
            round: open.round(),
            continuations: open.continuations,
            rounds: open.spec.rounds,
            max: open.shown_max(),
            plan: PlanView::of(open),
            tokens: open.known_tokens(),
            budget: open.budget,
            retry_at: open.retry_at(),
            awaiting: open.awaited(),
        })
    }
}
