//! A loop as it is stored, and the changes that it can go through.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Ending, Pause, Spec, State};
use crate::claude::SessionId;
use crate::config::Settings;
use crate::session::Live;
use crate::sys::clock::{self, Timestamp};
use crate::sys::process::Process;
use crate::sys::record::Record;
use crate::text;

const MAX_LOG_ENTRIES: usize = 1000;
const MAX_DETAIL_BYTES: usize = 400;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loop {
    pub session_id: SessionId,
    pub workspace_root: PathBuf,
    pub spec: Spec,
    pub status: State,
    /// More about the reason for a pause or an end.
    pub detail: Option<String>,
    pub started_at: Timestamp,
    pub updated_at: Timestamp,
    pub continuations: u32,
    /// The ceiling on continuations. Unless given, it is set once the floors are met.
    pub max: Option<u32>,
    /// Rounds in a row with no tool call.
    pub idle_rounds: u32,
    pub nudged: bool,
    /// The agent ran `loop done` in this round.
    pub claimed: bool,
    /// The Claude Code that it holds.
    pub process: Option<Process>,
    /// False for a loop started from outside, until a hook of its session sees it.
    pub attached: bool,
    /// The hook that is running a check, a review or a command for it.
    pub worker: Option<Process>,
    /// The user has seen the present pause or end.
    pub announced: bool,
    /// For the reviewer: the repository as it was at the start.
    pub baseline: Option<Baseline>,
    pub log: Vec<Entry>,
}

impl Record for Loop {}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Baseline {
    /// A commit, or the empty tree.
    pub revision: String,
    /// `git status --short`.
    pub dirty: String,
}

/// One line of `loop log`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub at: Timestamp,
    pub round: u32,
    /// What was decided (`continue`, `paused`, …), or which step ran (`check`, `review`, …).
    pub decision: String,
    /// The reason for the decision, or the outcome of the step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
}

impl Entry {
    pub fn new(decision: &str, reason: Option<&str>, detail: Option<&str>) -> Self {
        Self {
            decision: decision.into(),
            reason: reason.map(String::from),
            detail: detail.map(brief).filter(|detail| !detail.is_empty()),
            ..Self::default()
        }
    }
}

fn brief(detail: &str) -> String {
    text::one_line(detail, MAX_DETAIL_BYTES)
}

impl Loop {
    pub fn new(
        spec: Spec,
        session_id: SessionId,
        workspace_root: PathBuf,
        settings: &Settings,
        now: Timestamp,
    ) -> Self {
        let mut started = Self {
            session_id,
            workspace_root,
            max: spec.max,
            spec,
            status: State::Active,
            detail: None,
            started_at: now,
            updated_at: now,
            continuations: 0,
            idle_rounds: 0,
            nudged: false,
            claimed: false,
            process: None,
            attached: false,
            worker: None,
            announced: true,
            baseline: None,
            log: Vec::new(),
        };
        started.settle_max(settings, now);
        started.note(Entry::new("start", None, None), now);
        started
    }

    /// The given name, else the task's first words.
    pub fn name(&self) -> String {
        let from_task = || slug(&self.spec.task, 4);
        self.spec.name.clone().unwrap_or_else(from_task)
    }

    pub fn slug(&self) -> String {
        slug(&self.name(), usize::MAX)
    }

    /// The round that is running, or that ran last.
    pub fn round(&self) -> u32 {
        self.continuations.saturating_add(1)
    }

    pub fn rounds_left(&self) -> u32 {
        self.spec.rounds.unwrap_or(0).saturating_sub(self.round())
    }

    /// Until `min` has passed.
    pub fn time_left(&self, now: Timestamp) -> Duration {
        let min = Duration::from_secs(self.spec.min_seconds.unwrap_or(0));
        min.saturating_sub(clock::between(self.started_at, now))
    }

    pub fn floors_met(&self, now: Timestamp) -> bool {
        self.rounds_left() == 0 && self.time_left(now).is_zero()
    }

    pub fn deadline(&self) -> Option<Timestamp> {
        let allowed = Duration::from_secs(self.spec.deadline_seconds?);
        Some(clock::after(self.started_at, allowed))
    }

    pub fn is_overdue(&self, now: Timestamp) -> bool {
        self.deadline().is_some_and(|deadline| deadline <= now)
    }

    /// Fixes the default ceiling as soon as it is known what the floors take.
    pub(super) fn settle_max(&mut self, settings: &Settings, now: Timestamp) {
        if self.max.is_none() && self.time_left(now).is_zero() {
            let floors = self.continuations + self.rounds_left();
            self.max = Some((floors + settings.default_max.0).min(settings.hard_max.0));
        }
    }

    /// Whether this session, in this process and project, is the loop's own.
    pub fn belongs_to(&self, live: &Live) -> bool {
        let (ours, theirs) = (&self.workspace_root, &live.workspace_root);
        (self.process.is_none() || self.process == live.process)
            && (ours.starts_with(theirs) || theirs.starts_with(ours))
    }

    pub fn holds(&self, live: &Live) -> bool {
        self.status == State::Active && self.belongs_to(live)
    }

    pub fn attach(&mut self, live: &Live) {
        self.process.clone_from(&live.process);
        self.workspace_root.clone_from(&live.workspace_root);
        self.attached = true;
    }

    /// Pauses a loop whose Claude Code was killed, which no event reports.
    pub fn pause_if_orphaned(&mut self, now: Timestamp) {
        if self.status == State::Active
            && self.process.as_ref().is_some_and(|process| !process.is_alive())
        {
            self.pause(Pause::SessionEnded, None, now);
        }
    }

    /// Makes the hook that is running a command for this loop kill it and look again.
    pub fn stop_worker(&mut self) {
        if let Some(worker) = self.worker.take() {
            worker.terminate();
        }
    }

    pub fn pause(&mut self, reason: Pause, detail: Option<&str>, now: Timestamp) {
        self.leave(State::Paused(reason), detail, now);
    }

    pub fn end(&mut self, reason: Ending, detail: Option<&str>, now: Timestamp) {
        self.leave(State::Ended(reason), detail, now);
    }

    fn leave(&mut self, state: State, detail: Option<&str>, now: Timestamp) {
        let entry = Entry::new(state.name(), state.reason().as_deref(), detail);
        self.status = state;
        self.detail.clone_from(&entry.detail);
        self.claimed = false;
        self.announced = false;
        self.note(entry, now);
    }

    /// A loop whose deadline passed during the pause ends instead.
    pub fn resume(&mut self, now: Timestamp) {
        if self.is_overdue(now) {
            return self.end(Ending::Deadline, None, now);
        }
        self.note(Entry::new("resume", self.status.reason().as_deref(), None), now);
        self.status = State::Active;
        self.detail = None;
        self.idle_rounds = 0;
        self.nudged = false;
        self.announced = true;
    }

    pub fn note(&mut self, entry: Entry, now: Timestamp) {
        if self.log.len() >= MAX_LOG_ENTRIES {
            // The first entry is the start.
            self.log.remove(1);
        }
        let round = self.round();
        self.log.push(Entry { at: now, round, ..entry });
        self.updated_at = now;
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
