//! Keeping a loop from paid extra usage, and from the part of the week that the user has reserved.

use super::change::Change;
use crate::claude::usage::Usage;
use crate::loops::state::{Cause, Pause};
use crate::sys::clock::Timestamp;
use crate::sys::process::Process;

impl Change<'_> {
    pub(super) fn heed_usage(&mut self, usage: Usage, by: Option<Process>) {
        self.heed_lower_limits();
        if let Some((cause, resets_at)) = self.usage_in_the_way(usage) {
            self.pause(Pause::Usage, Some(cause));
            self.retry_at_reset(resets_at, by);
        }
    }

    /// Why the loop may not go on, and when that ends. The week comes first, as it ends last.
    fn usage_in_the_way(&self, usage: Usage) -> Option<(Cause, Option<Timestamp>)> {
        let reserve = self.current.reserve();
        if let Some((reserve, week)) = reserve.zip(usage.week) {
            // To a tenth, since 0.7 * 100 is not quite 70.
            let left = (1000.0 - week.used_percent * 10.0).round() / 10.0;
            if left < f64::from(reserve) {
                return Some((Cause::Reserve { reserve, left: left as u8 }, week.resets_at));
            }
        }
        if usage.is_extra && !self.settings.extra_usage {
            return Some((Cause::ExtraUsage, usage.resets_at));
        }
        (reserve.is_some() && usage.week.is_none()).then_some((Cause::UsageUnknown, None))
    }
}
