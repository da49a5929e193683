//! A loop as it is now, and what can be asked of it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::claude::SessionId;
use crate::claude::hooks::background::Awaited;
use crate::loops::Spec;
use crate::loops::state::{
    Cause, Driver, Evidence, Limits, LoopId, LoopStatus, Outage, Phase, Seat, Shortage, Spending,
    StallCount, State, Wake, WakePurpose,
};
use crate::proof::Verdict;
use crate::sys::clock::{self, Timestamp};
use crate::sys::process::Process;
use crate::sys::record::{Record, UnknownFields};
use crate::text::redact::Redacted;

const SHORTEST_WIND_UP: Duration = Duration::from_secs(10);
const LONGEST_WIND_UP: Duration = Duration::from_secs(300);

/// The public fields are fixed at the start, apart from the store's own `history_bytes`. All
/// others are private to the rules, and change only in `advance`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loop {
    pub id: LoopId,
    pub spec: Spec,
    pub started_at: Timestamp,
    /// Warnings for the line that announces its start.
    pub caveats: Vec<String>,
    /// How much of the history file is valid. What follows is from a writer that was killed.
    pub history_bytes: Option<u64>,

    pub(super) state: State,
    pub(super) driver: Driver,
    pub(super) session_id: SessionId,
    /// The Claude Code whose stops it answers. With none, any in its session may take it.
    pub(super) process: Option<Process>,
    pub(super) workspace_root: PathBuf,
    /// When the agent in this conversation was first told of it.
    pub(super) briefed_at: Option<Timestamp>,
    pub(super) updated_at: Timestamp,
    pub(super) continuations: u32,
    pub(super) waits_in_round: u32,
    pub(super) limits: Limits,
    pub(super) spending: Spending,
    pub(super) stall: StallCount,
    pub(super) outage: Option<Outage>,
    pub(super) evidence: Box<Evidence>,
    #[serde(flatten)]
    unknown: UnknownFields,
}

impl Record for Loop {
    const VERSION: u32 = 3;
}

/// What it is.
impl Loop {
    /// A loop that has not been started yet.
    pub fn draft(id: LoopId, spec: Spec, seat: Seat, evidence: Evidence, now: Timestamp) -> Self {
        let limits = Limits {
            max: spec.max,
            deadline_seconds: spec.seconds_to_deadline(now),
            budget: spec.budget,
            reserve: spec.reserve,
            away: spec.away,
            ..Limits::default()
        };
        Self {
            id,
            spec,
            started_at: now,
            caveats: Vec::new(),
            history_bytes: Some(0),
            state: State::WORKING,
            driver: Driver::at(&seat),
            session_id: seat.session_id,
            process: seat.process,
            workspace_root: seat.workspace_root,
            briefed_at: None,
            updated_at: now,
            continuations: 0,
            waits_in_round: 0,
            limits,
            spending: Spending { counted_from: Some(now), ..Spending::default() },
            stall: StallCount::default(),
            outage: None,
            evidence: evidence.into(),
            unknown: UnknownFields::default(),
        }
    }

    pub fn name(&self) -> String {
        self.spec.name()
    }

    pub fn slug(&self) -> String {
        self.spec.slug()
    }

    pub fn is_job(&self) -> bool {
        self.spec.job_of.is_some()
    }

    /// A loop is called by its name, or by the start of its id or its session's.
    pub fn answers_to(&self, name: &str) -> bool {
        self.name() == name
            || self.id.as_str().starts_with(name)
            || self.session_id.as_str().starts_with(name)
    }

    pub fn evidence(&self) -> &Evidence {
        &self.evidence
    }

    /// For a reader that keeps many loops in memory, and shows only how they stand.
    pub fn without_long_texts(mut self) -> Self {
        let (name, rounds, plan) = (Some(self.name()), self.spec.rounds, self.spec.plan.take());
        self.spec = Spec { name, rounds, plan, job_of: self.spec.job_of.take(), ..Spec::default() };
        (self.evidence.last_message, self.evidence.latest.files) = (None, None);
        self.evidence.replay = None;
        self
    }
}

/// How it stands.
impl Loop {
    pub fn status(&self) -> LoopStatus {
        self.state.status()
    }

    /// Once it has ended as `done` or `tests_changed`, unless an earlier release ended it.
    pub fn verdict(&self) -> Option<Verdict> {
        match self.state {
            State::Ended { verdict, .. } => verdict,
            State::Active { .. } | State::Paused { .. } => None,
        }
    }

    pub fn is_active(&self) -> bool {
        self.status() == LoopStatus::Active
    }

    /// The time of the last entry in its history.
    pub fn updated_at(&self) -> Timestamp {
        self.updated_at
    }

    pub fn briefed_at(&self) -> Option<Timestamp> {
        self.briefed_at
    }

    /// It was started from outside its session, and nothing has happened to it since.
    pub fn has_never_run(&self) -> bool {
        self.briefed_at.is_none() && self.updated_at == self.started_at
    }

    pub fn is_claimed(&self) -> bool {
        matches!(self.state, State::Active { is_claimed: true, .. })
    }

    pub fn stall(&self) -> StallCount {
        self.stall
    }

    /// Of its present pause or end.
    pub fn causes(&self) -> &[Cause] {
        self.state.halt().map_or(&[], |halt| &halt.causes)
    }

    /// The same in words.
    pub fn detail(&self) -> Option<Redacted> {
        Cause::join(self.causes())
    }

    pub fn owes_announcement(&self) -> bool {
        self.state.halt().is_some_and(|halt| !halt.is_announced)
    }

    pub fn owes_notice(&self) -> bool {
        self.state.halt().is_some_and(|halt| halt.owes_notice)
    }

    /// It has paused or ended, and no person has typed a prompt since.
    pub fn is_unanswered(&self) -> bool {
        self.state.halt().is_some_and(|halt| !halt.is_answered)
    }

    /// Whether it is unanswered, and only a person can make it go on.
    pub fn needs_user(&self) -> bool {
        self.is_unanswered()
            && match &self.state {
                State::Active { .. } => false,
                State::Paused { retry, .. } => retry.is_none(),
                State::Ended { reason, .. } => reason.needs_user(),
            }
    }

    /// The hook that is running a check, a review or a command for it.
    pub fn worker(&self) -> Option<&Process> {
        match self.state.phase()? {
            Phase::RunningCommands(hook) => Some(hook),
            _ => None,
        }
    }

    pub fn is_between_contexts(&self) -> bool {
        self.state.phase() == Some(&Phase::BetweenContexts)
    }
}

/// When its session is to be woken.
impl Loop {
    pub fn wake(&self) -> Option<&Wake> {
        self.state.wake().map(|(_, wake)| wake)
    }

    pub fn retry_at(&self) -> Option<Timestamp> {
        let (purpose, wake) = self.state.wake()?;
        (purpose == WakePurpose::Retry).then_some(wake.at)
    }

    pub fn awaited(&self) -> Option<Awaited> {
        match self.state.phase()? {
            Phase::Waiting(awaited, _) => Some(*awaited),
            _ => None,
        }
    }

    /// For a session that was last active at `active_at`. Each sign of life from an awaited agent
    /// puts the wake off.
    pub fn wake_due_at(&self, active_at: Timestamp) -> Option<Timestamp> {
        let at = self.wake()?.at;
        if !self.awaited().is_some_and(Awaited::is_agent) {
            return Some(at);
        }
        let put_off = clock::after(at, clock::between(self.updated_at, active_at));
        Some(self.deadline().map_or(put_off, |deadline| deadline.min(put_off)))
    }

    /// Whether dialogs are to be declined for it. A subagent works on while it waits for a retry.
    pub fn is_unattended(&self) -> bool {
        self.limits.away && (self.is_active() || self.retry_at().is_some())
    }
}

/// Where it runs.
impl Loop {
    pub fn driver(&self) -> &Driver {
        &self.driver
    }

    pub fn session_id(&self) -> &SessionId {
        &self.session_id
    }

    pub fn process(&self) -> Option<&Process> {
        self.process.as_ref()
    }

    pub fn workspace_root(&self) -> &Path {
        &self.workspace_root
    }

    /// The folder that the user knows it by. A job's loop works in a worktree of that.
    pub fn project(&self) -> &Path {
        self.spec.job_of.as_deref().unwrap_or(&self.workspace_root)
    }

    pub fn seat(&self) -> Seat {
        Seat {
            session_id: self.session_id.clone(),
            process: self.process.clone(),
            workspace_root: self.workspace_root.clone(),
            is_under_run: self.driver.is_run(),
        }
    }

    /// Whether it is active, and answers the stops of `seat`.
    pub fn runs_at(&self, seat: &Seat) -> bool {
        let is_its_process = match self.process {
            Some(_) => self.process == seat.process,
            // `run` chose the session, which is right even if `--worktree` starts it elsewhere.
            None => self.driver.is_run() || !self.has_never_run() || self.shares_project_with(seat),
        };
        self.is_active() && self.session_id == seat.session_id && is_its_process
    }

    pub(super) fn shares_project_with(&self, seat: &Seat) -> bool {
        let (ours, theirs) = (&self.workspace_root, &seat.workspace_root);
        ours.starts_with(theirs) || theirs.starts_with(ours)
    }

    /// The process that runs it, or that is to retry it.
    pub fn holder(&self) -> Option<&Process> {
        if self.is_active() {
            self.supervisor().or(self.process())
        } else {
            self.wake()?.by.as_ref()
        }
    }
}

/// How far it has got, and how far it may go.
impl Loop {
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    pub fn spending(&self) -> &Spending {
        &self.spending
    }

    pub fn continuations(&self) -> u32 {
        self.continuations
    }

    /// The round that is running, or that ran last.
    pub fn round(&self) -> u32 {
        self.continuations.saturating_add(1)
    }

    pub(super) fn rounds_owed(&self) -> u32 {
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
        self.limits.max.unwrap_or(u32::MAX).min(self.limits.configured.hard_max)
    }

    /// The ceiling, once it has one of its own.
    pub fn shown_max(&self) -> Option<u32> {
        self.limits.max.map(|_| self.ceiling())
    }

    pub fn most_rounds(&self) -> Option<u32> {
        self.shown_max().map(|max| max.saturating_add(1))
    }

    pub fn is_at_ceiling(&self) -> bool {
        self.continuations >= self.ceiling()
    }

    pub fn deadline(&self) -> Option<Timestamp> {
        Some(clock::after(self.started_at, Duration::from_secs(self.limits.deadline_seconds?)))
    }

    pub fn is_overdue(&self, now: Timestamp) -> bool {
        self.deadline().is_some_and(|deadline| deadline <= now)
    }

    /// When a round that goes on past the deadline is stopped.
    pub fn cut_off_at(&self) -> Option<Timestamp> {
        let grace = Duration::from_secs(self.limits.deadline_seconds? / 10);
        Some(clock::after(self.deadline()?, grace.clamp(SHORTEST_WIND_UP, LONGEST_WIND_UP)))
    }

    /// The percentage of the subscription's week that it must leave, if any.
    pub fn reserve(&self) -> Option<u8> {
        self.limits.reserve.filter(|&share| share > 0)
    }

    pub fn tokens(&self) -> u64 {
        self.spending.agents.saturating_add(self.spending.reviewer)
    }

    /// `None` if its tokens have never been counted.
    pub fn known_tokens(&self) -> Option<u64> {
        self.spending.counted_from.map(|_| self.tokens())
    }

    pub fn tokens_left(&self) -> Option<u64> {
        Some(self.limits.budget?.saturating_sub(self.tokens()))
    }

    pub fn is_spent(&self) -> bool {
        self.tokens_left() == Some(0)
    }

    /// Whether it has a budget or a deadline.
    pub fn has_limit(&self) -> bool {
        self.limits.budget.is_some() || self.limits.deadline_seconds.is_some()
    }

    /// The limit past which no agent may use a tool.
    pub fn reached_limit(&self, now: Timestamp) -> Option<Shortage> {
        let is_cut_off = self.cut_off_at().is_some_and(|at| at <= now);
        self.is_spent().then_some(Shortage::Tokens).or(is_cut_off.then_some(Shortage::Time))
    }

    /// It has paused or ended, and the agents are held to its limits until a person is back.
    /// Otherwise an agent could cancel its loop, and go on.
    pub fn limits_outlast_halt(&self) -> bool {
        let is_kept = self.state.halt().is_some_and(|halt| halt.keeps_limits);
        self.has_limit() && is_kept && self.is_unanswered()
    }
}
