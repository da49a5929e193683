//! Gauges for Prometheus. No label holds users' text, so the number of series is fixed.

use std::time::Duration;

use strum::VariantArray;

use crate::loops::Ending;
use crate::status::{SessionState, StatusView};
use crate::sys::clock::{self, Timestamp};

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";
/// How far back errors are counted.
pub const RECENT: Duration = Duration::from_secs(3600);

pub fn render(view: &StatusView, recent_errors: usize, now: Timestamp) -> String {
    let by_state = |state: &str, count: usize| format!("{{state=\"{state}\"}} {count}");
    let sessions =
        SessionState::ALL.map(|state| by_state(state.name(), view.in_state(state).count()));
    let loops = ["active", "paused"].map(|state| {
        let loops = view.sessions.iter().filter_map(|entry| entry.progress.as_ref());
        by_state(state, loops.filter(|progress| progress.state == state).count())
    });
    let recent = || view.loops.iter().map(|recent| &recent.progress);
    let endings = Ending::VARIANTS.iter().map(|ending| {
        let reason: &str = ending.into();
        let count = recent().filter(|ended| ended.reason == Some(reason)).count();
        format!("{{reason=\"{reason}\"}} {count}")
    });
    let endings: Vec<_> = endings.collect();
    let tokens = ["active", "paused", "ended"].map(|state| {
        let tokens =
            recent().filter(|recent| recent.state == state).filter_map(|recent| recent.tokens);
        format!("{{state=\"{state}\"}} {}", tokens.fold(0, u64::saturating_add))
    });
    let waits =
        view.in_state(SessionState::Waiting).map(|entry| clock::between(entry.phase.since, now));
    let longest_wait = [format!(" {}", waits.max().unwrap_or_default().as_secs())];
    [
        gauge("sessions", "Running sessions, by state.", &sessions),
        gauge("loops", "The loops of running sessions, by state.", &loops),
        gauge("recent_loop_endings", "Loops that ended in the last day, by reason.", &endings),
        gauge("recent_loop_tokens", "Tokens of the last day's loops, by state.", &tokens),
        gauge("longest_wait_seconds", "How long a session has waited for its user.", &longest_wait),
        gauge("recent_errors", "Hook errors in the last hour.", &[format!(" {recent_errors}")]),
    ]
    .concat()
}

/// Each sample is what follows the name on its line.
fn gauge(name: &str, help: &str, samples: &[String]) -> String {
    let name = format!("claude_hooks_{name}");
    let samples: String = samples.iter().map(|sample| format!("{name}{sample}\n")).collect();
    format!("# HELP {name} {help}\n# TYPE {name} gauge\n{samples}")
}
