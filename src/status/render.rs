//! The view as text: for a terminal, for two status bars, and for Claude Code's status line.
//!
//! Each escapes users' text by its reader's own rules.

use serde_json::json;

use super::view::project_of;
use super::{Asking, Detail, Progress, RecentLoop, SessionState, SessionView, Source, StatusView};
use crate::loops::wording::user;
use crate::sys::clock::{self, Timestamp};
use crate::text::{self, duration, tokens};

const MAX_NAME_BYTES: usize = 40;
/// A status bar names this many waiting sessions, and counts the rest.
const NAMED_IN_BAR: usize = 4;
const LOOPS_IN_TABLE: usize = 10;
const MAX_ASKING_BYTES: usize = 60;
const LINES_IN_TOOLTIP: usize = 30;

/// The shapes differ, so that colour is never needed.
fn dot(state: SessionState) -> char {
    match state {
        SessionState::Waiting => '◆',
        SessionState::Busy => '●',
        SessionState::Idle => '○',
    }
}

pub fn table(view: &StatusView, now: Timestamp, coloured: bool) -> String {
    let sessions = if view.sessions.is_empty() {
        "No sessions.".into()
    } else {
        sessions(view, now, coloured)
    };
    let sessions = sessions + &jobs(view);
    let is_open_job = |shown: &RecentLoop| view.jobs.iter().any(|job| job.id == shown.progress.id);
    let mut gone: Vec<&RecentLoop> =
        view.loops.iter().filter(|shown| !shown.is_open && !is_open_job(shown)).collect();
    gone.sort_by_key(|shown| !shown.needs_user);
    if gone.is_empty() {
        return sessions;
    }
    let rows = gone.iter().take(LOOPS_IN_TABLE).map(|shown| {
        let ago = duration::show(clock::between(shown.updated_at, now));
        [
            shown.progress.id.to_string(),
            ago,
            short(project_of(&shown.cwd)),
            progress(&shown.progress),
        ]
    });
    let more = match gone.len().saturating_sub(LOOPS_IN_TABLE) {
        0 => String::new(),
        more => format!("\nand {more} more, which `claude-hooks loop status --all` lists"),
    };
    format!(
        "{sessions}\n\nLoops with no session; `claude-hooks loop report ID` shows what one did:\n{}{more}",
        text::table::table(["ID", "AGO", "PROJECT", "LOOP"], rows)
    )
}

fn jobs(view: &StatusView) -> String {
    let waiting = view.jobs.iter().filter(|job| job.needs_user).count();
    match view.jobs.len() {
        0 => String::new(),
        open => format!("\n\nJobs: {open} open, {waiting} for you; `claude-hooks job` lists them."),
    }
}

fn sessions(view: &StatusView, now: Timestamp, coloured: bool) -> String {
    let or_dash = |cell: Option<String>| cell.unwrap_or_else(|| "-".into());
    let rows = view.sessions.iter().map(|entry| {
        let tokens = || entry.context_tokens.map(|tokens| format!("{}k", tokens.div_ceil(1000)));
        [
            format!("{} {}", dot(entry.phase.state), entry.phase.state.name()),
            duration::show(clock::between(entry.phase.since, now)),
            or_dash(entry.window.as_deref().map(place)),
            short(entry.project()),
            or_dash(remarks(entry)),
            or_dash(entry.any_loop().map(progress)),
            or_dash(entry.context_percent.map(|percent| format!("{percent}%")).or_else(tokens)),
            or_dash(entry.cache_expires_at.map(|expiry| cache(expiry, now))),
            or_dash(entry.session_id.as_ref().map(|id| id.short().into())),
        ]
    });
    let headers =
        ["STATE", "FOR", "WHERE", "PROJECT", "DETAIL", "LOOP", "CONTEXT", "CACHE", "SESSION"];
    let plain = text::table::table(headers, rows);
    if !coloured {
        return plain;
    }
    let styles = view.sessions.iter().map(|entry| match entry.phase.state {
        SessionState::Waiting => "1;33",
        SessionState::Busy => "32",
        SessionState::Idle => "0",
    });
    let lines = plain.lines().zip(std::iter::once("2").chain(styles));
    let lines: Vec<_> = lines.map(|(line, style)| format!("\x1b[{style}m{line}\x1b[0m")).collect();
    lines.join("\n")
}

/// For `#(…)` in tmux's status line.
pub fn tmux(view: &StatusView) -> String {
    let parts = summary(view).into_iter().map(|(state, part)| {
        let style = match state {
            SessionState::Waiting => "fg=yellow,bold",
            SessionState::Busy => "fg=green",
            SessionState::Idle => "dim",
        };
        format!("#[{style}]{}#[default]", part.replace('#', "##"))
    });
    parts.collect::<Vec<_>>().join(" ")
}

/// For a custom module of Waybar with `"return-type": "json"`, which reads Pango markup.
pub fn waybar(view: &StatusView) -> String {
    let escape = |text: String| text::escape_markup(&text);
    let parts: Vec<_> = summary(view).into_iter().map(|(_, part)| part).collect();
    let lines = view.sessions.iter().take(LINES_IN_TOOLTIP).map(|entry| {
        let state = entry.phase.state;
        let head = format!("{} {}: {}", dot(state), label(entry), state.name());
        let facts = [Some(head), remarks(entry), entry.any_loop().map(progress)];
        facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    });
    let class = view.sessions.first().map_or("none", |entry| entry.phase.state.name());
    let tooltip = escape(lines.collect::<Vec<_>>().join("\n"));
    json!({ "text": escape(parts.join(" ")), "tooltip": tooltip, "class": class, "alt": class })
        .to_string()
}

pub fn status_line(
    shown: Option<&Progress>,
    context_percent: Option<u8>,
    cache_expires_at: Option<Timestamp>,
    now: Timestamp,
) -> String {
    let parts = [
        shown.map(|shown| format!("loop {}", progress(shown))),
        context_percent.map(|percent| format!("context {percent}%")),
        cache_expires_at.map(|expiry| format!("cache {}", cache(expiry, now))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// Names the waiting sessions, and counts the others.
fn summary(view: &StatusView) -> Vec<(SessionState, String)> {
    let mut parts = Vec::new();
    for state in SessionState::ALL {
        let mut entries = view.in_state(state);
        let is_named = state == SessionState::Waiting;
        let named = entries.by_ref().take(if is_named { NAMED_IN_BAR } else { 0 });
        parts.extend(named.map(|entry| (state, format!("{} {}", dot(state), label(entry)))));
        if let others @ 1.. = entries.count() {
            let more = if is_named { "+" } else { "" };
            parts.push((state, format!("{} {more}{others}", dot(state))));
        }
    }
    parts
}

fn short(name: &str) -> String {
    text::one_line(name, MAX_NAME_BYTES)
}

fn label(entry: &SessionView) -> String {
    entry
        .channel
        .as_ref()
        .and(entry.window.as_deref())
        .map_or_else(|| short(entry.project()), place)
}

/// Keeps the window's number, however long the name before it.
fn place(window: &str) -> String {
    window
        .rsplit_once(':')
        .map_or_else(|| short(window), |(name, number)| format!("{}:{number}", short(name)))
}

fn remarks(entry: &SessionView) -> Option<String> {
    let detail = entry.phase.detail.map(|detail| match detail {
        Detail::Permission => "permission",
        Detail::Question => "question",
        Detail::Dialog => "dialog",
        Detail::ApiError => "API error",
        Detail::Compacting => "compacting",
        Detail::Subagent => "subagent",
        Detail::Background => "background work",
        Detail::Retry => "retry",
        Detail::Loop => "loop",
        Detail::Suspended => "suspended",
    });
    let time = entry.retry_at.map(|at| format!(" at {}", clock::local_near(at, clock::now())));
    let asked = entry.asking.as_ref().map(Asking::describe).filter(|asked| !asked.is_empty());
    let asked = asked.map(|asked| format!(": {}", text::one_line(&asked, MAX_ASKING_BYTES)));
    let tasks = entry.background.len();
    let remarks = [
        detail.map(|detail| format!("{detail}{}", time.or(asked).unwrap_or_default())),
        entry.error.as_deref().filter(|error| !error.is_empty()).map(short),
        (tasks > 0).then(|| format!("{tasks} in background")),
        (entry.source == Source::Inferred).then(|| "inferred".into()),
    ];
    let remarks: Vec<_> = remarks.into_iter().flatten().collect();
    (!remarks.is_empty()).then(|| remarks.join(", "))
}

/// As in `docs: round 2/5`, or `docs: round 7, plan 3/8, paused (stalled)`.
fn progress(shown: &Progress) -> String {
    let planned = shown.rounds.filter(|&rounds| rounds >= shown.round);
    let of = planned.map(|rounds| format!("/{rounds}")).unwrap_or_default();
    let pause = shown.reason.as_ref().map(|reason| format!(", {} ({reason})", shown.state));
    let plan = shown.plan.as_ref().map(|plan| format!(", plan {plan}")).unwrap_or_default();
    let (name, round) = (short(&shown.name), shown.round);
    let budget = shown.tokens.zip(shown.budget);
    let budget = budget
        .map(|(used, budget)| format!(", {}/{} tokens", tokens::show(used), tokens::show(budget)));
    let retry =
        shown.retry_at.map(|at| format!(", retry at {}", clock::local_near(at, clock::now())));
    let wait = shown.awaiting.map(|awaited| format!(", awaits {}", user::name_of_awaited(awaited)));
    let state = retry.or(wait).or(pause).unwrap_or_default();
    let verdict = shown.verdict.map(|verdict| verdict.words().to_lowercase() + "; ");
    let verdict = verdict.unwrap_or_default();
    format!("{name}: {verdict}round {round}{of}{plan}{}{state}", budget.unwrap_or_default())
}

fn cache(expiry: Timestamp, now: Timestamp) -> String {
    match clock::between(now, expiry).as_secs() {
        0 => "cold".into(),
        seconds @ 1..60 => format!("{seconds}s"),
        seconds => format!("{}m", seconds / 60),
    }
}
