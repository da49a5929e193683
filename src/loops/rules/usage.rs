//! Keeping a loop from paid extra usage, and from the part of the week that the user has reserved.

use super::change::Change;
use crate::claude::usage::Usage;
use crate::loops::state::{Cause, Pause};
use crate::sys::process::Process;

impl Change<'_> {
    /// `by` offers to lift the pause at the reset.
    pub(super) fn heed_usage(&mut self, usage: Usage, by: Option<Process>) {
        self.heed_lower_limits();
        if let Some(cause) = self.usage_in_the_way(usage) {
            self.pause(Pause::Usage, Some(cause));
            self.retry_at_reset(by);
        }
    }

    /// The week comes first, as it resets last.
    pub(super) fn usage_in_the_way(&self, usage: Usage) -> Option<Cause> {
        let reserve = self.current.reserve();
        if let Some((reserve, week)) = reserve.zip(usage.week) {
            // To a tenth, since 0.7 * 100 is not quite 70.
            let left = (1000.0 - week.used_percent * 10.0).round() / 10.0;
            if left < f64::from(reserve) {
                return Some(Cause::Reserve {
                    reserve,
                    left: left as u8,
                    resets_at: week.resets_at,
                });
            }
        }
        if usage.is_extra && !self.settings.extra_usage {
            return Some(Cause::ExtraUsage { resets_at: usage.resets_at });
        }
        (reserve.is_some() && usage.week.is_none()).then_some(Cause::UsageUnknown)
    }
}
