//! A loop's rounds at a glance: how long each took, and what came of it.

use std::time::Duration;

use serde::Serialize;

use crate::loops::Loop;
use crate::loops::history::{Happening, HistoryEntry};
use crate::sys::clock::{self, Timestamp};

#[derive(Debug, Default, Serialize)]
pub struct RoundSummary {
    pub round: u32,
    /// With its waits.
    pub seconds: u64,
    /// Paused, at a dialog, or waiting for background work.
    pub waiting_seconds: u64,
    /// `None` if the round has not ended.
    pub progress: Option<bool>,
    pub check: Option<&'static str>,
    pub review: Option<&'static str>,
    #[serde(skip)]
    time: [Duration; 2],
}

pub fn of(
    shown: &Loop,
    entries: &[HistoryEntry],
    at_dialog: Option<Timestamp>,
    now: Timestamp,
) -> Vec<RoundSummary> {
    let mut rounds: Vec<RoundSummary> = Vec::new();
    let (mut since, mut is_waiting) = (shown.started_at, false);
    for entry in entries {
        let round = round_of(&mut rounds, entry.round);
        let time = clock::between(since, entry.at);
        let at_dialog = entry.duration_ms.filter(|_| {
            matches!(entry.happening, Happening::Declined { .. } | Happening::Asked { .. })
        });
        let waited =
            if is_waiting { time } else { Duration::from_millis(at_dialog.unwrap_or(0)).min(time) };
        round.add(time, waited);
        round.progress = round.progress.max(entry.progress);
        match entry.happening {
            Happening::Check { .. } => round.check = entry.happening.reason(),
            Happening::Review { .. } => round.review = entry.happening.reason(),
            Happening::Wait { .. } | Happening::Paused { .. } | Happening::Ended { .. } => {
                is_waiting = true
            }
            Happening::Resume { .. }
            | Happening::Woken
            | Happening::Look
            | Happening::Continue
            | Happening::Nudge => {
                is_waiting = false;
            }
            _ => {}
        }
        since = since.max(entry.at);
    }
    // The time since a loop has halted for good is nobody's.
    if shown.is_active() || shown.retry_at().is_some() {
        let time = clock::between(since, now);
        let waits_since = if is_waiting { since } else { at_dialog.unwrap_or(now).max(since) };
        round_of(&mut rounds, shown.round()).add(time, clock::between(waits_since, now));
    }
    rounds
}

fn round_of(rounds: &mut Vec<RoundSummary>, round: u32) -> &mut RoundSummary {
    if rounds.last().is_none_or(|last| last.round != round) {
        rounds.push(RoundSummary { round, ..RoundSummary::default() });
    }
    let last = rounds.len() - 1;
    &mut rounds[last]
}

impl RoundSummary {
    fn add(&mut self, time: Duration, waited: Duration) {
        self.time = [self.time[0] + time, self.time[1] + waited];
        [self.seconds, self.waiting_seconds] =
            self.time.map(|time| time.as_secs_f64().round() as u64);
    }
}
