//! Which conversation a Claude Code has, and which prompt it begins with.

use std::path::{Path, PathBuf};

use crate::claude::SessionId;
use crate::claude::host::{env, traces};
use crate::claude::prompt::{RESUME_LEAD_IN, RUN_LEAD_IN};
use crate::claude::transcript::spending;
use crate::loops::Loop;
use crate::loops::wording::model;
use crate::storage::Store;

pub struct Conversation {
    pub session_id: SessionId,
    /// The session that it goes on from, which is another if that one is copied.
    earlier: Option<SessionId>,
    pub args: Vec<String>,
    pub prompt: String,
}

impl Conversation {
    pub fn new() -> Self {
        let session_id = SessionId::random();
        let args = vec!["--session-id".into(), session_id.to_string()];
        Self { session_id, earlier: None, args, prompt: String::new() }
    }

    /// In a session that the user's flags name.
    pub fn named(session_id: SessionId) -> Self {
        let earlier = Some(session_id.clone());
        Self { session_id, earlier, args: Vec::new(), prompt: String::new() }
    }

    /// The one that `stored` ran in, or a copy if that is in use. If it cannot go on, a new one.
    pub fn after(stored: &Loop, store: &Store, claude_dir: Option<&Path>) -> Self {
        let session = stored.session_id();
        if !stored.can_keep_conversation() || transcript_of(session, claude_dir).is_none() {
            return Self::new();
        }
        let is_in_use = store.lives_of(session).any(|live| {
            live.ended.is_none() && live.process.is_some_and(|process| !process.has_ended())
        });
        let mut next = if is_in_use { Self::new() } else { Self::named(session.clone()) };
        next.args.extend(["--resume".into(), session.to_string()]);
        next.args.extend(is_in_use.then(|| "--fork-session".into()));
        Self { earlier: Some(session.clone()), ..next }
    }

    /// The lead-in keeps a task that starts with a slash from being read as a command.
    pub fn opening(task: &str) -> String {
        format!("{RUN_LEAD_IN}\n\n{task}")
    }

    /// For a loop that goes on. A new conversation needs the user's `message`, and an old one
    /// only what it has not heard of that.
    pub fn prompt_for(&self, current: &Loop, message: &str, unheard: &str) -> String {
        match (&self.earlier, message) {
            (Some(_), _) => format!("{RESUME_LEAD_IN}\n\n{unheard}").trim_end().into(),
            (None, "") => Self::opening(&current.spec.task),
            (None, _) => Self::opening(&model::task_with_message(&current.spec.task, message)),
        }
    }

    pub fn transcript(&self, claude_dir: Option<&Path>) -> Option<PathBuf> {
        transcript_of(&self.session_id, claude_dir)
    }

    /// Claude Code's figure for a session includes what it cost before it was resumed.
    pub fn dollars_so_far(&self, claude_dir: Option<&Path>) -> Option<f64> {
        spending::dollars(&transcript_of(self.earlier.as_ref()?, claude_dir)?)
    }

    pub fn dollars_at_end(&self, claude_dir: Option<&Path>) -> Option<f64> {
        spending::dollars(&self.transcript(claude_dir)?)
    }
}

pub(super) fn transcript_of(session: &SessionId, claude_dir: Option<&Path>) -> Option<PathBuf> {
    traces::find_transcript(&claude_dir.map(Path::to_owned).or_else(env::config_dir)?, session)
}
