//! A loop under `run`: holding Claude Code to the limits from outside, and starting it again.

use std::mem;
use std::time::Duration;

use super::change::Change;
use super::record::Loop;
use crate::claude::headless::run_flags::{Flags, OwnLimits};
use crate::claude::headless::stream::OwnLimit;
use crate::claude::transcript::api_error::{ApiError, Remedy};
use crate::claude::usage::Usage;
use crate::loops::state::history::{Happening, RetryCause};
use crate::loops::state::{
    Cause, Ending, LoopStatus, Pause, Phase, Restarts, Shortage, State, Supervision, WaitStatus,
    Wake, WakePurpose,
};
use crate::sys::clock;
use crate::sys::process::Process;
use crate::sys::signals::Signal;
use crate::text::redact::Redacted;

const CONTEXTS_REMEMBERED: usize = 6;
/// Longer than any request takes, with Claude Code's own retries.
const LONGEST_SILENCE: Duration = Duration::from_secs(15 * 60);
const RESTARTS_IN_ROUND: u32 = 5;

/// What a `run` brings to a loop.
#[derive(Clone, Debug)]
pub struct Orders {
    pub supervisor: Process,
    pub flags: Flags,
    /// Each allows that much from now on.
    pub limits: OwnLimits,
}

/// What the loop's Claude Codes have used in all, by their own output.
#[derive(Clone, Copy, Debug, Default)]
pub struct Used {
    pub tokens: u64,
    pub turns: u32,
}

/// What `run` sees of a running Claude Code.
#[derive(Clone, Debug, Default)]
pub struct Sighting {
    pub used: Used,
    /// The most requests that any one agent has begun since the budget was spent.
    pub requests_past_budget: u32,
    /// How long it has printed nothing, with no tool and no Stop hook running.
    pub silence: Duration,
    /// A check or a review is running.
    pub is_checking: bool,
    /// `None` until the first answer is complete.
    pub usage: Option<Usage>,
}

/// What `run` knows once its Claude Code has gone.
#[derive(Clone, Debug, Default)]
pub struct Departure {
    pub used: Used,
    /// What this Claude Code cost, if it has said.
    pub microdollars: Option<u64>,
    pub exit: WaitStatus,
    pub own_limit: Option<OwnLimit>,
    /// What the main agent's last request met.
    pub error: Option<ApiError>,
    /// Why `run` itself cannot go on.
    pub fault: Option<Cause>,
}

impl Loop {
    pub fn supervisor(&self) -> Option<&Process> {
        self.driver.supervision()?.supervisor.as_ref()
    }

    /// What is left of Claude Code's own limits.
    pub fn own_limits_left(&self) -> OwnLimits {
        let Some(Supervision { limits, turns, is_cost_unknown, .. }) = self.driver.supervision()
        else {
            return OwnLimits::default();
        };
        let spent = if *is_cost_unknown { u64::MAX } else { self.spending.all_microdollars() };
        OwnLimits {
            turns: limits.turns.map(|most| most.saturating_sub(*turns)),
            microdollars: limits.microdollars.map(|most| most.saturating_sub(spent)),
        }
    }

    /// Those of Claude Code's own limits that have to be given again, as they were last given.
    pub fn exhausted_limits(&self) -> OwnLimits {
        let given = self.driver.supervision().map(|run| run.given_limits).unwrap_or_default();
        let left = self.own_limits_left();
        OwnLimits {
            turns: given.turns.filter(|_| left.turns == Some(0)),
            microdollars: given.microdollars.filter(|_| left.microdollars == Some(0)),
        }
    }

    /// A running Claude Code cannot be told that less is left, so another takes its place.
    pub fn needs_restart_for_limit(&self) -> bool {
        self.driver.supervision().is_some_and(|run| run.is_limit_outdated)
    }

    pub fn awaits_new_context(&self) -> bool {
        self.is_between_contexts() && !self.needs_restart_for_limit()
    }

    /// Whether its next Claude Code can go on with the conversation of the last.
    pub fn can_keep_conversation(&self) -> bool {
        self.status() != LoopStatus::Ended(Ending::Cleared)
            && !self.awaits_new_context()
            && !self.driver.supervision().is_some_and(|run| run.is_conversation_refused)
    }
}

impl Change<'_> {
    fn update_supervision(&mut self, update: impl FnOnce(&mut Supervision)) {
        self.current.driver.supervision_mut().map(update);
    }

    pub(super) fn take_orders(&mut self, Orders { supervisor, flags, limits: more }: Orders) {
        let spent = self.current.spending.all_microdollars();
        self.current.driver.become_run();
        self.update_supervision(|run| {
            run.supervisor = Some(supervisor);
            run.earlier_flags = Some(mem::replace(&mut run.flags, flags.without_secrets()));
            (run.restarts, run.is_limit_outdated) = (Restarts::default(), false);
            if let Some(turns) = more.turns {
                run.given_limits.turns = more.turns;
                run.limits.turns = Some(run.turns.saturating_add(turns));
            }
            if let Some(microdollars) = more.microdollars {
                run.given_limits.microdollars = more.microdollars;
                run.limits.microdollars = Some(spent.saturating_add(microdollars));
                run.is_cost_unknown = false;
            }
        });
    }

    /// `cost` is `None` if the reviewer has gone without saying.
    pub(super) fn pay_for_review(&mut self, cost: Option<u64>) {
        self.current.spending.reviewer_microdollars += cost.unwrap_or(0);
        self.update_supervision(|run| {
            run.is_cost_unknown |= cost.is_none();
            run.is_limit_outdated = run.limits.microdollars.is_some();
        });
    }

    pub(super) fn hand_over(&mut self, summary: Option<&str>) {
        self.update_supervision(|run| {
            let Some(summary) = summary else { return };
            run.is_limit_outdated = false;
            let forgotten = run.earlier_contexts.len().saturating_sub(CONTEXTS_REMEMBERED - 1);
            run.earlier_contexts.drain(..forgotten);
            run.earlier_contexts.push(Redacted::new(summary));
        });
        self.current.state.set_phase(Phase::BetweenContexts);
    }

    pub(super) fn relay(&mut self) {
        let goes_on = match self.current.state.take_wake() {
            Some(WakePurpose::Retry) => self.resume(),
            Some(WakePurpose::Resume) => true,
            Some(WakePurpose::Look(_)) | None => self.current.is_between_contexts(),
        };
        self.update_supervision(|run| run.is_limit_outdated = false);
        if goes_on {
            self.take_seat();
            self.current.state.set_phase(Phase::Working);
            self.current.briefed_at = None;
        }
    }

    fn count_used(&mut self, used: Used) {
        self.count(used.tokens);
        self.update_supervision(|run| run.turns = run.turns.max(used.turns));
    }

    /// The hooks hold the agent to the same limits, and more gently. This is for when they fail.
    pub(super) fn supervise(&mut self, seen: Sighting) {
        self.count_used(seen.used);
        let current = &self.current;
        if !current.is_active() || current.is_between_contexts() {
            return;
        }
        // An agent whose tool was denied needs one more request to sum up.
        let last_request = if current.spending.denials > 0 { 2 } else { 1 };
        let most_turns = current.driver.supervision().and_then(|run| run.limits.turns);
        let is_cut_off = current.cut_off_at().is_some_and(|at| at <= self.now);
        let awaited = current.awaited().filter(|awaited| awaited.is_agent());

        if current.is_spent() && seen.requests_past_budget > last_request {
            self.end_unchecked(Some(Cause::KeptCallingTools));
        } else if most_turns.is_some_and(|most| seen.used.turns > most) {
            self.end(Ending::Max, Some(Cause::TurnLimit));
        } else if is_cut_off && !seen.is_checking {
            self.end_at_limit(Shortage::Time, Some(Cause::RanPastDeadline));
        } else if let Some(awaited) = awaited {
            // `claude -p` does not exit while a background agent runs, even one that hangs.
            let time = self.settings.stale_after.0;
            if seen.silence > time {
                self.pause(Pause::Stalled, Some(Cause::Silent { awaited, time }));
            }
        } else if current.awaited().is_none() && seen.silence > self.longest_silence() {
            self.pause(Pause::SessionEnded, Some(Cause::ClaudeSilent(self.longest_silence())));
        }
        if let Some(usage) = seen.usage.filter(|_| self.current.is_active()) {
            self.heed_usage(usage, self.current.supervisor().cloned());
        }
    }

    fn longest_silence(&self) -> Duration {
        LONGEST_SILENCE.min(self.settings.stale_after.0)
    }

    pub(super) fn lose_hooks(&mut self) {
        if self.current.is_active() && !self.current.has_never_run() {
            self.pause(Pause::SessionEnded, Some(Cause::NoHooks));
        }
    }

    /// `run` is about to die of this signal.
    pub(super) fn heed_signal(&mut self, signal: Signal) {
        if self.current.is_active() {
            self.pause(Pause::SessionEnded, Some(Cause::Signalled(signal)));
        }
        let was_to_go_on = self.current.state.take_wake().is_some();
        if let State::Paused { halt, .. } = &mut self.current.state
            && (was_to_go_on || halt.causes == [Cause::Signalled(signal)])
        {
            halt.owes_notice = !signal.is_request() && self.current.spec.job_of.is_none();
        }
    }

    pub(super) fn see_off(&mut self, gone: Departure) {
        self.count_used(gone.used);
        match gone.microdollars {
            Some(0) => {}
            Some(cost) => *self.current.spending.microdollars.get_or_insert(0) += cost,
            None => self.update_supervision(|run| run.is_cost_unknown = true),
        }
        // Nobody can press Esc here, so a hook that was interrupted has lost its Claude Code.
        let was_cut_short = self.current.status() == LoopStatus::Paused(Pause::Interrupted)
            && self.current.causes().is_empty();
        if self.current.is_active() && self.current.has_never_run() {
            // It has no past that a resume could go on from.
            self.end(Ending::Cancelled, Some(Cause::NeverRan));
        } else if gone.fault.is_none() {
            if was_cut_short || (self.current.is_active() && !self.current.is_between_contexts()) {
                self.explain_departure(&gone);
            }
            self.plan_next_start(gone.error);
        } else if self.current.is_active() || self.current.wake().is_some() {
            self.pause(Pause::Fault, gone.fault);
        }
        self.settle_flags();
        if self.current.wake().is_none() && !self.current.is_between_contexts() {
            self.update_supervision(|run| run.supervisor = None);
        }
    }

    /// A stored flag can only be replaced, so a mistyped one would fail every later start.
    fn settle_flags(&mut self) {
        let were_taken = self.current.briefed_at.is_some();
        let were_refused = self.current.wake().is_none()
            && matches!(self.current.causes(), [Cause::ClaudeLeft(_) | Cause::NoHooks, ..]);
        self.update_supervision(|run| {
            let earlier = run.earlier_flags.take_if(|_| were_taken || were_refused);
            if let Some(earlier) = earlier.filter(|_| !were_taken) {
                run.flags = earlier;
            }
        });
    }

    fn explain_departure(&mut self, gone: &Departure) {
        match (gone.own_limit, &gone.error) {
            (Some(limit), _) => self.end_at(limit),
            (_, Some(error)) if error.context_full => self.pause(Pause::ContextFull, None),
            (_, Some(error)) => self.pause(Pause::ApiError, Cause::api_error(&error.code)),
            (None, None) => self.pause(Pause::SessionEnded, Some(Cause::ClaudeLeft(gone.exit))),
        }
    }

    fn end_at(&mut self, limit: OwnLimit) {
        // Claude Code's own count is the one that holds.
        let spent = self.current.spending.all_microdollars();
        self.update_supervision(|run| match limit {
            OwnLimit::Turns => run.limits.turns = Some(run.turns),
            OwnLimit::Dollars => run.limits.microdollars = Some(spent),
        });
        match limit {
            OwnLimit::Turns => self.end(Ending::Max, Some(Cause::TurnLimit)),
            OwnLimit::Dollars => self.end_unchecked(Some(Cause::DollarLimit)),
        }
    }

    fn plan_next_start(&mut self, error: Option<ApiError>) {
        let is_refused = match self.current.status() {
            LoopStatus::Paused(Pause::ContextFull) => true,
            LoopStatus::Paused(Pause::ApiError) => {
                error.as_ref().is_some_and(|error| error.remedy() == Remedy::NewConversation)
            }
            _ => false,
        };
        let has_failed = matches!(
            self.current.causes(),
            [Cause::ClaudeLeft(_) | Cause::ClaudeSilent(_) | Cause::HookKilled]
        );
        if is_refused {
            self.update_supervision(|run| run.is_conversation_refused = true);
            self.restart(RetryCause::NewConversation);
        } else if has_failed {
            self.restart(RetryCause::Restart);
        } else {
            self.retry(error, self.current.supervisor().cloned(), false);
        }
        if self.current.wake().is_some() || self.current.is_between_contexts() {
            self.keep_to_limits();
        }
    }

    fn restart(&mut self, cause: RetryCause) {
        let (round, by) = (self.current.round(), self.current.supervisor().cloned());
        let at = clock::after(self.now, self.settings.retry_after.0);
        let is_too_late = self.current.is_overdue(at);
        let Loop { state: State::Paused { halt, retry, .. }, driver, limits, .. } =
            &mut self.current
        else {
            return;
        };
        let Some(run) = driver.supervision_mut().filter(|_| limits.away && by.is_some()) else {
            return;
        };
        let count = if run.restarts.round == round { run.restarts.count } else { 0 };
        if count >= RESTARTS_IN_ROUND {
            halt.causes.push(Cause::Restarted(count));
        } else if is_too_late {
            halt.causes.push(Cause::RetryPastDeadline);
        } else {
            run.restarts = Restarts { round, count: count + 1 };
            (*retry, halt.owes_notice) = (Some(Wake { at, by }), false);
            let detail = match cause {
                RetryCause::Restart => self.current.detail(),
                _ => Some(Redacted::new("the API refused this conversation")),
            };
            self.note_with(Happening::Retry { retry_at: at, cause: Some(cause) }, detail);
        }
    }

    /// Another Claude Code is about to be started, and would count its limits from zero.
    fn keep_to_limits(&mut self) {
        let left = self.current.own_limits_left();
        let is_cost_unknown =
            self.current.driver.supervision().is_some_and(|it| it.is_cost_unknown);
        if self.current.is_spent() {
            self.end_unchecked(None);
        } else if left.turns == Some(0) {
            self.end_at(OwnLimit::Turns);
        } else if left.microdollars == Some(0) && is_cost_unknown {
            let causes = [self.current.causes(), &[Cause::CostUnknown]].concat();
            self.pause(Pause::SessionEnded, causes);
        } else if left.microdollars == Some(0) {
            self.end_at(OwnLimit::Dollars);
        }
    }

    /// The process that held the loop was killed.
    pub(super) fn abandon(&mut self) {
        let was_supervised = self.current.supervisor().is_some();
        let was_active = self.current.is_active();
        let was_to_go_on = self.current.state.take_wake().is_some();
        self.update_supervision(|run| {
            run.supervisor = None;
            run.is_cost_unknown |= was_active;
        });
        let is_job = self.current.is_job();
        let cause = if was_supervised { Cause::RunKilled } else { Cause::Killed };
        if was_active {
            self.pause(Pause::SessionEnded, Some(cause));
        } else if let Some(halt) = self.current.state.halt_mut().filter(|_| was_to_go_on) {
            halt.causes.push(cause);
            halt.owes_notice = !is_job;
        }
    }
}
