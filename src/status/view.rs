//! The sessions as scripts see them. These fields are a promise; the stored record's are not.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Progress, Queue, RecentLoop};
use crate::claude::SessionId;
use crate::claude::hooks::dialog::{self, Dialog};
use crate::claude::hooks::event::BackgroundTask;
use crate::queue::view::JobRow;
use crate::session::activity::Pane;
use crate::sys::clock::Timestamp;
use crate::text::redact::Redacted;

const VERSION: u32 = 1;

#[derive(Debug, PartialEq, Serialize)]
pub struct StatusView {
    version: u32,
    /// The most urgent first.
    pub sessions: Vec<SessionView>,
    pub channels: BTreeMap<String, Channel>,
    /// The last day's, and older ones that wait for the user. The latest change is first.
    pub loops: Vec<RecentLoop>,
    /// Those that are neither accepted nor dropped.
    pub jobs: Vec<JobRow>,
    pub queue: Queue,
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
    /// As in `work:1`, or outside tmux `pts/3`.
    pub window: Option<String>,
    pub pane: Option<String>,
    #[serde(skip)]
    pub tmux_pane: Option<Pane>,
    pub asking: Option<Asking>,
    pub pid: Option<u32>,
    pub background: Vec<BackgroundTask>,
    #[serde(rename = "loop")]
    pub progress: Option<Progress>,
    /// A loop that has ended since the user's last prompt.
    pub last_loop: Option<Progress>,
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
    /// Only the user can make its loop go on.
    Loop,
    /// Ctrl-Z has stopped it in the middle of its work.
    Suspended,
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

/// What a session waits to be told.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Asking {
    /// `None` for a loop's call for help.
    pub tool: Option<String>,
    pub text: Option<Redacted>,
}

impl StatusView {
    pub fn new(
        mut sessions: Vec<SessionView>,
        loops: Vec<RecentLoop>,
        jobs: Vec<JobRow>,
        queue: Queue,
    ) -> Self {
        sessions.sort_by(|a, b| a.rank().cmp(&b.rank()));
        let mut channels = BTreeMap::new();
        for entry in &sessions {
            let Some(name) = &entry.channel else { continue };
            let Phase { state, since, .. } = entry.phase;
            let own = Channel { state, source: entry.source, since };
            let shown = channels.entry(name.clone()).or_insert(own);
            *shown = own.min(*shown);
        }
        Self { version: VERSION, sessions, channels, loops, jobs, queue }
    }

    /// Without any text from a session, though with the names of tools and of loops.
    pub fn without_text(mut self) -> Self {
        self.sessions
            .iter_mut()
            .filter_map(|entry| entry.asking.as_mut())
            .for_each(|asking| asking.text = None);
        self.loops.iter_mut().for_each(|shown| shown.detail = None);
        self.jobs.iter_mut().for_each(JobRow::drop_text);
        self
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
            window: None,
            pane: None,
            tmux_pane: None,
            asking: None,
            pid: None,
            background: Vec::new(),
            progress: None,
            last_loop: None,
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

    pub fn project(&self) -> &str {
        project_of(&self.cwd)
    }

    /// Its loop, open or just ended.
    pub fn any_loop(&self) -> Option<&Progress> {
        self.progress.as_ref().or(self.last_loop.as_ref())
    }
}

/// The last part of a folder's path.
pub fn project_of(folder: &str) -> &str {
    folder.rsplit('/').find(|part| !part.is_empty()).unwrap_or(folder)
}

impl Asking {
    /// "Bash rm -r build", or just the question.
    pub fn describe(&self) -> String {
        let tool = self.tool.as_deref().filter(|tool| !dialog::asks_question(tool));
        tool.into_iter().chain(self.text.as_deref()).collect::<Vec<_>>().join(" ")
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
