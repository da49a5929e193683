//! The one function through which a loop changes. Nothing here does any I/O.

mod budget;
mod claim;
mod input;
mod resume;
mod retry;
mod round;
mod stall;
mod steer;
mod wait;

pub use claim::Objection;
pub use input::{Action, Allowance, Cue, Extension, Input, Prospect, Sender};
pub use round::{News, Round};
pub use stall::Stall;

use super::history::{Happening, HistoryEntry};
use super::record::{ConfiguredLimits, Seat, Sequel};
use super::spending::Shortage;
use super::{Ending, Loop, LoopState, Pause};
use crate::claude::background::Awaited;
use crate::config::Settings;
use crate::proof::{CommandRun, Scope};
use crate::sys::clock::Timestamp;
use crate::sys::process::Process;
use crate::text::redact::Redacted;

const MAX_DETAIL_BYTES: usize = 400;

#[derive(Debug)]
pub struct Outcome {
    pub after: Loop,
    pub entries: Vec<HistoryEntry>,
    pub effects: Vec<Effect>,
    /// Why the input was not obeyed. The loop may have changed all the same.
    pub refusal: Option<Refusal>,
}

/// What the caller is to do, once the outcome is stored.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Run these proofs, and send the round's end again with what they found.
    Prove(Scope),
    /// Continue the turn.
    SendBack(Box<News>),
    Brief(Briefing),
    Tell(Notice),
    /// Call the user, who may be elsewhere.
    Notify,
    /// Deny the tool call, as the budget is spent.
    DenyTool,
    /// Deny it, and end the turn or the subagent.
    CutOff,
    /// Makes that hook kill its command.
    StopWorker(Process),
    /// The agent's next loop must keep within this.
    Bequeath(Allowance),
}

/// What the agent is told outside a continuation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Briefing {
    Opening,
    Resumption,
    /// Without the task, since the user may have rewound to before it.
    Reminder,
    Retry,
    Look(Awaited),
    IdleWaits,
    WindUp(Shortage),
}

/// What the user is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notice {
    Started,
    /// The session has taken hold of a loop that was started or resumed from outside it.
    Introduced,
    Resumed,
    Followed,
    Waiting,
    Looking(Awaited),
    /// It has paused or ended.
    Halted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    NeedsPerson,
    HasEnded,
    HasProof,
    WaitsForPerson,
    NothingLeft,
    /// A resume that does not lift the ceiling that the loop ended at.
    NeedsMore(Ending),
    OverHardMax,
    OverLockedBudget,
    AwayIsLocked,
    /// A machine's prompt would set the agent to work for a loop that does not want it.
    Unwanted,
    OtherProject,
    /// Another loop is to be resumed in the session that holds this one.
    SessionIsTaken,
}

pub fn advance(before: &Loop, input: Input, settings: &Settings, now: Timestamp) -> Outcome {
    let Input { sender, action, seat, is_seen } = input;
    let mut change = Change {
        current: before.clone(),
        entries: Vec::new(),
        effects: Vec::new(),
        sender,
        seat,
        settings,
        now,
    };
    let refusal = change.apply(action).err();
    let Change { current: mut after, entries, mut effects, .. } = change;
    if is_seen && !after.announced {
        after.announced = true;
        effects.push(Effect::Tell(Notice::Halted));
    }
    Outcome { after, entries, effects, refusal }
}

/// One input, being applied.
struct Change<'a> {
    current: Loop,
    entries: Vec<HistoryEntry>,
    effects: Vec<Effect>,
    sender: Sender,
    seat: Option<Seat>,
    settings: &'a Settings,
    now: Timestamp,
}

impl Change<'_> {
    fn apply(&mut self, action: Action) -> Result<(), Refusal> {
        if !self.sender.may(&action) {
            return Err(Refusal::NeedsPerson);
        }
        match action {
            Action::Start { within } => self.start(within),
            Action::Replace => self.replace()?,
            Action::Finish => self.finish()?,
            Action::Cancel => self.cancel()?,
            Action::Clear => self.clear(),
            Action::Resume(extension) => self.resume_by_request(extension)?,
            Action::Follow { since, keeps_context } => self.follow(since, keeps_context),
            Action::Prompt { cue, silence } => self.on_prompt(cue, silence)?,
            Action::EndRound(round) if self.is_at_its_seat() => self.end_round(*round),
            Action::Pause(reason, detail) if self.is_at_its_seat() => {
                self.pause(reason, detail.as_deref());
            }
            Action::Pause(Pause::SessionEnded, _) => self.call_off_retry(),
            Action::Retry(prospect) => self.plan_retry(prospect),
            Action::Count(tokens) => self.count(tokens),
            Action::UseTool { agent, answer } => self.use_tool(agent, answer),
            Action::CloseDialog { how, subject, waited } => {
                self.note(how, subject.as_deref());
                self.attach(|entry| entry.duration_ms = waited.as_millis().try_into().ok());
            }
            Action::Bill(more) => *self.current.spending.microdollars.get_or_insert(0) += more,
            Action::TakeNotice => self.take_notice(),
            Action::RunOutOfDollars => self.run_out_of_dollars(),
            Action::HandOver { supervisor, summary } if self.is_at_its_seat() => {
                self.hand_over(supervisor, summary)
            }
            Action::Relay => self.relay(),
            Action::Abandon => self.abandon(),
            Action::Reconfigure => self.set_limits(ConfiguredLimits::of(self.settings)),
            Action::BeginCommands(worker) if self.is_at_its_seat() => self.current.worker = worker,
            Action::EndCommands(worker, runs) => self.end_commands(worker, runs),
            Action::NoteCheckpoint(taken) if self.current.state != LoopState::Active => {
                let entry = self.entry(Happening::Checkpoint, None);
                self.entries.push(HistoryEntry { checkpoint: Some(taken), ..entry });
            }
            Action::EndRound(_)
            | Action::NoteCheckpoint(_)
            | Action::Pause(..)
            | Action::BeginCommands(_)
            | Action::HandOver { .. }
            | Action::Announce => {}
        }
        Ok(())
    }

    /// Whether the loop is active, and the input comes from where it runs.
    fn is_at_its_seat(&self) -> bool {
        self.seat.as_ref().is_some_and(|seat| self.current.runs_at(seat))
    }

    fn set_limits(&mut self, limits: ConfiguredLimits) {
        let (before, was_known) =
            (self.current.ceiling(), self.current.configured != Default::default());
        self.current.configured = limits;
        if was_known && self.current.ceiling() != before {
            self.note_limits();
        }
    }

    /// Any config may lower the limits. Raising them takes [`Action::Reconfigure`].
    fn heed_lower_limits(&mut self) {
        self.set_limits(self.current.configured.lower_of(ConfiguredLimits::of(self.settings)));
        let lowest = self.current.budget.into_iter().chain(self.settings.most_tokens()).min();
        self.current.budget = lowest;
    }

    /// Fixes the default ceiling as soon as it is known what the floors and the plan take.
    fn settle_max(&mut self) {
        let current = &mut self.current;
        if current.max.is_none() && current.time_owed(self.now).is_zero() {
            let open_items =
                current.evidence.latest.plan.as_ref().map_or(0, |plan| plan.total - plan.done);
            let owed = current.rounds_owed().max(open_items.try_into().unwrap_or(u32::MAX));
            let floors = current.continuations.saturating_add(owed);
            let ConfiguredLimits { default_max, hard_max } = current.configured;
            current.max = Some(floors.saturating_add(default_max).min(hard_max));
        }
    }

    fn pause(&mut self, reason: Pause, detail: Option<&str>) {
        self.halt(LoopState::Paused(reason), Happening::Paused { reason }, detail);
    }

    fn end(&mut self, reason: Ending, detail: Option<&str>) {
        let was_running = self.current.state == LoopState::Active;
        self.current.sequel = if was_running && self.sender != Sender::Person {
            Sequel::Remainder
        } else {
            Sequel::None
        };
        self.halt(LoopState::Ended(reason), Happening::Ended { reason }, detail);
    }

    fn halt(&mut self, state: LoopState, happening: Happening, detail: Option<&str>) {
        self.note(happening, detail);
        self.stop_worker();
        (self.current.state, self.current.wake) = (state, None);
        self.current.detail = short_detail(detail);
        self.current.owes_notice = self.sender != Sender::Person && !state.is_users_doing();
        self.current.is_unanswered = true;
        (self.current.claimed, self.current.announced, self.current.awaits_context) =
            (false, false, false);
    }

    fn take_notice(&mut self) {
        if std::mem::take(&mut self.current.owes_notice) {
            self.effects.push(Effect::Notify);
        }
    }

    fn stop_worker(&mut self) {
        self.current.was_cut_short |= self.current.worker.is_some();
        self.effects.extend(self.current.worker.take().map(Effect::StopWorker));
    }

    fn end_commands(&mut self, worker: Option<Process>, runs: Vec<CommandRun<Happening>>) {
        self.current.worker.take_if(|known| Some(&*known) == worker.as_ref());
        for CommandRun { outcome, detail, ended_at, duration_ms, cost_usd, tokens } in runs {
            self.current.spending.reviewer = self.current.spending.reviewer.saturating_add(tokens);
            let entry = self.entry(outcome, detail.as_deref());
            let duration_ms = Some(duration_ms);
            self.entries.push(HistoryEntry { at: ended_at, duration_ms, cost_usd, ..entry });
            self.current.updated_at = self.now;
        }
    }

    /// Adds to the entry that was noted last.
    fn attach(&mut self, add: impl FnOnce(&mut HistoryEntry)) {
        if let Some(last) = self.entries.last_mut() {
            add(last);
        }
    }

    fn note_limits(&mut self) {
        let (max, deadline_at) = (self.current.ceiling(), self.current.deadline());
        self.note(Happening::Limits { max, deadline_at, budget: self.current.budget }, None);
    }

    fn note(&mut self, happening: Happening, detail: Option<&str>) {
        self.entries.push(self.entry(happening, detail));
        self.current.updated_at = self.now;
    }

    fn entry(&self, happening: Happening, detail: Option<&str>) -> HistoryEntry {
        HistoryEntry {
            at: self.now,
            round: self.current.round(),
            happening,
            by: Some(self.sender),
            detail: short_detail(detail),
            duration_ms: None,
            cost_usd: None,
            checkpoint: None,
            progress: None,
        }
    }

    fn tell(&mut self, notice: Notice) {
        self.effects.push(Effect::Tell(notice));
    }

    fn brief(&mut self, briefing: Briefing) {
        self.current.briefed_at.get_or_insert(self.now);
        self.effects.push(Effect::Brief(briefing));
    }
}

fn short_detail(detail: Option<&str>) -> Option<Redacted> {
    Some(Redacted::line(detail?, MAX_DETAIL_BYTES)).filter(|detail| !detail.is_empty())
}
