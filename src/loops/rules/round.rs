//! What happens to an active loop when the agent stops.

use std::time::Duration;

use super::{Change, Effect, Notice, Objection};
use crate::loops::history::Happening;
use crate::loops::syntax::marker::Marker;
use crate::loops::{Ending, Pause};
use crate::proof::survey::Survey;
use crate::proof::{Feedback, Finding, Gap, Proof, Scope};

/// What is known about the round that has just ended.
#[derive(Clone, Debug, Default)]
pub struct Round {
    pub marker: Option<Marker>,
    /// The agent's last message, without its marker.
    pub message: String,
    /// It names a marker, but not so that it counts.
    pub mentions_marker: bool,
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
    pub survey: Survey,
    /// These answer [`Effect::Prove`], for all the proofs and for the check alone.
    pub finding: Option<Finding>,
    pub trial: Option<Finding>,
}

/// What a round has to add to the standing instructions.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct News {
    pub nudge: bool,
    /// The agent claimed before the floors were met.
    pub too_early: bool,
    pub marker_was_ignored: bool,
    /// The title of the plan's item that was next, if an item was finished.
    pub finished_item: Option<String>,
    pub objection: Option<Objection>,
    /// Why a proof failed: for the user, and for the agent.
    pub failure: Option<(String, Feedback)>,
}

enum Decision {
    Prove(Scope),
    /// Let the turn end, and spend no round.
    Wait,
    Continue {
        nudge: bool,
    },
    Pause(Pause, Option<String>),
    End(Ending, Option<String>),
}

impl Change<'_> {
    pub(super) fn end_round(&mut self, round: Round) {
        self.take_seat();
        self.current.was_cut_short = false;
        self.heed_lower_limits();
        self.current.briefed_at.get_or_insert(self.now);
        let (decision, finished_item) = (self.decide(&round), self.finished_item(&round));
        if let Decision::Prove(scope) = decision {
            return self.effects.push(Effect::Prove(scope));
        }
        self.take_in(&round);
        let checkpoint = round.survey.checkpoint.clone();
        match decision {
            Decision::Pause(reason, detail) => self.pause(reason, detail.as_deref()),
            Decision::End(reason, detail) => self.end(reason, detail.as_deref()),
            Decision::Continue { nudge } => self.send_back(round, nudge, finished_item),
            Decision::Wait | Decision::Prove(_) => self.wait(&round),
        }
        self.attach(checkpoint);
    }

    /// The table under "Finishing" in `docs/loops.md`.
    fn decide(&self, round: &Round) -> Decision {
        let (current, now) = (&self.current, self.now);
        let awaits_more = round.awaits_subagent || round.awaits_successor;
        if round.silence > self.settings.stale_after.0 {
            return Decision::Pause(Pause::Stale, None);
        }
        if let Some(Marker::Blocked(why)) = &round.marker {
            return Decision::Pause(Pause::Blocked, Some(why.clone()));
        }
        if awaits_more && !current.is_overdue(now) {
            return Decision::Wait;
        }
        if let Some(decision) = self.judge_claim(round).filter(|_| !awaits_more) {
            return decision;
        }

        if current.is_overdue(now) {
            return self.give_up(round, |detail| Decision::End(Ending::Deadline, detail));
        }
        if current.is_at_ceiling() {
            return self.give_up(round, |detail| Decision::End(Ending::Max, detail));
        }

        // Rounds that the user asked for by number are owed, with tools or without.
        let idle_rounds = if current.rounds_owed() > 0 { 0 } else { self.idle_rounds_after(round) };
        let stall = self.settings.stall_rounds.0;
        if round.context_full {
            Decision::Pause(Pause::ContextFull, None)
        } else if idle_rounds >= stall && current.nudged {
            self.give_up(round, |detail| Decision::Pause(Pause::Stalled, detail))
        } else if round.at_host_cap {
            Decision::Pause(Pause::HostCap, None)
        } else if self.finished_item(round).is_some() && self.check_is_untried(round) {
            Decision::Prove(Scope::Check)
        } else {
            Decision::Continue { nudge: idle_rounds >= stall - 1 }
        }
    }

    /// `None` if there is no claim, or it has failed.
    fn judge_claim(&self, round: &Round) -> Option<Decision> {
        // There was no breach before the proofs ran, and another round would end the same way.
        let holds = round.finding.as_ref().is_some_and(|finding| finding.proof == Proof::Holds);
        if holds && self.breach(&round.survey).is_some() {
            let detail = "it passed, but protected files changed while it ran".to_owned();
            return Some(Decision::Pause(Pause::CheckFailed, Some(detail)));
        }
        if !self.wants_to_finish(round) || self.objection(&round.survey).is_some() {
            return None;
        }
        if let Some(cause) = self.unknown_protection(&round.survey) {
            let detail = format!("the protected files could not be compared: {cause}");
            return Some(Decision::Pause(Pause::CheckFailed, Some(detail)));
        }
        let Some(Finding { proof, summary, .. }) = &round.finding else {
            let has_command = self.current.spec.check.is_some() || self.current.spec.goal.is_some();
            return Some(if has_command {
                Decision::Prove(Scope::All)
            } else {
                Decision::End(Ending::Done, None)
            });
        };
        let detail = Some(summary.clone());
        match proof {
            Proof::Holds => Some(Decision::End(Ending::Done, detail)),
            Proof::Unachievable => Some(Decision::End(Ending::Unachievable, detail)),
            Proof::Unknown(gap) => Some(Decision::Pause((*gap).into(), detail)),
            Proof::Fails(_) => None,
        }
    }

    /// Tries the check first, so that the last line can say how it stood.
    fn give_up(&self, round: &Round, halt: impl FnOnce(Option<String>) -> Decision) -> Decision {
        if self.check_is_untried(round) {
            return Decision::Prove(Scope::Check);
        }
        halt(round.finding.as_ref().or(round.trial.as_ref()).map(|finding| {
            let summary = &finding.summary;
            match finding.proof {
                Proof::Fails(Feedback::Review { .. }) if self.current.spec.check.is_some() => {
                    format!("the check passed, but {summary}")
                }
                Proof::Holds => format!("{summary}, but {}", self.what_else_is_owed(round)),
                Proof::Unknown(Gap::Check) => format!("the check could not be run: {summary}"),
                _ => summary.clone(),
            }
        }))
    }

    fn what_else_is_owed(&self, round: &Round) -> &'static str {
        match self.objection(&round.survey) {
            Some(Objection::Breach(_)) => "protected files differ",
            Some(Objection::OpenItems) => "the plan has open items",
            Some(Objection::Question(_)) => "a change to the tests is unexplained",
            None if !self.current.floors_met(self.now) => "its floor is not reached",
            None => "the agent has not claimed to be done",
        }
    }

    fn check_is_untried(&self, round: &Round) -> bool {
        self.current.spec.check.is_some() && round.finding.is_none() && round.trial.is_none()
    }

    fn is_claimed(&self, round: &Round) -> bool {
        self.current.claimed || round.marker == Some(Marker::Done)
    }

    fn wants_to_finish(&self, round: &Round) -> bool {
        (self.is_claimed(round) || self.current.spec.claim_optional)
            && self.current.floors_met(self.now)
    }

    fn finished_item(&self, round: &Round) -> Option<String> {
        let (before, now) =
            (self.current.evidence.latest.plan.as_ref()?, round.survey.plan.as_ref()?);
        let title = || before.next.as_ref().map(|next| next.title.clone()).unwrap_or_default();
        (now.done > before.done).then(title)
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

    fn send_back(&mut self, round: Round, nudge: bool, finished_item: Option<String>) {
        let is_claimed = self.is_claimed(&round);
        let objection = match self.objection(&round.survey).filter(|_| self.wants_to_finish(&round))
        {
            // With no claim, open items are just the work that is left.
            Some(Objection::OpenItems) if !is_claimed => None,
            Some(objection) => {
                self.refuse_claim(&objection);
                Some(objection)
            }
            None => self.breach(&round.survey),
        };
        let too_early = is_claimed && !self.current.floors_met(self.now);
        self.note(if nudge { Happening::Nudge } else { Happening::Continue }, None);
        self.settle_max();
        self.current.idle_rounds = self.idle_rounds_after(&round);
        self.current.continuations += 1;
        (self.current.nudged, self.current.claimed) = (nudge, false);
        let failure = match round.finding.or(round.trial) {
            Some(Finding { proof: Proof::Fails(feedback), summary, .. }) => {
                Some((summary, feedback))
            }
            _ => None,
        };
        let marker_was_ignored = round.mentions_marker && !is_claimed;
        let news = News { nudge, too_early, marker_was_ignored, finished_item, objection, failure };
        self.effects.push(Effect::SendBack(news.into()));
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
