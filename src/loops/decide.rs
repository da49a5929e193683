//! What happens to an active loop when the agent stops: the rules, with no I/O.

use std::time::Duration;

use super::record::Entry;
use super::{Ending, Loop, Pause};
use crate::config::Settings;
use crate::sys::clock::Timestamp;

/// What is known about the round that has just ended.
#[derive(Clone, Debug, Default)]
pub struct Round {
    pub claimed: bool,
    pub blocked: bool,
    pub used_tool: bool,
    /// A subagent is running, or a new header is waiting for this turn to end.
    pub awaits_more: bool,
    /// How long the session had been silent.
    pub silence: Duration,
    /// The context is nearly full, and no compaction will come.
    pub context_full: bool,
    /// Claude Code would ignore one more continuation.
    pub at_host_cap: bool,
    /// `None` until [`Decision::Prove`] has been answered.
    pub proof: Option<Proof>,
}

/// What the check and the reviewer found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Proof {
    Holds,
    Fails,
    Unachievable,
    /// No verdict could be had.
    Unknown(Pause),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// Run the check and the review, and decide again.
    Prove,
    /// Let the turn end, and spend no round.
    Wait,
    Continue,
    /// Continue, more firmly.
    Nudge,
    Pause(Pause),
    End(Ending),
}

pub fn decide(it: &Loop, round: &Round, settings: &Settings, now: Timestamp) -> Decision {
    if round.silence > settings.stale_after.0 {
        return Decision::Pause(Pause::Stale);
    }
    if round.blocked {
        return Decision::Pause(Pause::Blocked);
    }
    if round.awaits_more && !it.is_overdue(now) {
        return Decision::Wait;
    }

    if !round.awaits_more && it.floors_met(now) && (round.claimed || it.spec.claim_optional) {
        match round.proof {
            None if it.spec.needs_proof() => return Decision::Prove,
            None | Some(Proof::Holds) => return Decision::End(Ending::Done),
            Some(Proof::Unachievable) => return Decision::End(Ending::Unachievable),
            Some(Proof::Unknown(why)) => return Decision::Pause(why),
            Some(Proof::Fails) => {}
        }
    }

    if it.is_overdue(now) {
        return Decision::End(Ending::Deadline);
    }
    if it.continuations >= it.max.unwrap_or(settings.hard_max.0) {
        return Decision::End(Ending::Max);
    }

    // Rounds that the user asked for by number are owed, with tools or without.
    let idle_rounds = if it.rounds_left() > 0 { 0 } else { it.idle_rounds_after(round) };
    let stall = settings.stall_rounds.0;
    if round.context_full {
        Decision::Pause(Pause::ContextFull)
    } else if idle_rounds >= stall && it.nudged {
        Decision::Pause(Pause::Stalled)
    } else if round.at_host_cap {
        Decision::Pause(Pause::HostCap)
    } else if idle_rounds >= stall - 1 {
        Decision::Nudge
    } else {
        Decision::Continue
    }
}

impl Decision {
    pub fn continues(self) -> bool {
        matches!(self, Self::Continue | Self::Nudge)
    }
}

impl Loop {
    fn idle_rounds_after(&self, round: &Round) -> u32 {
        if round.used_tool { 0 } else { self.idle_rounds + 1 }
    }

    pub fn apply(
        &mut self,
        decision: Decision,
        round: &Round,
        detail: Option<&str>,
        settings: &Settings,
        now: Timestamp,
    ) {
        match decision {
            Decision::Prove => {}
            Decision::Pause(reason) => self.pause(reason, detail, now),
            Decision::End(reason) => self.end(reason, detail, now),
            Decision::Wait => {
                self.note(Entry::new("wait", None, None), now);
                (self.idle_rounds, self.nudged, self.claimed) = (0, false, false);
            }
            Decision::Continue | Decision::Nudge => {
                self.nudged = decision == Decision::Nudge;
                let name = if self.nudged { "nudge" } else { "continue" };
                self.note(Entry::new(name, None, None), now);
                self.settle_max(settings, now);
                self.idle_rounds = self.idle_rounds_after(round);
                self.continuations += 1;
                self.claimed = false;
            }
        }
    }
}
