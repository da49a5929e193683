//! How much patience a loop has with an agent that makes no progress.

use std::time::Duration;

use super::change::Change;
use super::input::Round;
use super::outcome::{Briefing, Effect};
use crate::loops::state::history::Happening;
use crate::loops::state::{Cause, Pause, Stall, StallCount};

/// A longer round may be honest polling.
const QUICK_ROUND: Duration = Duration::from_secs(60);
/// So many slow rounds count as one quick one.
pub(super) const SLOW_PATIENCE: u32 = 3;
/// Within a round, the nudge comes after so many repeats for each of `loop.stall_rounds`.
const REPEAT_PATIENCE: u32 = 3;

impl Change<'_> {
    pub(super) fn on_repeat(&mut self, agent: Option<String>, tool: String, times: u32) {
        let patience = self.settings.stall_rounds.0 * REPEAT_PATIENCE;
        let cause = agent.is_none().then_some(Cause::Repeated { tool, times });
        if times == patience {
            if cause.is_some() {
                self.note_with(Happening::Repeating, cause);
            }
            self.effects.push(Effect::Brief(Briefing::Repeating(times)));
        } else if times >= 2 * patience {
            // The main agent may do better than its subagent.
            if cause.is_some() {
                self.pause(Pause::Stalled, cause);
            }
            self.effects.push(Effect::CutOff);
        }
    }

    /// The count once `round` is in it.
    pub(super) fn stall_count_after(&self, round: &Round) -> StallCount {
        let before = self.current.stall;
        if round.progress.was_made() {
            return StallCount::default();
        }
        // Rounds that the user asked for by number are owed, with progress or without.
        if self.current.rounds_owed() > 0 {
            return StallCount { rounds: 0, slow_rounds: 0, ..before };
        }
        let slow_rounds = before.slow_rounds + u32::from(round.length > QUICK_ROUND);
        StallCount { rounds: before.rounds + 1, slow_rounds, ..before }
    }

    /// The stall, if it has lasted to within `margin` quick rounds of the limit.
    pub(super) fn stall(&self, round: &Round, margin: u32) -> Option<Stall> {
        let StallCount { rounds, slow_rounds, .. } = self.stall_count_after(round);
        let quick_rounds = rounds.saturating_sub(slow_rounds) + slow_rounds / SLOW_PATIENCE;
        let last = round.progress.lack.clone()?;
        (quick_rounds + margin >= self.settings.stall_rounds.0).then_some(Stall { last, rounds })
    }
}
