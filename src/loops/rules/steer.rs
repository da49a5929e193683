//! Starting a loop, and ending it on someone's word.

use super::{Allowance, Briefing, Change, Effect, Notice, Refusal, Sender};
use crate::loops::history::Happening;
use crate::loops::record::Sequel;
use crate::loops::{Ending, LoopState, Pause};
use crate::sys::clock;

impl Change<'_> {
    pub(super) fn start(&mut self, within: Option<Allowance>) {
        self.heed_lower_limits();
        self.settle_max();
        let draft = &mut self.current;
        if let Some(configured) = self.settings.budget.filter(|_| self.sender == Sender::Agent) {
            draft.budget = draft.budget.into_iter().chain([configured.0]).min();
        }
        if let Some(Allowance { continuations, seconds, tokens, away }) = within {
            draft.budget = draft.budget.into_iter().chain(tokens).min();
            draft.away |= away;
            draft.max = Some(draft.ceiling().min(continuations));
            draft.deadline_seconds = draft.deadline_seconds.into_iter().chain(seconds).min();
        }
        self.note(Happening::Start, None);
        if self.is_at_its_seat() {
            self.tell(Notice::Started);
            self.brief(Briefing::Opening);
        }
    }

    pub(super) fn replace(&mut self) -> Result<(), Refusal> {
        if self.sender == Sender::Agent {
            self.bequeath()?;
        }
        if !self.current.state.is_ended() {
            self.end(Ending::Superseded, None);
        }
        Ok(())
    }

    /// A new loop must not be a way round this one's proofs, pause or ceilings.
    fn bequeath(&mut self) -> Result<(), Refusal> {
        self.guard_proofs("it tried to replace the loop")?;
        match (self.current.state, self.current.sequel) {
            (LoopState::Ended(_), Sequel::Any) => return Ok(()),
            (LoopState::Paused(_), _) | (LoopState::Ended(_), Sequel::None) => {
                return Err(Refusal::WaitsForPerson);
            }
            (LoopState::Active, _) | (LoopState::Ended(_), Sequel::Remainder) => {}
        }
        let continuations = self.current.ceiling().saturating_sub(self.current.continuations);
        let seconds = self.current.deadline().map(|end| clock::between(self.now, end).as_secs());
        let (tokens, away) = (self.current.tokens_left(), self.current.away);
        if continuations == 0 || seconds == Some(0) || tokens == Some(0) {
            return Err(Refusal::NothingLeft);
        }
        self.effects.push(Effect::Bequeath(Allowance { continuations, seconds, tokens, away }));
        Ok(())
    }

    /// An agent that tries to get rid of a proof needs the user.
    fn guard_proofs(&mut self, attempt: &str) -> Result<(), Refusal> {
        let state = self.current.state;
        if self.sender == Sender::Person || !self.current.spec.needs_proof() || state.is_ended() {
            return Ok(());
        }
        if state == LoopState::Active {
            self.pause(Pause::Blocked, Some(attempt));
        }
        Err(Refusal::HasProof)
    }

    fn ensure_open(&self) -> Result<(), Refusal> {
        if self.current.state.is_ended() { Err(Refusal::HasEnded) } else { Ok(()) }
    }

    pub(super) fn finish(&mut self) -> Result<(), Refusal> {
        self.ensure_open()?;
        match self.sender {
            Sender::Person => self.end(Ending::Done, None),
            _ => self.current.claimed = self.current.state == LoopState::Active,
        }
        Ok(())
    }

    pub(super) fn cancel(&mut self) -> Result<(), Refusal> {
        self.ensure_open()?;
        self.guard_proofs("it tried to cancel the loop")?;
        self.end(Ending::Cancelled, None);
        Ok(())
    }

    pub(super) fn clear(&mut self) {
        if self.is_at_its_seat() || matches!(self.current.state, LoopState::Paused(_)) {
            self.end(Ending::Cleared, None);
        }
    }

    pub(super) fn abandon(&mut self) {
        if self.current.state != LoopState::Active {
            self.current.wake = None;
            return;
        }
        // A loop that is being resumed keeps its past, and can be resumed again.
        if self.current.has_never_run() {
            self.end(Ending::Cancelled, Some("it never ran"));
        } else {
            self.pause(Pause::SessionEnded, None);
        }
    }
}
