//! Setting a loop's limits, and holding it to them within a round, which can last hours.

use super::change::Change;
use super::outcome::{Briefing, Effect, Refusal};
use crate::claude::headless::run_flags::OwnLimits;
use crate::loops::request::spec::Extension;
use crate::loops::state::history::Happening;
use crate::loops::state::{Cause, ConfiguredLimits, Ending, LoopStatus, Shortage};
use crate::sys::clock;

/// From this share of the budget on, the agent is told to wind up.
const NEARLY_SPENT_PERCENT: u64 = 85;
/// For when it cannot be told which answer a call is from.
const MOST_DENIALS: u32 = 20;

/// The lower of two limits, where `None` is no limit.
pub(super) fn lower(one: Option<u64>, other: Option<u64>) -> Option<u64> {
    one.into_iter().chain(other).min()
}

impl Change<'_> {
    pub(super) fn set_limits(&mut self, configured: ConfiguredLimits) {
        let before = self.current.ceiling();
        let was_known = self.current.limits.configured != ConfiguredLimits::default();
        self.current.limits.configured = configured;
        if was_known && self.current.ceiling() != before {
            self.note_limits();
        }
    }

    /// Any config may lower the limits. Raising them takes `Action::Reconfigure`.
    pub(super) fn heed_lower_limits(&mut self) {
        let offered = ConfiguredLimits::of(self.settings);
        self.set_limits(self.current.limits.configured.lower_of(offered));
        self.current.limits.budget = lower(self.current.limits.budget, self.settings.most_tokens());
        self.current.limits.reserve =
            self.current.limits.reserve.max(self.settings.least_reserve());
    }

    /// Fixes the default ceiling as soon as it is known what the floors and the plan take.
    pub(super) fn settle_max(&mut self) {
        let current = &mut self.current;
        if current.limits.max.is_none() && current.time_owed(self.now).is_zero() {
            let open_items =
                current.evidence.latest.plan.as_ref().map_or(0, |plan| plan.total - plan.done);
            let owed = current.rounds_owed().max(open_items.try_into().unwrap_or(u32::MAX));
            let floors = current.continuations.saturating_add(owed);
            let ConfiguredLimits { default_max, hard_max } = current.limits.configured;
            current.limits.max = Some(floors.saturating_add(default_max).min(hard_max));
        }
    }

    /// Raises nothing unless the loop can then go on.
    pub(super) fn extend(&mut self, extension: Extension) -> Result<(), Refusal> {
        self.heed_lower_limits();
        let (current, status) = (&self.current, self.current.status());
        let elapsed = clock::between(current.started_at, self.now).as_secs_f64().ceil() as u64;
        let max = extension.continuations.map(|more| current.continuations.saturating_add(more));
        let deadline = extension.seconds.map(|more| elapsed + more);
        let budget = extension.tokens.map(|more| current.tokens().saturating_add(more));

        if max > Some(current.limits.configured.hard_max) {
            return Err(Refusal::OverHardMax);
        }
        if status == LoopStatus::Ended(Ending::Max) && current.is_at_ceiling() && max.is_none() {
            return Err(Refusal::NeedsMore(Ending::Max));
        }
        if !current.is_active() && current.is_overdue(self.now) && deadline.is_none() {
            return Err(Refusal::NeedsMore(Ending::Deadline));
        }
        if self.settings.most_tokens().is_some_and(|most| budget > Some(most)) {
            return Err(Refusal::OverLockedBudget);
        }
        if current.is_spent() && budget.is_none() {
            return Err(Refusal::NeedsMore(Ending::Budget));
        }
        if current.exhausted_limits() != OwnLimits::default() && self.is_for_run() {
            return Err(Refusal::AtClaudesLimit);
        }
        if extension.away && self.settings.forbids_away() {
            return Err(Refusal::AwayIsLocked);
        }

        let limits = &mut self.current.limits;
        limits.away |= extension.away;
        limits.reserve = extension.reserve.or(limits.reserve).max(self.settings.least_reserve());
        if max.is_some() || deadline.is_some() || budget.is_some() {
            limits.max = max.or(limits.max);
            limits.deadline_seconds = deadline.or(limits.deadline_seconds);
            limits.budget = budget.or(limits.budget);
            let spending = &mut self.current.spending;
            (spending.warned, spending.denials, spending.first_denied_answer) = Default::default();
            self.note_limits();
        }
        Ok(())
    }

    fn note_limits(&mut self) {
        let (max, deadline_at) = (self.current.ceiling(), self.current.deadline());
        self.note(Happening::Limits { max, deadline_at, budget: self.current.limits.budget });
    }

    pub(super) fn count(&mut self, tokens: u64) {
        let spending = &mut self.current.spending;
        if tokens > spending.agents {
            (spending.agents, spending.grew_at) = (tokens, Some(self.now));
        }
        spending.counted_from.get_or_insert(self.current.started_at);
    }

    pub(super) fn use_tool(&mut self, agent: Option<String>, answer: Option<String>) {
        let is_paused = matches!(self.current.status(), LoopStatus::Paused(_));
        // After an Esc only its subagents work for it, and only until the user is back.
        let works_on = agent.is_some() && is_paused && self.current.is_unanswered();
        if self.is_at_its_seat() {
            self.heed_lower_limits();
        } else if !works_on && !self.current.limits_outlast_halt() {
            return;
        }
        match self.current.reached_limit(self.now) {
            None => self.warn_of_shortage(agent),
            Some(limit) if agent.is_none() && self.current.is_active() => {
                self.deny_main_agent(limit, answer);
            }
            Some(_) => self.effects.push(Effect::CutOff),
        }
    }

    fn warn_of_shortage(&mut self, agent: Option<String>) {
        let is_near = |budget: u64| self.current.tokens() >= budget / 100 * NEARLY_SPENT_PERCENT;
        let shortage = match self.current.is_overdue(self.now) {
            true => Shortage::Time,
            false if self.current.limits.budget.is_some_and(is_near) => Shortage::Tokens,
            false => return,
        };
        let warning = (agent, shortage);
        if !self.current.spending.warned.contains(&warning) {
            if warning.0.is_none() && self.current.is_active() {
                self.note_with(Happening::WindUp, Some(shortage));
            }
            self.current.spending.warned.push(warning);
            self.effects.push(Effect::Brief(Briefing::WindUp(shortage)));
        }
    }

    /// A denial leads to a Stop, where the check can still be tried.
    fn deny_main_agent(&mut self, limit: Shortage, answer: Option<String>) {
        let spending = &mut self.current.spending;
        spending.denials += 1;
        // The other calls of one answer were made before the model saw any denial.
        let first =
            spending.first_denied_answer.get_or_insert_with(|| answer.clone().unwrap_or_default());
        if answer.is_some_and(|answer| answer != *first) || spending.denials >= MOST_DENIALS {
            self.end_at_limit(limit, Some(Cause::KeptCallingTools));
            self.effects.push(Effect::CutOff);
        } else {
            self.effects.push(Effect::DenyTool);
        }
    }

    pub(super) fn end_unchecked(&mut self, cause: Option<Cause>) {
        self.end_at_limit(Shortage::Tokens, cause);
    }

    /// Ends it outside a Stop, where no hook has the time for a check.
    pub(super) fn end_at_limit(&mut self, limit: Shortage, cause: Option<Cause>) {
        let check = self.current.spec.check.is_some().then_some(Cause::CheckNotTried);
        let ending = match limit {
            Shortage::Tokens => Ending::Budget,
            Shortage::Time => Ending::Deadline,
        };
        self.end(ending, cause.into_iter().chain(check));
    }
}
