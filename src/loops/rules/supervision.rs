//! What `run` asks of a loop between its Claude Codes, and what happens when its holder is gone.

use std::time::Duration;

use super::change::Change;
use super::outcome::Effect;
use crate::loops::state::{Cause, Driver, Ending, Pause, Phase, WakePurpose};
use crate::sys::clock::{self, Timestamp};
use crate::sys::process::Process;
use crate::text::redact::Redacted;

const CONTEXTS_REMEMBERED: usize = 6;
/// How long Claude Code may go on once the loop has halted. It is Claude Code's own default.
const AFTER_HALT: Duration = Duration::from_secs(600);

impl Change<'_> {
    pub(super) fn hand_over(&mut self, supervisor: Process, summary: &str) {
        let known = self.current.driver.earlier_contexts();
        let kept = &known[known.len().saturating_sub(CONTEXTS_REMEMBERED - 1)..];
        let earlier_contexts = [kept, &[Redacted::new(summary)]].concat();
        self.current.driver = Driver::Run { earlier_contexts };
        self.current.process = Some(supervisor);
        self.current.state.set_phase(Phase::BetweenContexts);
    }

    pub(super) fn relay(&mut self) {
        let goes_on = match self.current.state.take_wake() {
            Some(WakePurpose::Retry) => self.resume(),
            Some(WakePurpose::Resume) => true,
            Some(WakePurpose::Look(_)) | None => self.current.is_between_contexts(),
        };
        if goes_on {
            self.take_seat();
            self.current.state.set_phase(Phase::Working);
            self.current.briefed_at = None;
        }
    }

    /// `claude -p` does not exit while a background agent runs, even one that hangs.
    pub(super) fn supervise(&mut self, last_event_at: Option<Timestamp>) {
        let current = &self.current;
        if !current.is_active() && clock::between(current.updated_at, self.now) > AFTER_HALT {
            return self.effects.push(Effect::StopClaude);
        }
        let Some(awaited) = current.awaited().filter(|awaited| awaited.is_agent()) else { return };
        // An agent that is at work is told to wind up at its next tool call.
        let patience = match current.is_overdue(self.now) {
            true => self.settings.retry_after.0.min(self.settings.stale_after.0),
            false => self.settings.stale_after.0,
        };
        let last_sign_at = current.updated_at.max(last_event_at.unwrap_or_default());
        if clock::between(last_sign_at, self.now) > patience {
            self.pause(Pause::Stalled, Some(Cause::Silent { awaited, time: patience }));
            self.effects.push(Effect::StopClaude);
        }
    }

    pub(super) fn abandon(&mut self, cause: Option<Cause>) {
        if !self.current.is_active() {
            self.current.state.take_wake();
        } else if self.current.has_never_run() && self.current.process.is_none() {
            // It has no past that a resume could go on from.
            self.end(Ending::Cancelled, Some(Cause::NeverRan));
        } else {
            self.pause(Pause::SessionEnded, cause);
        }
    }
}
