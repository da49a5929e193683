//! Taking a loop up again, and taking it to another session.

use std::time::Duration;

use super::{Briefing, Change, Cue, Extension, Notice, Refusal, Sender};
use crate::loops::history::{Halt, Happening};
use crate::loops::record::Sequel;
use crate::loops::{Ending, LoopState, Pause};
use crate::sys::clock::{self, Timestamp};
use crate::sys::process::Process;

const CONTEXTS_REMEMBERED: usize = 6;

/// Whether a prompt lifts a pause.
fn lifts(pause: Pause, sender: Sender, cue: Cue) -> bool {
    match (sender, cue) {
        (Sender::Person, Cue::GoOn) => true,
        (Sender::Person, _) => !pause.needs_explicit_resume(),
        (_, Cue::WorkFinished) => pause == Pause::Stalled,
        (_, Cue::LimitReset) => pause == Pause::ApiError,
        (_, Cue::GoOn | Cue::Other) => false,
    }
}

impl Change<'_> {
    pub(super) fn on_prompt(&mut self, cue: Cue, silence: Duration) {
        if self.seat.as_ref().is_none_or(|seat| seat.session_id != self.current.session_id) {
            return;
        }
        let is_person = self.sender == Sender::Person;
        // The user may have mended something that no checkpoint shows.
        self.current.evidence.rejection.take_if(|_| is_person && self.current.briefed_at.is_some());
        // A subagent that reports back after hours was at work, not forgotten.
        if is_person && self.is_at_its_seat() && silence > self.settings.stale_after.0 {
            self.pause(Pause::Stale, None);
        }
        match self.current.state {
            LoopState::Paused(pause) if lifts(pause, self.sender, cue) => {
                let knows_task = cue != Cue::GoOn && self.current.briefed_at.is_some();
                self.take_seat();
                if self.resume() {
                    self.tell(Notice::Resumed);
                    self.brief(if knows_task { Briefing::Reminder } else { Briefing::Resumption });
                }
            }
            LoopState::Active if self.is_at_its_seat() && self.current.briefed_at.is_none() => {
                self.take_seat();
                self.tell(Notice::Introduced);
                self.brief(Briefing::Opening);
            }
            LoopState::Ended(_) if is_person => self.current.sequel = Sequel::Any,
            _ => {}
        }
    }

    pub(super) fn resume_by_request(&mut self, extension: Extension) -> Result<(), Refusal> {
        if self.current.state.is_final() {
            return Err(Refusal::HasEnded);
        }
        // The check would pass or fail on the wrong files.
        if let Some(seat) = &self.seat
            && seat.session_id != self.current.session_id
            && !self.current.shares_project_with(seat)
        {
            return Err(Refusal::OtherProject);
        }
        self.extend(extension)?;
        let was_active = self.current.state == LoopState::Active;
        if was_active && (self.seat.is_none() || self.is_at_its_seat()) {
            return Ok(());
        }
        if self.seat.is_some() {
            self.take_seat();
        } else {
            // Whichever Claude Code has the session now will take it.
            self.current.process = None;
        }
        self.current.evidence.rejection = None;
        // No prompt reaches the model now, so the next one brings the task.
        self.current.briefed_at = None;
        if !was_active {
            self.resume();
        }
        Ok(())
    }

    /// Changes nothing unless the loop can then go on.
    fn extend(&mut self, Extension { continuations, seconds }: Extension) -> Result<(), Refusal> {
        self.heed_lower_limits();
        let current = &self.current;
        let max = continuations.map(|more| current.continuations.saturating_add(more));
        if max > Some(current.configured.hard_max) {
            return Err(Refusal::OverHardMax);
        }
        if current.is_at_ceiling()
            && current.state == LoopState::Ended(Ending::Max)
            && max.is_none()
        {
            return Err(Refusal::NeedsMore(Ending::Max));
        }
        if current.state.is_ended() && current.is_overdue(self.now) && seconds.is_none() {
            return Err(Refusal::NeedsMore(Ending::Deadline));
        }
        if max.is_some() || seconds.is_some() {
            let elapsed = clock::between(current.started_at, self.now).as_secs_f64().ceil() as u64;
            self.current.max = max.or(self.current.max);
            let deadline = seconds.map(|more| elapsed + more);
            self.current.deadline_seconds = deadline.or(self.current.deadline_seconds);
            self.note_limits();
        }
        Ok(())
    }

    pub(super) fn follow(&mut self, since: Timestamp, keeps_context: bool) {
        if self.current.state.is_ended() {
            return;
        }
        // Leaving the old process closes its session, and interrupts a check.
        let is_paused_by_move = self.current.updated_at >= since
            && matches!(
                self.current.state,
                LoopState::Paused(Pause::SessionEnded | Pause::Interrupted)
            );
        self.take_seat();
        if !keeps_context {
            self.current.briefed_at = None;
        }
        let goes_on = is_paused_by_move || self.current.state == LoopState::Active;
        if goes_on && keeps_context && self.current.was_cut_short {
            self.pause(Pause::Interrupted, Some("the move cut its check or review short"));
        } else if is_paused_by_move {
            self.resume();
        }
        if self.current.state != LoopState::Active {
            self.current.announced = false;
            return;
        }
        self.tell(Notice::Followed);
        if !keeps_context {
            self.brief(Briefing::Resumption);
        }
    }

    pub(super) fn hand_over(&mut self, supervisor: Process, summary: String) {
        let current = &mut self.current;
        current.earlier_contexts.push(summary);
        let forgotten = current.earlier_contexts.len().saturating_sub(CONTEXTS_REMEMBERED);
        current.earlier_contexts.drain(..forgotten);
        (current.process, current.awaits_context) = (Some(supervisor), true);
    }

    pub(super) fn relay(&mut self) {
        if std::mem::take(&mut self.current.awaits_context) {
            self.take_seat();
            self.current.briefed_at = None;
        }
    }

    /// Makes the input's seat the loop's only one.
    pub(super) fn take_seat(&mut self) {
        let Some(seat) = self.seat.clone() else { return };
        if self.current.process != seat.process {
            self.stop_worker();
        }
        if seat.session_id != self.current.session_id {
            self.stop_worker();
            let from = std::mem::replace(&mut self.current.session_id, seat.session_id.clone());
            self.note(Happening::Moved { from, to: seat.session_id }, None);
        } else if self.current.has_never_run() && self.current.evidence.start.is_empty() {
            // A command could only guess the root.
            self.current.workspace_root = seat.workspace_root;
        }
        self.current.process = seat.process;
    }

    /// False if its deadline has passed meanwhile, which ends it.
    fn resume(&mut self) -> bool {
        if self.current.is_overdue(self.now) {
            self.end(Ending::Deadline, None);
            return false;
        }
        let reason = match self.current.state {
            LoopState::Active => None,
            LoopState::Paused(pause) => Some(Halt::Pause(pause)),
            LoopState::Ended(ending) => Some(Halt::Ending(ending)),
        };
        self.note(Happening::Resume { reason }, None);
        let current = &mut self.current;
        (current.state, current.detail, current.announced) = (LoopState::Active, None, true);
        (current.idle_rounds, current.nudged, current.sequel) = (0, false, Sequel::Any);
        current.was_cut_short = false;
        true
    }
}
