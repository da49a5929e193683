//! How much of a subscription is used. No hook's input says, so it comes from Claude Code's output.

use serde::{Deserialize, Serialize};

use super::json::Object;
use crate::sys::clock::Timestamp;

/// The default says that nothing is known, as with an API key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// A limit is reached, and requests are paid for as extra usage.
    pub is_extra: bool,
    /// When that limit resets.
    pub resets_at: Option<Timestamp>,
    pub week: Option<Week>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Week {
    pub used_percent: f64,
    pub resets_at: Option<Timestamp>,
}

impl Usage {
    /// From the `rate_limit_info` of a `rate_limit_event` in stream-json output.
    pub(in crate::claude) fn of_stream(info: &Object<'_>) -> Self {
        let reset_of = |window: &Object<'_>| Timestamp::from_second(window.get("resetsAt")?).ok();
        let week_of = |window: &Object<'_>| {
            let used_percent = window.get::<f64>("utilization")? * 100.0;
            Some(Week { used_percent, resets_at: reset_of(window) })
        };
        // Releases without `unifiedWindows` name the week only when it is nearly used up.
        let is_about_week = info.text("rateLimitType").as_deref() == Some("seven_day");
        Self {
            is_extra: ["isUsingOverage", "overageInUse"]
                .iter()
                .any(|key| info.get(key) == Some(true)),
            resets_at: reset_of(info),
            week: week_of(&info.object("unifiedWindows").object("seven_day"))
                .or_else(|| week_of(info).filter(|_| is_about_week)),
        }
    }

    /// From the line that answers the control request `get_usage`. `None` for any other line,
    /// and if there is a subscription whose usage was not looked up.
    pub fn of_answer(line: &[u8]) -> Option<Self> {
        let answer = Object::parse(line).ok()?.object("response").object("response");
        if answer.get("rate_limits_available") == Some(false) {
            return Some(Self::default());
        }
        let limits: Object<'_> = answer.get("rate_limits")?;
        let window = |name| {
            let window = limits.object(name);
            Some((window.get::<f64>("utilization")?, window.get::<Timestamp>("resets_at")))
        };
        let full = ["five_hour", "seven_day"].into_iter().filter_map(window);
        let last_reset = full.filter(|(used, _)| *used >= 100.0).map(|(_, reset)| reset).max();
        let may_pay = limits.object("extra_usage").get("is_enabled") == Some(true);
        Some(Self {
            is_extra: may_pay && last_reset.is_some(),
            resets_at: last_reset.flatten(),
            week: window("seven_day")
                .map(|(used_percent, resets_at)| Week { used_percent, resets_at }),
        })
    }

    /// A report that does not name the week leaves what was known of it.
    pub fn updated_by(self, newer: Self) -> Self {
        Self { week: newer.week.or(self.week), ..newer }
    }
}
