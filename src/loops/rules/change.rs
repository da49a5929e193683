//! One input being applied, and the steps that all the rules share.

use std::fmt::Display;
use std::mem;

use super::outcome::{Briefing, Effect, Notice};
use super::record::Loop;
use crate::config::Settings;
use crate::loops::state::history::{Happening, HistoryEntry, Sender};
use crate::loops::state::{Cause, Driver, Ending, Halt, LoopStatus, Pause, Phase, Seat, State};
use crate::proof::Verdict;
use crate::sys::clock::Timestamp;

pub(super) struct Change<'a> {
    pub current: Loop,
    pub entries: Vec<HistoryEntry>,
    pub effects: Vec<Effect>,
    pub sender: Sender,
    pub seat: Option<Seat>,
    pub settings: &'a Settings,
    pub now: Timestamp,
}

impl<'a> Change<'a> {
    pub fn new(
        current: Loop,
        sender: Sender,
        seat: Option<Seat>,
        settings: &'a Settings,
        now: Timestamp,
    ) -> Self {
        Self { current, entries: Vec::new(), effects: Vec::new(), sender, seat, settings, now }
    }

    pub fn is_by_person(&self) -> bool {
        self.sender == Sender::Person
    }

    /// Whether the loop is active, and the input comes from where it runs.
    pub fn is_at_its_seat(&self) -> bool {
        self.seat.as_ref().is_some_and(|seat| self.current.runs_at(seat))
    }

    pub fn is_for_run(&self) -> bool {
        self.seat.as_ref().is_some_and(|seat| seat.is_under_run)
    }

    /// Makes the input's seat the loop's only one.
    pub fn take_seat(&mut self) {
        let Some(seat) = self.seat.clone() else { return };
        if (&self.current.session_id, &self.current.process) != (&seat.session_id, &seat.process) {
            self.stop_commands();
        }
        if self.current.driver.is_run() != seat.is_under_run {
            self.current.driver = Driver::at(&seat);
        }
        if seat.session_id != self.current.session_id {
            let from = mem::replace(&mut self.current.session_id, seat.session_id.clone());
            if let Some(run) = self.current.driver.supervision_mut() {
                run.is_conversation_refused = false;
            }
            self.note(Happening::Moved { from, to: seat.session_id });
        } else if self.current.has_never_run() && self.current.evidence.start.is_empty() {
            // The command that started it could only guess the root.
            self.current.workspace_root = seat.workspace_root;
        }
        self.current.process = seat.process;
    }

    pub fn pause(&mut self, reason: Pause, causes: impl IntoIterator<Item = Cause>) {
        let killed_commands = self.stop_commands();
        let halt = self.halt(LoopStatus::Paused(reason), Happening::Paused { reason }, causes);
        self.current.state = State::Paused { reason, halt, retry: None, killed_commands };
    }

    pub fn end(&mut self, reason: Ending, causes: impl IntoIterator<Item = Cause>) {
        self.end_with(reason, None, causes);
    }

    pub fn end_with(
        &mut self,
        reason: Ending,
        verdict: Option<Verdict>,
        causes: impl IntoIterator<Item = Cause>,
    ) {
        self.stop_commands();
        // A new loop would take the changed tests for the original ones.
        let allows_successor =
            self.current.is_active() && !self.is_by_person() && reason != Ending::TestsChanged;
        let halt = self.halt(LoopStatus::Ended(reason), Happening::Ended { reason }, causes);
        self.current.state = State::Ended { reason, verdict, halt, allows_successor };
    }

    fn halt(
        &mut self,
        status: LoopStatus,
        happening: Happening,
        causes: impl IntoIterator<Item = Cause>,
    ) -> Halt {
        let causes = Vec::from_iter(causes);
        self.note_with(happening, Cause::join(&causes));
        // With a cause, even an interruption or a closed session is not what the user meant.
        let is_users_doing = match status.is_users_doing() {
            true => causes.iter().all(|cause| *cause == Cause::Rewound),
            false => self.is_by_person(),
        };
        // The hook that could not save has sent the notice itself.
        let was_sent =
            matches!(causes[..], [Cause::Unsaved { .. }]) && !self.current.driver.is_run();
        // The worker sums its jobs up in one notice.
        let owes_notice = !is_users_doing && !was_sent && !self.current.is_job();
        let keeps_limits = !is_users_doing;
        Halt { causes, is_announced: false, owes_notice, is_answered: false, keeps_limits }
    }

    /// Whether a check, a review or a command was running.
    fn stop_commands(&mut self) -> bool {
        let Some(hook) = self.current.worker().cloned() else { return false };
        self.effects.push(Effect::StopWorker(hook));
        self.current.state.set_phase(Phase::Working);
        true
    }

    /// Tells the user of a pause or an end, unless they have seen it.
    pub fn announce(&mut self) {
        if self.current.owes_announcement() {
            self.announce_again();
        }
    }

    pub fn announce_again(&mut self) {
        if let Some(halt) = self.current.state.halt_mut() {
            halt.is_announced = true;
            self.tell(Notice::Halted);
        }
    }

    pub fn take_notice(&mut self) {
        if self.current.state.halt_mut().is_some_and(|halt| mem::take(&mut halt.owes_notice)) {
            self.effects.push(Effect::Notify);
        }
    }

    pub fn tell(&mut self, notice: Notice) {
        self.effects.push(Effect::Tell(notice));
    }

    pub fn brief(&mut self, briefing: Briefing) {
        self.current.briefed_at.get_or_insert(self.now);
        self.effects.push(Effect::Brief(briefing));
    }

    /// Adds an entry to the history.
    pub fn note(&mut self, happening: Happening) {
        self.entries.push(self.entry(happening));
        self.current.updated_at = self.now;
    }

    pub fn note_with(&mut self, happening: Happening, detail: Option<impl Display>) {
        self.note(happening);
        let detail = detail.map(|detail| Cause::excerpt(&detail.to_string()));
        self.attach(|entry| entry.detail = detail.filter(|detail| !detail.is_empty()));
    }

    /// Adds to the entry that was noted last.
    pub fn attach(&mut self, add: impl FnOnce(&mut HistoryEntry)) {
        if let Some(last) = self.entries.last_mut() {
            add(last);
        }
    }

    pub fn entry(&self, happening: Happening) -> HistoryEntry {
        HistoryEntry {
            at: self.now,
            round: self.current.round(),
            happening,
            by: Some(self.sender),
            detail: None,
            duration_ms: None,
            cost_usd: None,
            checkpoint: None,
            progress: None,
        }
    }
}
