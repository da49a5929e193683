//! Trying again after an API error that may pass.

use std::time::Duration;

use super::change::Change;
use crate::claude::transcript::api_error::ApiError;
use crate::loops::state::history::{Happening, RetryCause};
use crate::loops::state::{Cause, LoopStatus, Outage, Pause, State, Wake};
use crate::sys::clock::{self, Timestamp};
use crate::sys::process::Process;

const LONGEST_BACK_OFF: Duration = Duration::from_secs(30 * 60);
/// In multiples of `loop.retry_after`: how long the agent has to work for an outage to be over.
const RECOVERY: u32 = 10;

/// The end of a usage limit.
#[derive(Clone, Copy)]
struct Reset {
    at: Timestamp,
    retry_at: Timestamp,
}

impl Change<'_> {
    pub(super) fn retry(
        &mut self,
        error: Option<ApiError>,
        by: Option<Process>,
        claude_waits_for_reset: bool,
    ) {
        // A script that calls `run` expects it to return.
        if self.current.driver.is_run() && !self.current.limits.away {
            return;
        }
        match self.current.status() {
            LoopStatus::Paused(Pause::ApiError) => {
                self.retry_request(error, by, claude_waits_for_reset);
            }
            LoopStatus::Paused(Pause::ReviewFailed) => self.retry_review(by),
            _ => {}
        }
    }

    fn retry_request(
        &mut self,
        error: Option<ApiError>,
        by: Option<Process>,
        claude_waits_for_reset: bool,
    ) {
        let error = error.or_else(|| match self.current.causes() {
            [Cause::ApiError { code }] => Some(ApiError::of_code(code)),
            _ => None,
        });
        let Some(error) = error.filter(ApiError::is_transient) else { return };
        let reset = error.resets_at.filter(|&at| at > self.now).map(|at| {
            let after_claudes = error.own_resume_ends_at().filter(|_| claude_waits_for_reset);
            Reset { at, retry_at: after_claudes.unwrap_or(self.soon_after(at)) }
        });
        let cause = match reset {
            Some(_) => RetryCause::UsageLimit,
            None => RetryCause::ApiError(Cause::excerpt(&error.code).into()),
        };
        self.plan_retry(self.outage_of_agents(), cause, reset, by);
    }

    /// A request that gets through resets the back-off. It takes a round's end, or a good while
    /// of work, to end the outage. Otherwise a success and an error could take turns for ever.
    fn outage_of_agents(&self) -> Outage {
        let begun = Outage { tokens: self.current.spending.agents, ..Outage::begun(self.now) };
        let recovery = self.settings.retry_after.0 * RECOVERY;
        let is_recent = |at| clock::between(at, self.now) < recovery;
        match self.current.outage {
            Some(outage) if outage.tokens == begun.tokens => outage,
            Some(Outage { since, retried_at: Some(at), .. }) if is_recent(at) => {
                Outage { since, retried_at: Some(at), ..begun }
            }
            _ => begun,
        }
    }

    /// After a pause for usage. Only a loop that was left alone waits, as that can take days.
    pub(super) fn retry_at_reset(&mut self, by: Option<Process>) {
        let [Cause::ExtraUsage { resets_at } | Cause::Reserve { resets_at, .. }] =
            *self.current.causes()
        else {
            return;
        };
        let Some(at) = resets_at.filter(|&at| at > self.now && self.current.limits.away) else {
            return;
        };
        let reset = Reset { at, retry_at: self.soon_after(at) };
        self.plan_retry(Outage::begun(self.now), RetryCause::UsageLimit, Some(reset), by);
    }

    /// Not at the reset itself, as our clock may be ahead of the server's.
    fn soon_after(&self, reset: Timestamp) -> Timestamp {
        clock::after(reset, self.settings.retry_after.0 / 2)
    }

    pub(super) fn retry_review(&mut self, by: Option<Process>) {
        if let Some(outage) = self.current.outage.filter(|outage| outage.is_reviewers) {
            self.plan_retry(outage, RetryCause::Reviewer, None, by);
        }
    }

    fn plan_retry(
        &mut self,
        outage: Outage,
        cause: RetryCause,
        reset: Option<Reset>,
        by: Option<Process>,
    ) {
        let patience = self.settings.retry_for.0;
        if self.current.is_spent() || patience.is_zero() {
            return;
        }
        let (since, at) = match reset {
            // Waiting for a reset does not count as trying, however long it takes.
            Some(reset) => (reset.at, reset.retry_at),
            None => (outage.since, clock::after(self.now, self.back_off(outage.retries))),
        };
        // A job's deadline counts working time, and its worker waits for the reset.
        let is_too_late =
            self.current.is_overdue(at) && !(self.current.is_job() && reset.is_some());
        let State::Paused { reason, halt, retry: retry @ None, .. } = &mut self.current.state
        else {
            return;
        };
        if outage.retried_at.is_some() && clock::between(since, self.now) >= patience {
            halt.causes.push(Cause::RetriedFor(patience));
        } else if is_too_late {
            halt.causes.push(Cause::RetryPastDeadline);
        } else {
            *retry = Some(Wake { at, by });
            // The user may prefer to pay, or to lower the reserve.
            halt.owes_notice &= *reason == Pause::Usage;
            let (retries, retried_at) = (outage.retries + 1, Some(at));
            self.current.outage = Some(Outage { since, retries, retried_at, ..outage });
            let happening = Happening::Retry { retry_at: at, cause: Some(cause) };
            self.note_with(happening, reset.map(|_| "a usage limit"));
        }
    }

    fn back_off(&self, retries: u32) -> Duration {
        let first = self.settings.retry_after.0;
        first.saturating_mul(2u32.saturating_pow(retries)).min(LONGEST_BACK_OFF.max(first))
    }

    /// A round has ended, so the agent's requests get through. The reviewer's may not.
    pub(super) fn note_outage_of_reviewer(&mut self, has_outage: bool) {
        let begun = Outage { is_reviewers: true, ..Outage::begun(self.now) };
        let going_on = self.current.outage.filter(|outage| outage.is_reviewers);
        self.current.outage = has_outage.then(|| going_on.unwrap_or(begun));
    }

    /// The process at the input's seat has left the session.
    pub(super) fn call_off_retry(&mut self) {
        if let (State::Paused { retry, .. }, Some(seat)) = (&mut self.current.state, &self.seat) {
            retry.take_if(|wake| wake.by == seat.process);
        }
    }
}
