//! What happens to an active loop when the agent stops.

use std::time::Duration;

use super::{Change, Effect, Objection, Prospect, Stall};
use crate::claude::background::{Awaited, Background};
use crate::loops::history::Happening;
use crate::loops::progress::Headway;
use crate::loops::syntax::marker::Marker;
use crate::loops::wording::night;
use crate::loops::{Ending, LoopState, Pause};
use crate::proof::survey::Survey;
use crate::proof::{Feedback, Finding, Gap, Proof, Scope};

/// What is known about the round that has just ended.
#[derive(Clone, Debug, Default)]
pub struct Round {
    pub marker: Option<Marker>,
    /// The agent's last message, without its marker.
    pub message: String,
    pub headway: Headway,
    pub length: Duration,
    pub background: Background,
    /// A sleeper can wake the session later.
    pub can_be_woken: bool,
    /// The Stop hook itself can wait.
    pub can_hold: bool,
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
    pub nudge: Option<Stall>,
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
    Wait(Option<Awaited>),
    Continue {
        nudge: Option<Stall>,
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
        self.current.wake = None;
        let proof = round.finding.as_ref().map(|finding| &finding.proof);
        self.note_outage_of_reviewer(proof == Some(&Proof::Unknown(Gap::Outage)));
        let (checkpoint, can_be_woken) = (round.survey.checkpoint.clone(), round.can_be_woken);
        let progress = round.headway.rut.is_none();
        match decision {
            Decision::Pause(reason, detail) => self.pause(reason, detail.as_deref()),
            Decision::End(reason, detail) => self.end(reason, detail.as_deref()),
            Decision::Continue { nudge } => self.send_back(round, nudge, finished_item),
            Decision::Wait(awaited) => self.wait(&round, awaited),
            Decision::Prove(_) => {}
        }
        self.attach(|entry| (entry.checkpoint, entry.progress) = (checkpoint, Some(progress)));
        if can_be_woken && self.current.state == LoopState::Paused(Pause::ReviewFailed) {
            self.plan_retry(Prospect { by: self.current.process.clone(), ..Prospect::default() });
        }
    }

    /// The table under "Finishing" in `docs/loops.md`.
    fn decide(&self, round: &Round) -> Decision {
        let (current, now) = (&self.current, self.now);
        if round.silence > self.settings.stale_after.0 {
            return Decision::Pause(Pause::Stale, None);
        }
        // With its tools off, an agent may well call itself blocked.
        if let Some(Marker::Blocked(why)) = round.marker.as_ref().filter(|_| !current.is_spent()) {
            return Decision::Pause(Pause::Blocked, Some(why.clone()));
        }
        if round.awaits_successor && !current.is_overdue(now) {
            return Decision::Wait(None);
        }
        // The work may still change while another agent is at it.
        let is_settled = round.background.agent.is_none() && !round.awaits_successor;
        if let Some(decision) = self.judge_claim(round).filter(|_| is_settled) {
            return decision;
        }

        let end = |ending| self.give_up(round, |detail| Decision::End(ending, detail));
        let stall = |cause| {
            self.give_up(round, |check| {
                Decision::Pause(Pause::Stalled, Some(night::stalled(cause, check)))
            })
        };
        let awaited = self.awaited(round);
        if current.is_spent() {
            end(Ending::Budget)
        } else if current.is_overdue(now) {
            end(Ending::Deadline)
        } else if awaited.is_some_and(|awaited| !self.has_waited_enough(round, awaited)) {
            Decision::Wait(awaited)
        } else if current.is_at_ceiling() {
            end(Ending::Max)
        } else if round.context_full {
            Decision::Pause(Pause::ContextFull, None)
        } else if let Some(awaited) = awaited.filter(|_| current.rounds_owed() == 0) {
            stall(night::waited_in_vain(awaited, current.idle_waits))
        } else if let Some(lasting) = self.stall(round, 0).filter(|_| current.nudged) {
            stall(night::cause_of(&lasting))
        } else if round.at_host_cap {
            Decision::Pause(Pause::HostCap, None)
        } else if self.finished_item(round).is_some() && self.check_is_untried(round) {
            Decision::Prove(Scope::Check)
        } else {
            Decision::Continue { nudge: self.stall(round, 1) }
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
            if self.cannot_pay_reviewer() {
                return None;
            }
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
            None if !self.current.floors_met(self.now) => "it had not run as long as you asked",
            None if !self.wants_to_finish(round) => "the agent has not claimed to be done",
            None if self.cannot_pay_reviewer() => "no tokens were left for the reviewer",
            None => "another agent was still at work",
        }
    }

    fn cannot_pay_reviewer(&self) -> bool {
        self.current.spec.goal.is_some() && self.current.is_spent()
    }

    fn check_is_untried(&self, round: &Round) -> bool {
        self.current.spec.check.is_some() && round.finding.is_none() && round.trial.is_none()
    }

    pub(super) fn is_claimed(&self, round: &Round) -> bool {
        // Elsewhere than last it may be mere talk, which is harmless only if something judges it.
        let is_judged = self.current.spec.check.is_some() || self.current.spec.goal.is_some();
        self.current.claimed
            || round.marker == Some(Marker::Done)
            || (round.marker == Some(Marker::DoneElsewhere) && is_judged)
    }

    fn wants_to_finish(&self, round: &Round) -> bool {
        (self.is_claimed(round) || self.current.spec.claim_optional)
            && !matches!(round.marker, Some(Marker::Blocked(_)))
            && self.current.floors_met(self.now)
    }

    fn finished_item(&self, round: &Round) -> Option<String> {
        let (before, now) =
            (self.current.evidence.latest.plan.as_ref()?, round.survey.plan.as_ref()?);
        let title = || before.next.as_ref().map(|next| next.title.clone()).unwrap_or_default();
        (before.problem.is_none() && now.done > before.done).then(title)
    }

    fn send_back(&mut self, round: Round, nudge: Option<Stall>, finished_item: Option<String>) {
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
        self.note(
            if nudge.is_some() { Happening::Nudge } else { Happening::Continue },
            nudge.as_ref().map(night::pattern).as_deref(),
        );
        self.settle_max();
        if round.headway.rut.is_none() {
            self.forget_idleness();
        }
        (self.current.idle_rounds, self.current.slow_idle_rounds) = self.idle_rounds_after(&round);
        self.current.continuations += 1;
        self.current.waits_in_round = 0;
        (self.current.nudged, self.current.claimed) = (nudge.is_some(), false);
        let failure = match round.finding.or(round.trial) {
            Some(Finding { proof: Proof::Fails(feedback), summary, .. }) => {
                Some((summary, feedback))
            }
            _ => None,
        };
        let marker_was_ignored =
            matches!(round.marker, Some(Marker::InCode | Marker::DoneElsewhere)) && !is_claimed;
        let news = News { nudge, too_early, marker_was_ignored, finished_item, objection, failure };
        self.effects.push(Effect::SendBack(news.into()));
    }
}

impl From<Gap> for Pause {
    fn from(gap: Gap) -> Self {
        match gap {
            Gap::Check => Self::CheckFailed,
            Gap::Review | Gap::Outage => Self::ReviewFailed,
            Gap::Interrupted => Self::Interrupted,
        }
    }
}
