//! How much patience a loop has with rounds that make no progress.

use std::time::Duration;

use super::{Change, Round};
use crate::loops::progress::Rut;

/// A longer round may be honest polling.
const QUICK_ROUND: Duration = Duration::from_secs(60);
/// So many slow rounds count as one quick one.
pub(super) const SLOW_PATIENCE: u32 = 3;

/// Rounds in a row with no progress.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stall {
    /// What the last of them did.
    pub rut: Rut,
    pub rounds: u32,
}

impl Change<'_> {
    /// The rounds with no progress, and the slow ones among them, once `round` is counted.
    pub(super) fn idle_rounds_after(&self, round: &Round) -> (u32, u32) {
        let current = &self.current;
        // Rounds that the user asked for by number are owed, with progress or without.
        if round.headway.rut.is_none() || current.rounds_owed() > 0 {
            return (0, 0);
        }
        (current.idle_rounds + 1, current.slow_idle_rounds + u32::from(round.length > QUICK_ROUND))
    }

    /// The stall, if it has lasted to within `margin` quick rounds of the limit.
    pub(super) fn stall(&self, round: &Round, margin: u32) -> Option<Stall> {
        let (rounds, slow) = self.idle_rounds_after(round);
        let quick_rounds = rounds.saturating_sub(slow) + slow / SLOW_PATIENCE;
        let rut = round.headway.rut.clone()?;
        (quick_rounds + margin >= self.settings.stall_rounds.0).then_some(Stall { rut, rounds })
    }

    pub(super) fn forget_idleness(&mut self) {
        let current = &mut self.current;
        (current.idle_rounds, current.slow_idle_rounds, current.idle_waits) = (0, 0, 0);
        (current.nudged, current.was_revived) = (false, false);
    }
}
