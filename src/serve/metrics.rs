//! Gauges for Prometheus. No label holds users' text, so the number of series is fixed.

use std::time::Duration;

use strum::VariantArray;

use crate::loops::store::index;
use crate::loops::{Ending, Verdict};
use crate::status::{RecentLoop, SessionState, StatusView};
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
    let recent = || {
        let is_recent = |shown: &&RecentLoop| {
            shown.progress.state == "active" || index::stays_recent_for(shown.updated_at).is_some()
        };
        view.loops.iter().filter(is_recent).map(|shown| &shown.progress)
    };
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
        of_queue(view, now),
    ]
    .concat()
}

fn of_queue(view: &StatusView, now: Timestamp) -> String {
    let verdicts = Verdict::VARIANTS.iter().map(|&verdict| ("ended", Some(verdict)));
    let kinds = ["queued", "running", "paused", "ended"].map(|state| (state, None));
    let jobs = kinds.into_iter().chain(verdicts).map(|(state, verdict)| {
        let count = view.jobs.iter().filter(|job| (job.state, job.verdict) == (state, verdict));
        let verdict = verdict.map_or("none", Verdict::name);
        format!("{{state=\"{state}\",verdict=\"{verdict}\"}} {}", count.count())
    });
    let unanswered = view.jobs.iter().filter(|job| job.needs_user);
    let oldest = unanswered.map(|job| clock::between(job.updated_at, now)).max();
    let oldest = [format!(" {}", oldest.unwrap_or_default().as_secs())];
    let held = [format!(" {}", u8::from(view.queue.is_held))];
    [
        gauge("jobs", "Open jobs, by state and verdict.", &jobs.collect::<Vec<_>>()),
        gauge("oldest_unanswered_job_seconds", "How long a job has waited for its user.", &oldest),
        gauge("queue_held", "Whether a usage limit or a lost login holds all jobs.", &held),
    ]
    .concat()
}

/// Each sample is what follows the name on its line.
fn gauge(name: &str, help: &str, samples: &[String]) -> String {
    let name = format!("claude_hooks_{name}");
    let samples: String = samples.iter().map(|sample| format!("{name}{sample}\n")).collect();
    format!("# HELP {name} {help}\n# TYPE {name} gauge\n{samples}")
}
