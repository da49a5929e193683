//! Taking a loop up again, at a prompt or on a person's command.

use std::time::Duration;

use super::change::Change;
use super::input::Cue;
use super::outcome::{Briefing, Notice, Refusal};
use crate::loops::request::spec::Extension;
use crate::loops::state::history::{HaltReason, Happening, Sender};
use crate::loops::state::{
    Cause, Ending, LoopStatus, Pause, Phase, StallCount, State, Wake, WakePurpose,
};
use crate::sys::clock::{self, Timestamp};

/// Whether a prompt lifts a pause that awaits no retry.
fn lifts(pause: Pause, sender: Sender, cue: Cue) -> bool {
    match (sender, cue) {
        (Sender::Person, Cue::GoOn) => true,
        (Sender::Person, _) => !pause.needs_explicit_resume(),
        (_, Cue::WorkFinished) => pause == Pause::Stalled,
        (_, Cue::LimitReset) => pause == Pause::ApiError,
        (_, Cue::GoOn | Cue::Alarm | Cue::Other) => false,
    }
}

impl Change<'_> {
    pub(super) fn on_prompt(&mut self, cue: Cue, silence: Duration) -> Result<(), Refusal> {
        let seat = self.seat.as_ref().filter(|seat| seat.session_id == self.current.session_id);
        // Someone who opens a job's conversation does not take the job over.
        let seat = seat.filter(|seat| seat.is_under_run || !self.current.is_job());
        let Some(seat) = seat else { return Ok(()) };
        let is_person = self.is_by_person();
        // Any prompt does what the wake was for.
        let is_ours = |wake: &Wake| is_person || wake.by.is_none() || wake.by == seat.process;
        let (purpose, wake) = self.current.state.take_wake_if(is_ours).unzip();

        if !is_person && self.current.is_spent() && (wake.is_some() || self.is_at_its_seat()) {
            // With no wake a turn is running, and its own Stop will end the loop.
            if wake.is_some() {
                self.end_unchecked(None);
            }
            return Err(Refusal::Unwanted);
        }
        if cue == Cue::Alarm {
            return self.on_alarm(purpose.ok_or(Refusal::Unwanted)?);
        }
        if is_person {
            // The time of a planned wait does not show that the user has forgotten the loop.
            let overdue = wake.map(|wake| clock::between(wake.at, self.now));
            self.on_persons_prompt(silence.min(overdue.unwrap_or(silence)));
        }
        match self.current.status() {
            LoopStatus::Active => self.on_prompt_while_active(purpose),
            LoopStatus::Paused(pause) => return self.on_prompt_while_paused(pause, purpose, cue),
            LoopStatus::Ended(_) => {}
        }
        Ok(())
    }

    fn on_persons_prompt(&mut self, silence: Duration) {
        if self.current.briefed_at.is_some() {
            // The user may have mended something that no checkpoint shows.
            self.current.evidence.rejection = None;
        }
        if self.is_at_its_seat() && silence > self.settings.stale_after.0 {
            self.pause(Pause::Stale, None);
        }
        if let Some(halt) = self.current.state.halt_mut() {
            (halt.is_answered, halt.owes_notice) = (true, false);
        }
    }

    fn on_prompt_while_active(&mut self, wake: Option<WakePurpose>) {
        if let Some(WakePurpose::Look(_)) = wake {
            self.end_wait();
        }
        if self.is_at_its_seat() && self.current.briefed_at.is_none() {
            self.introduce();
        }
    }

    fn on_prompt_while_paused(
        &mut self,
        pause: Pause,
        wake: Option<WakePurpose>,
        cue: Cue,
    ) -> Result<(), Refusal> {
        // Otherwise an agent could go on for ever, by starting work whose end lifts each stall.
        if pause == Pause::Stalled && cue == Cue::WorkFinished && self.current.stall.was_lifted {
            return if self.current.is_unanswered() { Err(Refusal::Unwanted) } else { Ok(()) };
        }
        // Whoever sent the prompt, its request is as good as the retry.
        if wake != Some(WakePurpose::Retry) && !lifts(pause, self.sender, cue) {
            return Ok(());
        }
        self.lift_pause(match self.current.briefed_at {
            Some(_) if cue == Cue::LimitReset => Briefing::Retry,
            Some(_) if cue != Cue::GoOn => Briefing::Reminder,
            _ => Briefing::Resumption,
        })
    }

    fn on_alarm(&mut self, purpose: WakePurpose) -> Result<(), Refusal> {
        match purpose {
            WakePurpose::Retry if self.current.status() == LoopStatus::Paused(Pause::Usage) => {
                return self.lift_pause(Briefing::Resumption);
            }
            WakePurpose::Retry => return self.lift_pause(Briefing::Retry),
            WakePurpose::Look(awaited) => self.look_at(awaited),
            WakePurpose::Resume => self.introduce(),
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
        } else if !self.is_by_person() {
            return Err(Refusal::Unwanted);
        }
        Ok(())
    }

    pub(super) fn miss_stop(&mut self, cause: Option<Cause>, last_event_at: Timestamp) {
        // After a full disk, a person may have resumed it from another terminal since that turn.
        let was_resumed = matches!(
            self.current.state.phase(),
            Some(Phase::Resumed(wake)) if wake.at > last_event_at
        );
        if !was_resumed {
            self.pause(if cause.is_some() { Pause::Fault } else { Pause::Interrupted }, cause);
        }
    }

    pub(super) fn resume_by_request(&mut self, extension: Extension) -> Result<(), Refusal> {
        if self.current.is_job() != extension.is_by_worker {
            return Err(Refusal::IsJob);
        }
        let is_sent_back =
            extension.has_message && self.current.status() == LoopStatus::Ended(Ending::Done);
        // A job stays open, whatever its loop has ended as, until it is accepted or dropped.
        if self.current.status().is_final() && !is_sent_back && !extension.is_by_worker {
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
        let was_active = self.current.is_active();
        if was_active && (self.seat.is_none() || self.is_at_its_seat()) {
            return Ok(());
        }
        if self.seat.is_some() {
            self.take_seat();
        } else {
            // Whichever Claude Code has the session now will take it.
            self.current.process = None;
        }
        if is_sent_back && !self.current.is_at_ceiling() {
            self.current.continuations += 1;
        }
        self.current.evidence.rejection = None;
        // No prompt reaches the model now, so the next one brings the task.
        self.current.briefed_at = None;
        if was_active || self.resume() {
            self.current.spending.counted_from = Some(self.now);
            // `run` starts a Claude Code of its own, and needs none woken.
            let wake = Wake { at: self.now, by: self.current.process.clone() };
            let phase = if self.is_for_run() { Phase::Working } else { Phase::Resumed(wake) };
            self.current.state.set_phase(phase);
        }
        Ok(())
    }

    /// Makes it active. False if its deadline has passed meanwhile, which ends it.
    pub(super) fn resume(&mut self) -> bool {
        let reason = match self.current.status() {
            LoopStatus::Active => return true,
            LoopStatus::Paused(pause) => HaltReason::Pause(pause),
            LoopStatus::Ended(ending) => HaltReason::Ending(ending),
        };
        if self.current.is_overdue(self.now) {
            self.end(Ending::Deadline, None);
            return false;
        }
        self.note(Happening::Resume { reason: Some(reason) });
        self.current.evidence.awaits_answer |= reason == HaltReason::Ending(Ending::TestsChanged);
        // Meanwhile the user may have spent tokens on other things.
        if !matches!(reason, HaltReason::Pause(pause) if !pause.needs_explicit_resume()) {
            self.current.spending.counted_from = Some(self.now);
        }
        if reason == HaltReason::Pause(Pause::Blocked) {
            self.reopen_items();
        }
        let stall = &mut self.current.stall;
        if self.sender == Sender::Person {
            // A person may have put things right.
            (*stall, self.current.outage) = Default::default();
        } else if reason == HaltReason::Pause(Pause::Stalled) {
            *stall = StallCount { waits: stall.waits, was_lifted: true, ..StallCount::default() };
        }
        self.current.state = State::WORKING;
        true
    }
}
