//! What happens to an active loop when the agent stops.

use std::time::Duration;

use super::{Change, Effect, Notice};
use crate::loops::history::Happening;
use crate::loops::syntax::marker::Marker;
use crate::loops::{Ending, Pause};
use crate::proof::{Feedback, Finding, Gap, Proof};

/// What is known about the round that has just ended.
#[derive(Clone, Debug, Default)]
pub struct Round {
    pub marker: Option<Marker>,
    pub used_tool: bool,
    pub awaits_subagent: bool,
    /// A new loop is waiting for this turn to end.
    pub awaits_successor: bool,
    /// How long the session had been silent.
    pub silence: Duration,
    /// The context is nearly full, and no compaction will come.
    pub context_full: bool,
    /// Claude Code would ignore one more continuation.
    pub at_host_cap: bool,
    /// `None` until [`Effect::Prove`] has been answered.
    pub finding: Option<Finding>,
}

/// What a round has to add to the standing instructions.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct News {
    pub nudge: bool,
    /// The agent claimed before the floors were met.
    pub too_early: bool,
    /// Why a claim failed: for the user, and for the agent.
    pub failure: Option<(String, Feedback)>,
}

enum Decision {
    Prove,
    /// Let the turn end, and spend no round.
    Wait,
    Continue {
        nudge: bool,
    },
    Pause(Pause),
    End(Ending),
}

impl Change<'_> {
    pub(super) fn end_round(&mut self, round: Round) {
        self.take_seat();
        self.heed_lower_limits();
        self.current.briefed_at.get_or_insert(self.now);
        let detail = match (&round.marker, &round.finding) {
            (Some(Marker::Blocked(why)), _) => Some(why.as_str()),
            (_, finding) => finding.as_ref().map(|finding| finding.summary.as_str()),
        };
        match self.decide(&round) {
            Decision::Prove => self.effects.push(Effect::Prove),
            Decision::Pause(reason) => self.pause(reason, detail),
            Decision::End(reason) => self.end(reason, detail),
            Decision::Wait => self.wait(&round),
            Decision::Continue { nudge } => self.send_back(round, nudge),
        }
    }

    /// The table under "Finishing" in `docs/loops.md`.
    fn decide(&self, round: &Round) -> Decision {
        let (current, now) = (&self.current, self.now);
        let awaits_more = round.awaits_subagent || round.awaits_successor;
        if round.silence > self.settings.stale_after.0 {
            return Decision::Pause(Pause::Stale);
        }
        if matches!(round.marker, Some(Marker::Blocked(_))) {
            return Decision::Pause(Pause::Blocked);
        }
        if awaits_more && !current.is_overdue(now) {
            return Decision::Wait;
        }

        let may_finish = self.is_claimed(round) || current.spec.claim_optional;
        if may_finish && !awaits_more && current.floors_met(now) {
            match round.finding.as_ref().map(|finding| &finding.proof) {
                None if current.spec.needs_proof() => return Decision::Prove,
                None | Some(Proof::Holds) => return Decision::End(Ending::Done),
                Some(Proof::Unachievable) => return Decision::End(Ending::Unachievable),
                Some(Proof::Unknown(gap)) => return Decision::Pause((*gap).into()),
                Some(Proof::Fails(_)) => {}
            }
        }

        if current.is_overdue(now) {
            return Decision::End(Ending::Deadline);
        }
        if current.continuations >= current.ceiling() {
            return Decision::End(Ending::Max);
        }

        // Rounds that the user asked for by number are owed, with tools or without.
        let idle_rounds = if current.rounds_owed() > 0 { 0 } else { self.idle_rounds_after(round) };
        let stall = self.settings.stall_rounds.0;
        if round.context_full {
            Decision::Pause(Pause::ContextFull)
        } else if idle_rounds >= stall && current.nudged {
            Decision::Pause(Pause::Stalled)
        } else if round.at_host_cap {
            Decision::Pause(Pause::HostCap)
        } else {
            Decision::Continue { nudge: idle_rounds >= stall - 1 }
        }
    }

    fn is_claimed(&self, round: &Round) -> bool {
        self.current.claimed || round.marker == Some(Marker::Done)
    }

    fn idle_rounds_after(&self, round: &Round) -> u32 {
        if round.used_tool { 0 } else { self.current.idle_rounds + 1 }
    }

    fn wait(&mut self, round: &Round) {
        self.note(Happening::Wait, None);
        let current = &mut self.current;
        (current.idle_rounds, current.nudged, current.claimed) = (0, false, false);
        if round.awaits_subagent {
            self.tell(Notice::Waiting);
        }
    }

    fn send_back(&mut self, round: Round, nudge: bool) {
        let too_early = self.is_claimed(&round) && !self.current.floors_met(self.now);
        self.note(if nudge { Happening::Nudge } else { Happening::Continue }, None);
        self.settle_max();
        self.current.idle_rounds = self.idle_rounds_after(&round);
        self.current.continuations += 1;
        (self.current.nudged, self.current.claimed) = (nudge, false);
        let failure = match round.finding {
            Some(Finding { proof: Proof::Fails(feedback), summary }) => Some((summary, feedback)),
            _ => None,
        };
        self.effects.push(Effect::SendBack(News { nudge, too_early, failure }));
    }
}

impl From<Gap> for Pause {
    fn from(gap: Gap) -> Self {
        match gap {
            Gap::Check => Self::CheckFailed,
            Gap::Review => Self::ReviewFailed,
            Gap::Interrupted => Self::Interrupted,
        }
    }
}
