//! Trying again after an API error that may pass.

use std::time::Duration;

use super::{Change, Prospect};
use crate::loops::history::Happening;
use crate::loops::waking::{Outage, Purpose, Wake};
use crate::loops::{LoopState, Pause};
use crate::sys::clock::{self, Timestamp};
use crate::text::duration;
use crate::text::redact::Redacted;

const LONGEST_BACK_OFF: Duration = Duration::from_secs(30 * 60);

impl Change<'_> {
    pub(super) fn plan_retry(&mut self, prospect: Prospect) {
        let Some(mut outage) = self.present_outage() else { return };
        let reset = prospect.resets_at.filter(|&reset| reset > self.now);
        let at = match reset {
            Some(reset) => self.time_after_reset(reset, &prospect),
            None => clock::after(self.now, self.back_off(outage.retries)),
        };
        // Waiting for a reset is not trying, however long it takes.
        outage.since = reset.unwrap_or(outage.since);
        let has_tried_enough = clock::between(outage.since, self.now) >= self.settings.retry_for.0;
        let obstacle = if has_tried_enough && outage.retries > 0 {
            format!(
                "it is not tried again after {} of trying",
                duration::show(self.settings.retry_for.0)
            )
        } else if self.current.is_overdue(at) {
            "it is not tried again, as its deadline comes first".into()
        } else {
            self.current.outage = Some(Outage { retries: outage.retries + 1, ..outage });
            self.current.wake = Some(Wake { at, purpose: Purpose::Retry, by: prospect.by });
            self.current.owes_notice = false;
            return self.note(Happening::Retry { retry_at: at }, reset.map(|_| "a usage limit"));
        };
        let detail = self.current.detail.iter().map(ToString::to_string).chain([obstacle]);
        self.current.detail = Some(Redacted::new(&detail.collect::<Vec<_>>().join("; ")));
    }

    /// `None` unless the loop is paused by an outage, and may be retried.
    fn present_outage(&self) -> Option<Outage> {
        let current = &self.current;
        if current.wake.is_some() || current.is_spent() || self.settings.retry_for.0.is_zero() {
            return None;
        }
        let tokens = current.spending.agents;
        match current.state {
            LoopState::Paused(Pause::ApiError) => {
                let unbroken = current.outage.filter(|outage| outage.tokens == tokens);
                unbroken.or(Some(Outage {
                    since: self.now,
                    retries: 0,
                    tokens,
                    is_reviewers: false,
                }))
            }
            LoopState::Paused(Pause::ReviewFailed) => {
                current.outage.filter(|outage| outage.is_reviewers)
            }
            _ => None,
        }
    }

    fn back_off(&self, retries: u32) -> Duration {
        let first = self.settings.retry_after.0;
        first.saturating_mul(2u32.saturating_pow(retries)).min(LONGEST_BACK_OFF.max(first))
    }

    fn time_after_reset(&self, reset: Timestamp, prospect: &Prospect) -> Timestamp {
        // Not at once, as our clock may be ahead of the server's.
        let ours = clock::after(reset, self.settings.retry_after.0 / 2);
        prospect.own_resume_ends_at.unwrap_or(ours)
    }

    /// A round has ended, so the agent's requests get through. The reviewer's may not.
    pub(super) fn note_outage_of_reviewer(&mut self, has_outage: bool) {
        let begun = Outage { since: self.now, retries: 0, tokens: 0, is_reviewers: true };
        let going_on = self.current.outage.filter(|outage| outage.is_reviewers);
        self.current.outage = has_outage.then(|| going_on.unwrap_or(begun));
    }

    /// The process at the input's seat has left the session.
    pub(super) fn call_off_retry(&mut self) {
        let leaver = self.seat.as_ref().map(|seat| &seat.process);
        self.current
            .wake
            .take_if(|wake| wake.purpose == Purpose::Retry && Some(&wake.by) == leaver);
    }
}
