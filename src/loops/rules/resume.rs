//! Taking a loop up again, and taking it to another session.

use std::time::Duration;

use super::{Briefing, Change, Cue, Extension, Notice, Refusal, Sender};
use crate::loops::history::{Halt, Happening};
use crate::loops::record::Sequel;
use crate::loops::waking::{Purpose, Wake};
use crate::loops::{Ending, LoopState, Pause};
use crate::sys::clock::{self, Timestamp};
use crate::sys::process::Process;
use crate::text::redact::Redacted;

const CONTEXTS_REMEMBERED: usize = 6;

/// Whether a prompt lifts a pause.
fn lifts(pause: Pause, awaits_retry: bool, sender: Sender, cue: Cue) -> bool {
    match (sender, cue) {
        // Whoever sent it, its request is as good as a retry.
        _ if awaits_retry => true,
        (Sender::Person, Cue::GoOn) => true,
        (Sender::Person, _) => !pause.needs_explicit_resume(),
        (_, Cue::WorkFinished) => pause == Pause::Stalled,
        (_, Cue::LimitReset) => pause == Pause::ApiError,
        (_, Cue::GoOn | Cue::Alarm | Cue::Other) => false,
    }
}

impl Change<'_> {
    pub(super) fn on_prompt(&mut self, cue: Cue, silence: Duration) -> Result<(), Refusal> {
        let Some(seat) =
            self.seat.clone().filter(|seat| seat.session_id == self.current.session_id)
        else {
            return Ok(());
        };
        let is_person = self.sender == Sender::Person;
        // Any prompt does what the wake was for.
        let wake = self
            .current
            .wake
            .take_if(|wake| is_person || wake.by.is_none() || wake.by == seat.process);
        let purpose = wake.as_ref().map(|wake| wake.purpose);
        if !is_person && self.current.is_spent() && (wake.is_some() || self.is_at_its_seat()) {
            // Otherwise a turn is running, and its own end will come.
            if wake.is_some() {
                self.end_unchecked(None);
            }
            return Err(Refusal::Unwanted);
        }
        if cue == Cue::Alarm {
            return self.on_alarm(purpose.ok_or(Refusal::Unwanted)?);
        }
        // The user may have mended something that no checkpoint shows.
        self.current.evidence.rejection.take_if(|_| is_person && self.current.briefed_at.is_some());
        // Neither a wait nor a subagent that reports back after hours shows a forgotten loop.
        let silence = wake.map_or(silence, |wake| silence.min(clock::between(wake.at, self.now)));
        if is_person && self.is_at_its_seat() && silence > self.settings.stale_after.0 {
            self.pause(Pause::Stale, None);
        }
        self.current.is_unanswered &= !is_person;
        if let (Some(Purpose::Look(_)), LoopState::Active) = (purpose, self.current.state) {
            self.end_wait();
        }
        match self.current.state {
            // The agent keeps starting work whose end sets it going again.
            LoopState::Paused(Pause::Stalled)
                if cue == Cue::WorkFinished && self.current.was_revived =>
            {
                return if self.current.is_unanswered { Err(Refusal::Unwanted) } else { Ok(()) };
            }
            LoopState::Paused(pause)
                if lifts(pause, purpose == Some(Purpose::Retry), self.sender, cue) =>
            {
                let briefing = match self.current.briefed_at {
                    Some(_) if cue == Cue::LimitReset => Briefing::Retry,
                    Some(_) if cue != Cue::GoOn => Briefing::Reminder,
                    _ => Briefing::Resumption,
                };
                return self.lift_pause(briefing);
            }
            LoopState::Active if self.is_at_its_seat() && self.current.briefed_at.is_none() => {
                self.introduce()
            }
            LoopState::Ended(_) if is_person => self.current.sequel = Sequel::Any,
            _ => {}
        }
        Ok(())
    }

    fn on_alarm(&mut self, purpose: Purpose) -> Result<(), Refusal> {
        match purpose {
            Purpose::Retry => return self.lift_pause(Briefing::Retry),
            Purpose::Look(awaited) => self.look_at(awaited),
            Purpose::Resume => self.introduce(),
        }
        Ok(())
    }

    fn introduce(&mut self) {
        self.take_seat();
        self.tell(Notice::Introduced);
        self.brief(Briefing::Opening);
    }

    fn lift_pause(&mut self, briefing: Briefing) -> Result<(), Refusal> {
        self.take_seat();
        if self.resume() {
            self.tell(Notice::Resumed);
            self.brief(briefing);
        } else if self.sender != Sender::Person {
            return Err(Refusal::Unwanted);
        }
        Ok(())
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
        // `run` starts a Claude Code of its own, and needs none woken.
        let by = self.current.process.clone();
        let is_for_run = self.seat.is_some() && by.is_none();
        if was_active || self.resume() {
            self.current.spending.counted_from = Some(self.now);
            self.current.wake =
                (!is_for_run).then_some(Wake { at: self.now, purpose: Purpose::Resume, by });
        }
        Ok(())
    }

    /// Changes nothing unless the loop can then go on.
    fn extend(&mut self, extension: Extension) -> Result<(), Refusal> {
        let Extension { continuations, seconds, tokens, away } = extension;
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
        let budget = tokens.map(|more| current.tokens().saturating_add(more));
        if self.settings.most_tokens().is_some_and(|most| budget > Some(most)) {
            return Err(Refusal::OverLockedBudget);
        }
        if current.is_spent() && budget.is_none() {
            return Err(Refusal::NeedsMore(Ending::Budget));
        }
        if away && self.settings.forbids_away() {
            return Err(Refusal::AwayIsLocked);
        }
        self.current.away |= away;
        if max.is_some() || seconds.is_some() || budget.is_some() {
            let current = &mut self.current;
            current.budget = budget.or(current.budget);
            (current.spending.denials, current.spending.first_denied_answer) = (0, None);
            current.spending.warned.clear();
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
        // The sleeper stayed behind.
        let wake = self.current.wake.take();
        let needs_sleeper = wake.is_some_and(
            |wake| !matches!(wake.purpose, Purpose::Look(awaited) if awaited.is_agent()),
        );
        if goes_on && keeps_context && self.current.was_cut_short {
            self.pause(Pause::Interrupted, Some("the move cut its check or review short"));
        } else if goes_on && keeps_context && needs_sleeper {
            self.pause(Pause::Interrupted, Some("the move cut its wait short"));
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
        current.earlier_contexts.push(Redacted::new(&summary));
        let forgotten = current.earlier_contexts.len().saturating_sub(CONTEXTS_REMEMBERED);
        current.earlier_contexts.drain(..forgotten);
        (current.process, current.awaits_context) = (Some(supervisor), true);
    }

    pub(super) fn relay(&mut self) {
        let is_due = match self.current.wake.take().map(|wake| wake.purpose) {
            Some(Purpose::Retry) => self.resume(),
            purpose => purpose == Some(Purpose::Resume),
        };
        if std::mem::take(&mut self.current.awaits_context) || is_due {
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
        // Meanwhile the user may have talked of other things.
        if !matches!(reason, Some(Halt::Pause(pause)) if !pause.needs_explicit_resume()) {
            self.current.spending.counted_from = Some(self.now);
        }
        // An outage says nothing about the agent, but a person may have put things right.
        if self.sender == Sender::Person {
            self.forget_idleness();
            self.current.outage = None;
        } else if reason == Some(Halt::Pause(Pause::Stalled)) {
            let idle_waits = self.current.idle_waits;
            self.forget_idleness();
            (self.current.idle_waits, self.current.was_revived) = (idle_waits, true);
        }
        let current = &mut self.current;
        (current.state, current.detail, current.announced) = (LoopState::Active, None, true);
        (current.sequel, current.was_cut_short, current.wake) = (Sequel::Any, false, None);
        (current.owes_notice, current.is_unanswered) = (false, false);
        true
    }
}
