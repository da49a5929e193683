//! Holding a loop to its budget and its deadline within a round, which can last hours.

use super::{Briefing, Change, Effect};
use crate::loops::history::Happening;
use crate::loops::spending::Shortage;
use crate::loops::{Ending, LoopState, Pause};

/// For when it cannot be told which answer a call is from.
const MOST_DENIALS: u32 = 20;

impl Change<'_> {
    pub(super) fn count(&mut self, tokens: u64) {
        let spending = &mut self.current.spending;
        if tokens > spending.agents {
            (spending.agents, spending.grew_at) = (tokens, Some(self.now));
        }
        spending.counted_from.get_or_insert(self.current.started_at);
    }

    pub(super) fn use_tool(&mut self, agent: Option<String>, answer: Option<String>) {
        if self.is_at_its_seat() {
            self.heed_lower_limits();
        } else if agent.is_none() || self.current.state.is_ended() || !self.current.is_unanswered {
            // During a pause only its subagents work for it, and only until the user is back.
            return;
        }
        if !self.current.is_spent() {
            self.warn_of_shortage(agent);
        } else if agent.is_some() {
            self.effects.push(Effect::CutOff);
        } else {
            self.deny_main_agent(answer);
        }
    }

    fn warn_of_shortage(&mut self, agent: Option<String>) {
        let shortage = match self.current.is_overdue(self.now) {
            true => Shortage::Time,
            false if self.current.is_nearly_spent() => Shortage::Tokens,
            false => return,
        };
        let warning = (agent, shortage);
        if !self.current.spending.warned.contains(&warning) {
            if warning.0.is_none() {
                self.note(Happening::WindUp, Some(&shortage.to_string()));
            }
            self.current.spending.warned.push(warning);
            self.effects.push(Effect::Brief(Briefing::WindUp(shortage)));
        }
    }

    /// A denial leads to a Stop, where the check can still be tried.
    fn deny_main_agent(&mut self, answer: Option<String>) {
        let spending = &mut self.current.spending;
        spending.denials += 1;
        // The other calls of one answer were made before the model saw any denial.
        let first =
            spending.first_denied_answer.get_or_insert_with(|| answer.clone().unwrap_or_default());
        if answer.is_some_and(|answer| answer != *first) || spending.denials >= MOST_DENIALS {
            self.end_unchecked(Some("the agent kept calling tools, so its turn was ended"));
            self.effects.push(Effect::CutOff);
        } else {
            self.effects.push(Effect::DenyTool);
        }
    }

    pub(super) fn run_out_of_dollars(&mut self) {
        if matches!(self.current.state, LoopState::Active | LoopState::Paused(Pause::SessionEnded))
        {
            self.end_unchecked(Some("Claude Code reached its --max-budget-usd"));
        }
    }

    /// Ends it at its budget outside a Stop, where no hook has the time for a check.
    pub(super) fn end_unchecked(&mut self, cause: Option<&str>) {
        let check = self.current.spec.check.as_ref().map(|_| "the check was not tried");
        self.end(
            Ending::Budget,
            Some(&cause.into_iter().chain(check).collect::<Vec<_>>().join("; ")),
        );
    }
}
