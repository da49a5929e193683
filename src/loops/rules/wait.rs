//! Waiting for background work, which spends no round, and looking at it when it is overdue.

use std::time::Duration;

use super::change::Change;
use super::input::Round;
use super::outcome::{Briefing, Notice};
use super::stall::SLOW_PATIENCE;
use crate::claude::hooks::background::{Awaited, WakeUp};
use crate::loops::state::history::Happening;
use crate::loops::state::{Phase, StallCount, State, Wake};
use crate::sys::clock::{self, Timestamp};

/// The longest delay that `ScheduleWakeup` takes, and a little more.
const LONGEST_WAIT: Duration = Duration::from_secs(64 * 60);
/// The scheduler fires on the minute, and may be late.
const WAKE_UP_GRACE: Duration = Duration::from_secs(120);

/// After so many, a round is spent, so that `max` bounds an agent that only ever delegates.
const FREE_WAITS_IN_ROUND: u32 = 50;

impl Change<'_> {
    /// What the round's end should wait for.
    pub(super) fn awaited(&self, round: &Round) -> Option<Awaited> {
        (self.current.waits_in_round < FREE_WAITS_IN_ROUND).then_some(())?;
        let (background, is_idle) = (&round.background, self.stall_count_after(round).rounds > 0);
        // An agent that claims is waiting for nothing, and needs to hear why its claim fails.
        let may_wait = !self.is_claimed(round) && !round.context_full;
        let is_to_come = |wake_up: WakeUp| wake_up.at.is_none_or(|at| at > self.now);
        // One from before this round may be the user's reminder for tomorrow.
        let has_wake_up =
            background.wake_up.is_some_and(is_to_come) && (round.progress.has_scheduled || is_idle);
        let can_look = round.can_be_woken || round.can_hold;
        match background.agent {
            Some(agent) => Some(agent),
            None if !may_wait => None,
            None if has_wake_up => Some(Awaited::WakeUp),
            None => (background.has_shell && is_idle && can_look).then_some(Awaited::Shell),
        }
    }

    pub(super) fn has_waited_enough(&self, round: &Round, awaited: Awaited) -> bool {
        let stall_rounds = self.settings.stall_rounds.0;
        let most =
            if awaited == Awaited::Shell { stall_rounds + 1 } else { stall_rounds * SLOW_PATIENCE };
        !round.progress.was_made() && self.current.stall.waits >= most
    }

    /// With nothing awaited, the wait is for the loop that replaces this one.
    pub(super) fn wait(&mut self, round: &Round, awaited: Option<Awaited>) {
        self.note(Happening::Wait { reason: awaited });
        self.current.state = State::WORKING;
        let Some(awaited) = awaited else { return };
        if round.progress.was_made() {
            self.current.stall = StallCount::default();
        }
        let at = self.time_to_look(round, awaited);
        let at = self.current.deadline().map_or(at, |deadline| deadline.min(at));
        self.current.waits_in_round += 1;
        self.current.stall.waits += u32::from(!round.progress.was_made());
        let wake = Wake { at, by: self.current.process.clone() };
        self.current.state.set_phase(Phase::Waiting(awaited, wake));
        self.tell(Notice::Waiting);
    }

    /// By default after 1, 4, 16 and 64 minutes. What will wake the session by itself starts at 16.
    fn time_to_look(&self, round: &Round, awaited: Awaited) -> Timestamp {
        let step = self.current.stall.waits + if awaited == Awaited::Shell { 0 } else { 2 };
        let wait = match round.background.wake_up.and_then(|wake_up| wake_up.at) {
            Some(at) if awaited == Awaited::WakeUp => clock::between(self.now, at) + WAKE_UP_GRACE,
            _ => self.settings.retry_after.0.saturating_mul(4u32.saturating_pow(step)),
        };
        clock::after(self.now, wait.min(LONGEST_WAIT))
    }

    pub(super) fn end_wait(&mut self) {
        self.note(Happening::Woken);
        if self.current.stall.waits + 1 >= self.settings.stall_rounds.0 {
            self.brief(Briefing::IdleWaits);
        }
    }

    pub(super) fn look_at(&mut self, awaited: Awaited) {
        self.note(Happening::Look);
        self.tell(Notice::Looking(awaited));
        self.brief(Briefing::Look(awaited));
    }
}
