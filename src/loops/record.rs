//! A loop as it is now, and what can be asked of it. Only `rules` changes it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::spending::Spending;
use super::waking::{Outage, Wake};
use super::{LoopId, LoopState, Spec};
use crate::claude::SessionId;
use crate::config::Settings;
use crate::proof::Rejection;
use crate::proof::changes::FirstCommit;
use crate::proof::survey::Survey;
use crate::session::Live;
use crate::sys::clock::{self, Timestamp};
use crate::sys::process::Process;
use crate::sys::record::{Record, UnknownFields};
use crate::text::redact::{self, Redacted};

const UNSEEN_FOR: Duration = Duration::from_secs(86_400);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loop {
    pub id: LoopId,
    /// The session that holds it.
    pub session_id: SessionId,
    pub workspace_root: PathBuf,
    /// What was asked at the start. It never changes.
    pub spec: Spec,
    #[serde(rename = "status")]
    pub state: LoopState,
    /// More about the reason for a pause or an end.
    pub detail: Option<Redacted>,
    pub started_at: Timestamp,
    pub updated_at: Timestamp,
    pub continuations: u32,
    /// Its own ceiling on continuations. Unless given, it is set once the floors are met.
    pub max: Option<u32>,
    /// Counted from the start.
    pub deadline_seconds: Option<u64>,
    #[serde(default)]
    pub configured: ConfiguredLimits,
    /// Its own ceiling on tokens.
    pub budget: Option<u64>,
    #[serde(default)]
    pub spending: Spending,
    /// Nobody will answer a dialog.
    #[serde(default)]
    pub away: bool,
    /// When its session is to be woken, unless something else does that first.
    pub wake: Option<Wake>,
    pub outage: Option<Outage>,
    /// Rounds in a row with no progress.
    #[serde(default)]
    pub idle_rounds: u32,
    /// Those of them that took over a minute.
    #[serde(default)]
    pub slow_idle_rounds: u32,
    /// Waits in a row that began with no progress.
    #[serde(default)]
    pub idle_waits: u32,
    #[serde(default)]
    pub waits_in_round: u32,
    /// Finished background work has lifted a stall, and no progress has come of that.
    #[serde(default)]
    pub was_revived: bool,
    #[serde(default)]
    pub nudged: bool,
    /// The agent ran `loop done` in this round.
    #[serde(default)]
    pub claimed: bool,
    /// The process whose stops this loop answers. With none, any in its session may take it.
    pub process: Option<Process>,
    /// When the agent in this conversation was first told of it.
    pub briefed_at: Option<Timestamp>,
    /// The hook that is running a check, a review or a command for it.
    pub worker: Option<Process>,
    /// The user has seen the present pause or end.
    #[serde(default)]
    pub announced: bool,
    /// The present pause or end is not the user's own doing, and no notice has gone out for it.
    #[serde(default)]
    pub owes_notice: bool,
    /// No person has typed a prompt since the present pause or end.
    #[serde(default)]
    pub is_unanswered: bool,
    /// The end of the agent's last round.
    pub last_message: Option<Redacted>,
    /// Once it has ended: what the agent may start after it.
    #[serde(default)]
    pub sequel: Sequel,
    #[serde(default)]
    pub evidence: Box<Evidence>,
    /// What the line that starts it has to warn of.
    #[serde(default)]
    pub caveats: Vec<String>,
    /// Under `run --fresh`: what its latest contexts did, oldest first.
    #[serde(default)]
    pub earlier_contexts: Vec<Redacted>,
    /// `run` chose its session, which is the right one even if `--worktree` starts it elsewhere.
    #[serde(default)]
    pub is_from_run: bool,
    /// Under `run --fresh`: it is between two contexts.
    #[serde(default)]
    pub awaits_context: bool,
    /// Its check or reviewer was killed. The agent had stopped by then, so no turn is running.
    #[serde(default)]
    pub was_cut_short: bool,
    /// How much of the history file is valid. What follows is from a writer that was killed.
    pub history_bytes: Option<u64>,
    #[serde(flatten)]
    unknown: UnknownFields,
}

impl Record for Loop {
    const VERSION: u32 = 2;
}

/// What is known of the work, apart from the agent's word.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    pub start: Survey,
    /// As of the last round's end.
    pub latest: Survey,
    /// The proof's files that the agent has been asked to restore or explain.
    pub asked_about: Vec<PathBuf>,
    pub awaits_answer: bool,
    pub answer: Option<Redacted>,
    pub rejection: Option<Rejection>,
    pub first_commit: Option<FirstCommit>,
    /// How long the worktree's reflog was at the start.
    pub reflog_bytes: u64,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

/// The config's limits, as low as they have been since a person last raised them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConfiguredLimits {
    pub default_max: u32,
    pub hard_max: u32,
}

impl Default for ConfiguredLimits {
    fn default() -> Self {
        Self { default_max: u32::MAX, hard_max: u32::MAX }
    }
}

impl Evidence {
    /// Where the last round ended, if that was not in the loop's own folder.
    pub fn worktree(&self) -> Option<&Path> {
        self.latest.checkpoint.as_ref()?.worktree.as_deref()
    }
}

impl ConfiguredLimits {
    pub fn of(settings: &Settings) -> Self {
        Self { default_max: settings.default_max.0, hard_max: settings.hard_max.0 }
    }

    pub fn lower_of(self, other: Self) -> Self {
        Self {
            default_max: self.default_max.min(other.default_max),
            hard_max: self.hard_max.min(other.hard_max),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sequel {
    /// A person has spoken since the end.
    #[default]
    Any,
    /// A loop within what this one had left.
    Remainder,
    /// It was waiting for a person, or a person ended it.
    None,
}

/// Where a loop can run: a session, in one Claude Code process.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Seat {
    pub session_id: SessionId,
    pub process: Option<Process>,
    pub workspace_root: PathBuf,
}

impl From<&Live> for Seat {
    fn from(live: &Live) -> Self {
        Self {
            session_id: live.session_id.clone(),
            process: live.process.clone(),
            workspace_root: live.workspace_root.clone(),
        }
    }
}

impl Loop {
    /// A loop that has not been started yet.
    pub fn draft(id: LoopId, spec: Spec, seat: Seat, now: Timestamp) -> Self {
        Self {
            id,
            session_id: seat.session_id,
            workspace_root: seat.workspace_root,
            max: spec.max,
            deadline_seconds: spec.seconds_to_deadline(now),
            budget: spec.budget,
            away: spec.away,
            spec,
            state: LoopState::Active,
            detail: None,
            started_at: now,
            updated_at: now,
            continuations: 0,
            configured: ConfiguredLimits::default(),
            spending: Spending { counted_from: Some(now), ..Spending::default() },
            wake: None,
            outage: None,
            idle_rounds: 0,
            slow_idle_rounds: 0,
            idle_waits: 0,
            waits_in_round: 0,
            was_revived: false,
            nudged: false,
            claimed: false,
            process: seat.process,
            briefed_at: None,
            worker: None,
            announced: true,
            owes_notice: false,
            is_unanswered: false,
            last_message: None,
            sequel: Sequel::Any,
            evidence: Box::default(),
            caveats: Vec::new(),
            earlier_contexts: Vec::new(),
            is_from_run: false,
            awaits_context: false,
            was_cut_short: false,
            history_bytes: Some(0),
            unknown: UnknownFields::default(),
        }
    }

    /// The given name, else the task's first words.
    pub fn name(&self) -> String {
        let from_task = || slug(&redact::excerpt(&self.spec.task, 200), 4);
        self.spec.name.clone().unwrap_or_else(from_task)
    }

    pub fn slug(&self) -> String {
        slug(&self.name(), usize::MAX)
    }

    /// The round that is running, or that ran last.
    pub fn round(&self) -> u32 {
        self.continuations.saturating_add(1)
    }

    pub fn rounds_owed(&self) -> u32 {
        self.spec.rounds.unwrap_or(0).saturating_sub(self.round())
    }

    /// Until `min` has passed.
    pub fn time_owed(&self, now: Timestamp) -> Duration {
        let min = Duration::from_secs(self.spec.min_seconds.unwrap_or(0));
        min.saturating_sub(clock::between(self.started_at, now))
    }

    pub fn floors_met(&self, now: Timestamp) -> bool {
        self.rounds_owed() == 0 && self.time_owed(now).is_zero()
    }

    /// The most continuations that it may have.
    pub fn ceiling(&self) -> u32 {
        self.max.unwrap_or(u32::MAX).min(self.configured.hard_max)
    }

    /// The ceiling, once it has one of its own.
    pub fn shown_max(&self) -> Option<u32> {
        self.max.map(|_| self.ceiling())
    }

    pub fn most_rounds(&self) -> Option<u32> {
        self.shown_max().map(|max| max.saturating_add(1))
    }

    /// Whether only a person can make it go on, and none has been there since it halted.
    pub fn needs_user(&self) -> bool {
        self.is_unanswered
            && match self.state {
                LoopState::Active => false,
                LoopState::Paused(_) => self.retry_at().is_none(),
                LoopState::Ended(ending) => ending.is_ceiling(),
            }
    }

    pub fn is_at_ceiling(&self) -> bool {
        self.continuations >= self.ceiling()
    }

    pub fn deadline(&self) -> Option<Timestamp> {
        Some(clock::after(self.started_at, Duration::from_secs(self.deadline_seconds?)))
    }

    pub fn is_overdue(&self, now: Timestamp) -> bool {
        self.deadline().is_some_and(|deadline| deadline <= now)
    }

    /// It was started from outside its session, and nothing has happened to it since.
    pub fn has_never_run(&self) -> bool {
        self.briefed_at.is_none() && self.updated_at == self.started_at
    }

    pub fn shares_project_with(&self, seat: &Seat) -> bool {
        let (ours, theirs) = (&self.workspace_root, &seat.workspace_root);
        ours.starts_with(theirs) || theirs.starts_with(ours)
    }

    pub fn seat(&self) -> Seat {
        let Self { session_id, process, workspace_root, .. } = self;
        let (session_id, process) = (session_id.clone(), process.clone());
        Seat { session_id, process, workspace_root: workspace_root.clone() }
    }

    /// Whether it is active, and answers the stops of `seat`.
    pub fn runs_at(&self, seat: &Seat) -> bool {
        let is_its_process = match self.process {
            Some(_) => self.process == seat.process,
            None => self.is_from_run || !self.has_never_run() || self.shares_project_with(seat),
        };
        self.state == LoopState::Active && self.session_id == seat.session_id && is_its_process
    }

    pub fn runs_elsewhere(&self, seat: &Seat) -> bool {
        self.state == LoopState::Active && !self.runs_at(seat)
    }

    /// The process that runs it, or that is to retry it.
    pub fn holder(&self) -> Option<&Process> {
        match self.state {
            LoopState::Active => self.process.as_ref(),
            _ => self.wake.as_ref()?.by.as_ref(),
        }
    }

    /// Whether that process was killed, which no event reports.
    pub fn is_orphaned(&self) -> bool {
        // A container may be long gone, and nothing outside it can tell.
        let is_forgotten = || clock::between(self.updated_at, clock::now()) > UNSEEN_FOR;
        self.holder().is_some_and(|process| {
            process.has_ended()
                || (process.is_out_of_sight() && self.retry_at().is_none() && is_forgotten())
        })
    }
}

fn slug(text: &str, max_words: usize) -> String {
    let start = &text[..text.floor_char_boundary(200)];
    let words = start.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let slug = words.take(max_words).collect::<Vec<_>>().join("-").to_lowercase();
    match slug[..slug.floor_char_boundary(48)].trim_end_matches('-') {
        "" => "loop".into(),
        slug => slug.into(),
    }
}
