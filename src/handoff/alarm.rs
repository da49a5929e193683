//! The hand-off as a reason to wake a session.

use std::time::Duration;

use anyhow::Result;

use super::is_attended;
use super::watch::WAKE_AFTER_REQUEST;
pub use super::wording::REQUEST;
use crate::claude::hooks::event::{Event, Kind};
use crate::claude::transcript::Usage;
use crate::config::Config;
use crate::loops;
use crate::session::idle::Alarm;
use crate::session::{BlockedPrompts, Live};
use crate::storage::Store;
use crate::sys::clock;

/// Long enough for the transcript to catch up with the turn that just ended.
const TRANSCRIPT_LAG: Duration = Duration::from_secs(2);

fn is_allowed(config: &Config) -> bool {
    config.settings.handoff_enable
        && is_attended(&config.settings)
        && !config.is_in_doubt("handoff")
}

/// A lagging transcript makes this too short, never too long, and the timer is set again.
pub fn first_wait(stop: &Event, config: &Config) -> Option<Duration> {
    (is_allowed(config) && matches!(stop.kind, Kind::Stop(_))).then_some(())?;
    if let Some(delay) = config.settings.handoff_after {
        return Some(delay.0);
    }
    let usage = stop.transcript.as_deref().and_then(Usage::read);
    let due = usage.and_then(|usage| Some(clock::after(usage.requested_at?, WAKE_AFTER_REQUEST)));
    let until_due = due.map(|due| clock::between(clock::now(), due));
    Some(until_due.unwrap_or_default().clamp(TRANSCRIPT_LAG, WAKE_AFTER_REQUEST))
}

pub fn ask(live: &mut Live, store: &Store, config: &Config) -> Result<Alarm> {
    // The user may have switched it off in the last fifty minutes.
    if !is_allowed(config) {
        return Ok(Alarm::Never("switched_off"));
    }
    if live.blocked_prompts == Some(BlockedPrompts::Everything) {
        return Ok(Alarm::Never("budget_spent"));
    }
    let usage = live.transcript.as_deref().and_then(Usage::read);
    let mut idleness = live.handoff.clone();
    let alarm = idleness.on_timer(usage, &config.settings, clock::now());
    if alarm == Alarm::Now && config.settings.loop_enable {
        let current = loops::find::in_session(store, &live.session_id)?;
        if current.is_some_and(|current| current.runs_at(&loops::Seat::of(live))) {
            return Ok(Alarm::Never("loop_active"));
        }
    }
    live.handoff = idleness;
    Ok(alarm)
}
