//! Loops and their logs, for people.

use crate::loops::Loop;
use crate::loops::history::{Happening, HistoryEntry};
use crate::loops::view::PlanView;
use crate::loops::wording::{replay, user};
use crate::sys::clock;
use crate::text::table::table;
use crate::text::{self, duration, tokens};

pub fn loops(loops: &[Loop]) -> String {
    let rows = loops.iter().map(|listed| {
        let max = listed.most_rounds().map_or("-".into(), |max| max.to_string());
        [
            listed.id.to_string(),
            listed.session_id().short().into(),
            listed.name(),
            state(listed),
            format!("{}/{max}", listed.round()),
            PlanView::of(listed).map_or("-".into(), |plan| plan.to_string()),
            used(listed),
            clock::local(listed.started_at),
            text::one_line(&listed.spec.task, 50),
        ]
    });
    table(["ID", "SESSION", "NAME", "STATE", "ROUND", "PLAN", "TOKENS", "STARTED", "TASK"], rows)
}

fn state(listed: &Loop) -> String {
    let retry =
        listed.retry_at().map(|at| format!(", retry at {}", clock::local_near(at, clock::now())));
    let wait = listed.awaited().map(|awaited| format!(", awaits {}", <&str>::from(awaited)));
    let more = retry.or(wait).unwrap_or_default();
    let verdict = listed.verdict().map(|verdict| verdict.words().to_lowercase() + "; ");
    format!("{}{}{more}", verdict.unwrap_or_default(), listed.status())
}

fn used(listed: &Loop) -> String {
    let budget = listed.limits().budget.map(|budget| format!("/{}", tokens::show(budget)));
    listed.known_tokens().map_or("-".into(), tokens::show) + &budget.unwrap_or_default()
}

pub fn log(shown: &Loop, entries: &[HistoryEntry]) -> String {
    let mut round_began = shown.started_at;
    let rows = entries.iter().map(|entry| {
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
            entry.by.map(<&str>::from).unwrap_or_default().into(),
            entry.cost_usd.map(|cost| format!("${cost:.4}")).unwrap_or_default(),
            detail(entry).unwrap_or_default(),
        ]
    });
    table(["TIME", "ROUND", "TOOK", "DECISION", "BY", "COST", "DETAIL"], rows)
}

pub fn describe(entry: &HistoryEntry) -> String {
    match entry.happening.reason() {
        Some(reason) => format!("{} ({reason})", entry.happening.decision()),
        None => entry.happening.decision().into(),
    }
}

pub fn detail(entry: &HistoryEntry) -> Option<String> {
    match &entry.happening {
        Happening::Moved { from, to } => {
            Some(format!("from session {} to {}", from.short(), to.short()))
        }
        Happening::Retry { retry_at, .. } => {
            let cause = entry.detail.as_ref().map(|cause| format!(", after {cause}"));
            Some(user::when(*retry_at, entry.at) + &cause.unwrap_or_default())
        }
        Happening::Declined { tool } | Happening::Asked { tool } => Some(
            [tool.as_str()]
                .into_iter()
                .chain(entry.detail.as_deref())
                .collect::<Vec<_>>()
                .join(": "),
        ),
        Happening::Replay { tree, reason } => {
            let verb = if reason.is_none() { "running " } else { "" };
            let error = entry.detail.as_ref().map(|error| format!(": {error}"));
            Some(format!("{verb}the check {}{}", replay::tree(*tree), error.unwrap_or_default()))
        }
        Happening::Limits { max, deadline_at, budget } => {
            let budget = budget.map(|budget| format!(" and {} tokens", tokens::show(budget)));
            let until = deadline_at.map(|deadline| format!(", until {}", clock::local(deadline)));
            Some(format!(
                "up to {}{}{}",
                text::count(max.saturating_add(1), "round"),
                budget.unwrap_or_default(),
                until.unwrap_or_default()
            ))
        }
        _ => entry.detail.clone().map(Into::into),
    }
}
