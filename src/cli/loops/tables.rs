//! Loops and their logs, for people.

use crate::loops::Loop;
use crate::loops::record::Entry;
use crate::sys::clock;
use crate::text::table::table;
use crate::text::{self, duration};

pub fn loops(loops: &[Loop]) -> String {
    let rows = loops.iter().map(|it| {
        let max = it.max.map_or("-".into(), |max| max.to_string());
        [
            it.session_id.short().into(),
            it.name(),
            it.status.to_string(),
            format!("{}/{max}", it.continuations),
            clock::local(it.started_at),
            text::one_line(&it.spec.task, 50),
        ]
    });
    table(["SESSION", "NAME", "STATE", "CONTINUED", "STARTED", "TASK"], rows)
}

pub fn log(it: &Loop) -> String {
    let mut round_began = it.started_at;
    let rows = it.log.iter().map(|entry| {
        // A step took its own time; a decision closes the time since the one before.
        let took = match entry.duration_ms {
            Some(ms) => format!("{:.1}s", ms as f64 / 1000.0),
            None => duration::show(clock::between(
                std::mem::replace(&mut round_began, entry.at),
                entry.at,
            )),
        };
        [
            clock::local(entry.at),
            entry.round.to_string(),
            took,
            describe(entry),
            entry.cost_usd.map(|cost| format!("${cost:.4}")).unwrap_or_default(),
            entry.detail.clone().unwrap_or_default(),
        ]
    });
    table(["TIME", "ROUND", "TOOK", "DECISION", "COST", "DETAIL"], rows)
}

pub fn describe(entry: &Entry) -> String {
    match &entry.reason {
        Some(reason) => format!("{} ({reason})", entry.decision),
        None => entry.decision.clone(),
    }
}
