//! What becomes of a loop when its session is opened again, cleared, copied or moved.

use super::change::Change;
use super::outcome::{Briefing, Notice};
use crate::claude::host::lineage::Passage;
use crate::loops::state::{Cause, Ending, LoopStatus, Pause, State, WakePurpose};
use crate::sys::clock::Timestamp;

impl Change<'_> {
    pub(super) fn open_session(&mut self) {
        match self.current.status() {
            LoopStatus::Active if !self.is_at_its_seat() => self.tell(Notice::HeldElsewhere),
            LoopStatus::Paused(_) => self.announce_again(),
            LoopStatus::Active | LoopStatus::Ended(_) => {}
        }
    }

    pub(super) fn clear(&mut self) {
        if self.is_at_its_seat() || matches!(self.current.status(), LoopStatus::Paused(_)) {
            self.end(Ending::Cleared, None);
        }
    }

    pub(super) fn follow(&mut self, passage: Passage) {
        match (passage, self.current.status()) {
            (Passage::Cleared, LoopStatus::Ended(Ending::Cleared)) => self.announce_again(),
            (Passage::Cleared, _) | (_, LoopStatus::Ended(_)) => {}
            (Passage::Forked, _) => self.tell(Notice::StaysBehind),
            (Passage::PlanAccepted, _) => self.move_here(self.now, false, false),
            (Passage::Backgrounded { at, awaits_prompt }, _) => {
                self.move_here(at, true, awaits_prompt)
            }
        }
    }

    fn move_here(&mut self, left_at: Timestamp, keeps_context: bool, awaits_prompt: bool) {
        // Leaving the old process closes its session, and interrupts a check.
        let (was_running, killed_commands) = match self.current.state {
            State::Active { .. } => (true, self.current.worker().is_some()),
            State::Paused {
                reason: Pause::SessionEnded | Pause::Interrupted | Pause::Fault,
                killed_commands,
                ..
            } => (self.current.updated_at >= left_at, killed_commands),
            _ => (false, false),
        };
        self.take_seat();
        // The sleeper has stayed behind. Only an awaited agent wakes the session without it.
        let wake = self.current.state.take_wake();
        let needs_sleeper = wake.is_some_and(
            |purpose| !matches!(purpose, WakePurpose::Look(awaited) if awaited.is_agent()),
        );
        if !keeps_context {
            self.current.briefed_at = None;
        }

        // In these cases no turn is running, so no Stop would ever come.
        if was_running && keeps_context && killed_commands {
            self.pause(Pause::Interrupted, Some(Cause::MoveKilledCommands));
        } else if was_running && keeps_context && needs_sleeper {
            self.pause(Pause::Interrupted, Some(Cause::MoveEndedWait));
        } else if was_running && awaits_prompt && wake.is_none() {
            self.pause(Pause::Interrupted, Some(Cause::MoveEndedRound));
        } else if was_running && self.resume() {
            self.tell(Notice::Followed);
            if !keeps_context {
                self.brief(Briefing::Resumption);
            }
        }
        self.announce_again();
    }
}
