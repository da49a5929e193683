//! What happens to an active loop when the agent stops.

use super::change::Change;
use super::input::Round;
use super::outcome::{Effect, News, Objection};
use crate::claude::headless::run_flags::microdollars;
use crate::claude::hooks::background::Awaited;
use crate::loops::request::syntax::marker::Marker;
use crate::loops::state::history::Happening;
use crate::loops::state::{
    Cause, Ending, LoopStatus, Owed, Pause, Phase, Stall, StallCount, State,
};
use crate::proof::survey::PlanStanding;
use crate::proof::{CommandRun, Feedback, Finding, Gap, Proof, Scope};
use crate::sys::process::Process;

enum Decision {
    Prove(Scope),
    /// Let the turn end, and spend no round.
    Wait(Option<Awaited>),
    Continue {
        nudge: Option<Stall>,
    },
    Pause(Pause, Vec<Cause>),
    End(Ending, Option<Cause>),
    /// End it with a verdict.
    Conclude,
}

impl Change<'_> {
    pub(super) fn end_round(&mut self, mut round: Round) {
        self.take_seat();
        self.heed_lower_limits();
        self.keep_question_for_later(&mut round);
        self.current.briefed_at.get_or_insert(self.now);
        let decision = self.decide(&round);
        let items_left = (self.finished_item(&round), self.item_set_aside(&round));
        if let Decision::Prove(scope) = decision {
            return self.effects.push(Effect::Prove(scope));
        }
        self.take_in(&round);
        let proof = round.finding.as_ref().map(|finding| &finding.proof);
        self.note_outage_of_reviewer(proof == Some(&Proof::Unknown(Gap::Outage)));
        let (checkpoint, can_be_woken) = (round.survey.checkpoint.clone(), round.can_be_woken);
        let progress = round.progress.was_made();
        match decision {
            Decision::Pause(reason, causes) => self.pause(reason, causes),
            Decision::End(reason, cause) => self.end(reason, cause),
            Decision::Conclude => self.conclude(round.finding.as_ref()),
            Decision::Continue { nudge } => {
                let (finished_item, item_set_aside) = items_left;
                self.send_back(
                    round,
                    News { nudge, finished_item, item_set_aside, ..News::default() },
                );
            }
            Decision::Wait(awaited) => self.wait(&round, awaited),
            Decision::Prove(_) => {}
        }
        self.attach(|entry| (entry.checkpoint, entry.progress) = (checkpoint, Some(progress)));
        let by = self.current.process.clone();
        match self.current.status() {
            LoopStatus::Paused(Pause::ReviewFailed) if can_be_woken => self.retry_review(by),
            LoopStatus::Paused(Pause::Usage) if can_be_woken => self.retry_at_reset(by),
            _ => {}
        }
    }

    pub(super) fn end_commands(&mut self, hook: &Process, runs: Vec<CommandRun<Happening>>) {
        if self.current.worker() == Some(hook) {
            self.current.state.set_phase(Phase::Working);
        }
        runs.into_iter().for_each(|run| self.note_command(run));
    }

    pub(super) fn note_command(&mut self, run: CommandRun<Happening>) {
        let CommandRun { outcome, detail, ended_at, duration_ms, cost_usd, tokens } = run;
        self.current.spending.reviewer = self.current.spending.reviewer.saturating_add(tokens);
        if tokens > 0 || cost_usd.is_some() {
            self.pay_for_review(cost_usd.map(microdollars));
        }
        self.note_with(outcome, detail);
        self.attach(|entry| {
            (entry.at, entry.duration_ms) = (ended_at, Some(duration_ms));
            entry.cost_usd = cost_usd;
        });
    }

    /// The table under "Finishing" in `docs/loops.md`.
    fn decide(&self, round: &Round) -> Decision {
        let (current, now) = (&self.current, self.now);
        // `run` watches for silence itself, by a clock that stops while the machine sleeps.
        if round.silence > self.settings.stale_after.0 && !current.driver.is_run() {
            return Decision::pause(Pause::Stale, None);
        }
        // With its tools off, an agent may well call itself blocked.
        let has_tools = current.reached_limit(now).is_none();
        if let Some(Marker::Blocked(why)) = round.marker.as_ref().filter(|_| has_tools) {
            return Decision::pause(
                Pause::Blocked,
                Cause::question(why).into_iter().chain(round.questions()),
            );
        }
        if round.awaits_successor && !current.is_overdue(now) {
            return Decision::Wait(None);
        }
        // The work may still change while another agent is at it.
        let is_settled = round.background.agent.is_none() && !round.awaits_successor;
        if let Some(decision) = self.judge_claim(round).filter(|_| is_settled) {
            return decision;
        }

        let end = |ending| self.give_up(round, |check| Decision::End(ending, check));
        let stall = |cause| {
            self.give_up(round, |check| {
                Decision::pause(Pause::Stalled, [cause].into_iter().chain(check))
            })
        };
        let awaited = self.awaited(round);
        let has_more_to_do =
            self.wants_to_finish(round) || !(current.is_at_ceiling() || round.is_held_up());
        if current.is_spent() {
            end(Ending::Budget)
        } else if current.is_overdue(now) {
            end(Ending::Deadline)
        } else if let Some(cause) = self.forbidding_usage(round).filter(|_| has_more_to_do) {
            Decision::pause(Pause::Usage, [cause])
        } else if awaited.is_some_and(|awaited| !self.has_waited_enough(round, awaited)) {
            Decision::Wait(awaited)
        } else if round.is_held_up() {
            self.give_up(round, |check| {
                Decision::pause(Pause::Blocked, round.questions().chain(check))
            })
        } else if current.is_at_ceiling() {
            end(Ending::Max)
        } else if round.context_full {
            Decision::pause(Pause::ContextFull, None)
        } else if let Some(awaited) = awaited.filter(|_| current.rounds_owed() == 0) {
            stall(Cause::WaitedInVain { awaited, waits: current.stall.waits })
        } else if let Some(lasting) = self.stall(round, 0).filter(|_| current.stall.is_nudged) {
            stall(Cause::Stall(lasting))
        } else if round.at_host_cap {
            Decision::pause(Pause::HostCap, None)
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
            return Some(Decision::pause(Pause::CheckFailed, [Cause::ProtectedChangedDuringCheck]));
        }
        if !self.wants_to_finish(round) || self.objection(&round.survey).is_some() {
            return None;
        }
        if let Some(why) = self.unknown_protection(&round.survey) {
            let cause = Cause::ProtectionUnknown(Cause::excerpt(why));
            return Some(Decision::pause(Pause::CheckFailed, [cause]));
        }
        let Some(Finding { proof, summary, .. }) = &round.finding else {
            let may_not_review =
                self.current.spec.goal.is_some() && self.forbidding_usage(round).is_some();
            if self.cannot_pay_reviewer() || may_not_review {
                return None;
            }
            let has_command = self.current.spec.check.is_some() || self.current.spec.goal.is_some();
            return Some(if has_command {
                Decision::Prove(Scope::All)
            } else {
                Decision::Conclude
            });
        };
        let cause = Cause::quote(summary);
        match proof {
            Proof::Holds => Some(Decision::Conclude),
            Proof::Unachievable => Some(Decision::End(Ending::Unachievable, cause)),
            Proof::Unknown(Gap::Review) if self.current.is_spent() => None,
            Proof::Unknown(gap) => Some(Decision::pause((*gap).into(), cause)),
            Proof::Fails(Feedback::OriginalTests { .. }) if self.is_last_round() => {
                Some(Decision::Conclude)
            }
            Proof::Fails(Feedback::CheckNotStarted { .. })
                if self.current.evidence.was_told_check_is_missing =>
            {
                Some(Decision::pause(Pause::CheckFailed, cause))
            }
            Proof::Fails(_) => None,
        }
    }

    /// Tries the check first, so that the last line can say how it stood.
    fn give_up(&self, round: &Round, halt: impl FnOnce(Option<Cause>) -> Decision) -> Decision {
        if self.check_is_untried(round) {
            return Decision::Prove(Scope::Check);
        }
        halt(round.finding.as_ref().or(round.trial.as_ref()).and_then(|finding| {
            let summary = Cause::excerpt(&finding.summary);
            Some(match finding.proof {
                Proof::Fails(Feedback::Review { .. }) if self.current.spec.check.is_some() => {
                    Cause::OnlyCheckPassed(summary)
                }
                Proof::Holds => Cause::PassedBut { summary, owed: self.what_is_owed(round) },
                Proof::Unknown(Gap::Check) => Cause::CheckNotRun(summary),
                _ => return Cause::quote(&finding.summary),
            })
        }))
    }

    fn what_is_owed(&self, round: &Round) -> Owed {
        match self.objection(&round.survey) {
            Some(Objection::Breach(_)) => Owed::ProtectedFiles,
            Some(Objection::OpenItems) => Owed::PlanItems,
            None if !self.current.floors_met(self.now) => Owed::Floors,
            None if !self.wants_to_finish(round) => Owed::Claim,
            None if self.cannot_pay_reviewer() => Owed::TokensForReview,
            None => Owed::BackgroundAgent,
        }
    }

    fn forbidding_usage(&self, round: &Round) -> Option<Cause> {
        self.usage_in_the_way(round.usage?)
    }

    fn is_last_round(&self) -> bool {
        self.current.is_spent() || self.current.is_overdue(self.now) || self.current.is_at_ceiling()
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
        self.current.is_claimed()
            || round.marker == Some(Marker::Done)
            || (round.marker == Some(Marker::DoneElsewhere) && is_judged)
    }

    fn wants_to_finish(&self, round: &Round) -> bool {
        (self.is_claimed(round) || self.current.spec.claim_optional)
            && !matches!(round.marker, Some(Marker::Blocked(_)))
            && self.current.floors_met(self.now)
    }

    fn send_back(&mut self, round: Round, news: News) {
        let nudge = &news.nudge;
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
        let happening = if nudge.is_some() { Happening::Nudge } else { Happening::Continue };
        self.note_with(happening, nudge.as_ref());
        self.settle_max();
        self.current.stall =
            StallCount { is_nudged: nudge.is_some(), ..self.stall_count_after(&round) };
        self.current.continuations += 1;
        (self.current.state, self.current.waits_in_round) = (State::WORKING, 0);
        let is_next_item_due =
            |plan: &PlanStanding| news.item_left().is_some() && plan.next.is_some();
        let failure = match round.finding.or(round.trial) {
            Some(Finding { proof: Proof::Fails(feedback), summary, .. }) => {
                Some((summary, feedback))
            }
            _ => None,
        };
        let evidence = &mut self.current.evidence;
        match failure {
            Some((_, Feedback::OriginalTests { .. })) => evidence.awaits_answer = true,
            Some((_, Feedback::CheckNotStarted { .. })) => {
                evidence.was_told_check_is_missing = true
            }
            _ => {}
        }
        // Only the context that changed a test can explain why.
        let ends_context =
            round.survey.plan.as_ref().is_none_or(is_next_item_due) && !evidence.awaits_answer;
        let marker_was_ignored =
            matches!(round.marker, Some(Marker::InCode | Marker::DoneElsewhere)) && !is_claimed;
        let news = News { too_early, marker_was_ignored, objection, failure, ends_context, ..news };
        self.effects.push(Effect::SendBack(news.into()));
    }
}

impl Decision {
    fn pause(reason: Pause, causes: impl IntoIterator<Item = Cause>) -> Self {
        Self::Pause(reason, Vec::from_iter(causes))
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
