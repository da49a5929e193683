//! Starting a loop, and ending it on someone's word.

use super::change::Change;
use super::limits::lower;
use super::outcome::{Briefing, Effect, Notice, Refusal};
use crate::loops::state::history::{Happening, Sender};
use crate::loops::state::{Cause, Ending, LoopStatus, Pause, RemainingLimits, State};
use crate::proof::Verdict;
use crate::sys::clock;

impl Change<'_> {
    pub(super) fn start(&mut self, within: Option<RemainingLimits>) {
        self.heed_lower_limits();
        self.settle_max();
        let ceiling = self.current.ceiling();
        let limits = &mut self.current.limits;
        if self.sender == Sender::Agent {
            limits.budget = lower(limits.budget, self.settings.budget.map(|budget| budget.0));
            limits.reserve = limits.reserve.max(self.settings.reserve.map(|reserve| reserve.0));
        }
        if let Some(left) = within {
            limits.max = Some(ceiling.min(left.continuations));
            limits.deadline_seconds = lower(limits.deadline_seconds, left.seconds);
            limits.budget = lower(limits.budget, left.tokens);
            limits.reserve = limits.reserve.max(left.reserve);
            limits.away |= left.away;
        }
        self.note(Happening::Start);
        if self.is_at_its_seat() {
            self.tell(Notice::Started);
            self.brief(Briefing::Opening);
        }
    }

    pub(super) fn replace(&mut self) -> Result<(), Refusal> {
        if self.sender == Sender::Agent {
            self.guard_proofs(Cause::TriedToReplace)?;
            self.limit_successor()?;
        }
        if !self.current.status().is_ended() {
            self.end(Ending::Superseded, None);
        }
        Ok(())
    }

    /// A new loop must not be the agent's way round this one's pause or limits.
    fn limit_successor(&mut self) -> Result<(), Refusal> {
        let current = &self.current;
        match &current.state {
            State::Ended { halt, .. } if halt.is_answered => return Ok(()),
            State::Active { .. } | State::Ended { allows_successor: true, .. } => {}
            State::Paused { .. } | State::Ended { .. } => return Err(Refusal::WaitsForPerson),
        }
        let left = RemainingLimits {
            continuations: current.ceiling().saturating_sub(current.continuations),
            seconds: current.deadline().map(|end| clock::between(self.now, end).as_secs()),
            tokens: current.tokens_left(),
            reserve: current.limits.reserve,
            away: current.limits.away,
        };
        if left.continuations == 0 || left.seconds == Some(0) || left.tokens == Some(0) {
            return Err(Refusal::NothingLeft);
        }
        self.effects.push(Effect::LimitSuccessor(left));
        Ok(())
    }

    /// An agent that tries to get rid of a proof needs the user.
    fn guard_proofs(&mut self, attempt: Cause) -> Result<(), Refusal> {
        let has_proof = self.current.spec.needs_proof() && !self.current.status().is_ended();
        if self.is_by_person() || !has_proof {
            return Ok(());
        }
        if self.current.is_active() {
            self.pause(Pause::Blocked, Some(attempt));
        }
        Err(Refusal::HasProof)
    }

    fn ensure_open(&self) -> Result<(), Refusal> {
        if self.current.status().is_ended() { Err(Refusal::HasEnded) } else { Ok(()) }
    }

    pub(super) fn finish(&mut self) -> Result<(), Refusal> {
        if self.current.status() == LoopStatus::Ended(Ending::TestsChanged) && self.is_by_person() {
            let causes = self.current.causes().to_vec();
            self.end_with(Ending::Done, Some(Verdict::TestsChanged), causes);
            return Ok(());
        }
        self.ensure_open()?;
        if self.is_by_person() {
            self.end_with(Ending::Done, Some(Verdict::Claimed), None);
        } else if let State::Active { is_claimed, .. } = &mut self.current.state {
            *is_claimed = true;
        }
        Ok(())
    }

    pub(super) fn cancel(&mut self) -> Result<(), Refusal> {
        // It has ended already, so it keeps its outcome, and only stops waiting for the user.
        if self.is_by_person()
            && let State::Ended { reason, halt, .. } = &mut self.current.state
            && reason.needs_user()
        {
            halt.is_answered = true;
            return Ok(());
        }
        self.ensure_open()?;
        self.guard_proofs(Cause::TriedToCancel)?;
        self.end(Ending::Cancelled, None);
        Ok(())
    }
}
