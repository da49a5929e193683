//! The record of one session in one Claude Code process.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::activity::Activity;
use super::idle::Idleness;
use super::turn::Turn;
use crate::claude::SessionId;
use crate::claude::hooks::background;
use crate::claude::hooks::event::{End, Event, Kind};
use crate::storage::{Store, live_name};
use crate::sys::clock::Timestamp;
use crate::sys::file::{self, Durability};
use crate::sys::process::Process;
use crate::sys::record::{self, Record, UnknownFields};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Live {
    pub session_id: SessionId,
    /// `None` if Claude Code did not name itself.
    pub process: Option<Process>,
    pub workspace_root: PathBuf,
    pub transcript: Option<PathBuf>,
    /// The registration that acts for this process.
    pub owner: Option<String>,
    /// The last event. Tool calls move it only about once a minute, to spare writes.
    pub active_at: Timestamp,
    /// The prompt that began the turn, or the last Stop if that is later.
    pub round_began_at: Timestamp,
    #[serde(default)]
    pub previous_round_began_at: Timestamp,
    /// Set while the process goes on with another session.
    pub ended: Option<End>,
    pub turn: Turn,
    /// Fingerprints of the warnings that the user has had.
    #[serde(rename = "told")]
    pub given_warnings: Vec<String>,
    /// Lines for the user that came up at an event that shows none.
    #[serde(rename = "untold")]
    pub pending_lines: Vec<String>,
    /// The same for a sequence that raises the terminal's notification.
    #[serde(default)]
    pub pending_alert: Option<String>,
    /// A person has typed a prompt during this turn, and the model does not have it yet.
    pub prompt_queued: bool,
    /// When a header typed during a turn began to wait for the model.
    pub loop_queued_at: Option<Timestamp>,
    /// This record was made after the session's start, so an earlier one may have been lost.
    #[serde(default)]
    pub missed_start: bool,
    /// The only sleeper that may wake this session.
    pub sleeper: Option<Process>,
    /// A process is waiting to send the notice if Claude Code is killed.
    #[serde(default)]
    pub has_witness: bool,
    /// As the last prompt's hook found it.
    #[serde(default)]
    pub has_outdated_hooks: bool,
    #[serde(default, rename = "hush")]
    pub blocked_prompts: Option<BlockedPrompts>,
    /// The hooks that wait to decline a dialog.
    #[serde(default)]
    pub decliners: Vec<Decliner>,
    #[serde(default)]
    pub working_teammates: Vec<String>,
    pub handoff: Idleness,
    /// `None` while the feature is off.
    pub status: Option<Activity>,
    #[serde(flatten)]
    unknown: UnknownFields,
}

/// The machines' prompts that are kept from the model until a person next types one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BlockedPrompts {
    /// Claude Code's own prompt after a usage limit, unless the loop is still waiting for it.
    LimitReset,
    /// All of them, since a loop has spent its budget or its time.
    Everything,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decliner {
    pub process: Process,
    /// The identity of the call that the dialog is about.
    pub call: u64,
}

impl Record for Live {
    const DURABILITY: Durability = Durability::Volatile;
}

impl Live {
    pub fn new(event: &Event, process: Option<Process>, root: PathBuf, now: Timestamp) -> Self {
        Self {
            session_id: event.session_id.clone(),
            process,
            workspace_root: root,
            transcript: event.transcript.clone(),
            owner: None,
            active_at: now,
            round_began_at: now,
            previous_round_began_at: now,
            ended: None,
            turn: Turn::default(),
            given_warnings: Vec::new(),
            pending_lines: Vec::new(),
            pending_alert: None,
            prompt_queued: false,
            loop_queued_at: None,
            missed_start: !matches!(event.kind, Kind::SessionStart { .. }),
            sleeper: None,
            has_witness: false,
            has_outdated_hooks: false,
            blocked_prompts: None,
            decliners: Vec::new(),
            working_teammates: Vec::new(),
            handoff: Idleness::default(),
            status: None,
            unknown: UnknownFields::default(),
        }
    }

    pub(super) fn follow_teammates(&mut self, event: &Event) {
        let Some(agent) = event.agent_id.as_ref().filter(|id| background::is_teammate(id)) else {
            return;
        };
        let has_stopped =
            matches!(event.kind, Kind::SubagentStop { .. } | Kind::StopFailure { .. });
        if has_stopped {
            self.working_teammates.retain(|working| working != agent);
        } else if !self.working_teammates.contains(agent) {
            self.working_teammates.push(agent.clone());
        }
    }

    /// Whether `registration` is the one to act on `event`.
    ///
    /// Hooks that are registered twice run twice. Whichever first sees a turn acts for all
    /// of it, so removing one registration from a running session loses nothing.
    pub fn claim(&mut self, registration: &str, event: &Event) -> bool {
        if self.owner.is_none() || self.turn.is_begun_by(event) {
            self.owner = Some(registration.into());
        }
        self.owner.as_deref() == Some(registration)
    }
}

impl Store {
    /// The readable live records whose session id and pid are `wanted`.
    pub fn live_records<F: Fn(&str, u32) -> bool>(
        &self,
        wanted: F,
    ) -> impl Iterator<Item = (PathBuf, Live)> + use<F> {
        file::list(&self.live_dir()).filter_map(move |path| {
            let (id, pid) = live_name(&path)?;
            wanted(id, pid).then_some(())?;
            let live = record::load(&path).ok()??;
            Some((path, live))
        })
    }

    /// The session's live records, one for each process that has it open.
    pub fn lives_of<'a>(&self, id: &'a SessionId) -> impl Iterator<Item = Live> + use<'a> {
        self.live_records(|session, _| session == id.as_str()).map(|(_, live)| live)
    }
}
