//! What a loop tells the user.

use crate::claude::env::CONTINUATION_CAP;
use crate::loops::syntax::Spelling;
use crate::loops::{Ending, Loop, Pause, State};
use crate::sys::clock::{self, Timestamp};
use crate::text::{self, duration};

pub const NO_LOOP: &str = "No loop is running in this session. Start one with /persist <task>.";
pub const SWITCHED_OFF: &str = "loops are switched off; `claude-hooks config show` says where";
pub const QUEUE_CANCELLED: &str = "The loop that was waiting to start is cancelled.";
const HOW_TO_STOP: &str = "To stop: [[CC_LOOP cancel]]";

fn title(it: &Loop) -> String {
    format!("Loop \"{}\"", text::one_line(&it.name(), 60))
}

/// "round 2 of 3, continuation 1/52, 5m to the deadline"
pub fn progress(it: &Loop, now: Timestamp) -> String {
    let mut parts = vec![match it.spec.rounds.filter(|&rounds| rounds >= it.round()) {
        Some(rounds) => format!("round {} of {rounds}", it.round()),
        None => format!("round {}", it.round()),
    }];
    parts.extend(it.max.map(|max| match it.continuations {
        0 => format!("up to {}", text::count(max, "continuation")),
        used => format!("continuation {used}/{max}"),
    }));
    if !it.time_left(now).is_zero() {
        parts.push(format!("at least {} more", duration::show(it.time_left(now))));
    }
    let to_deadline = it.deadline().map(|deadline| duration::show(clock::between(now, deadline)));
    parts.extend(to_deadline.map(|left| format!("{left} to the deadline")));
    parts.join(", ")
}

pub fn started(it: &Loop, now: Timestamp) -> String {
    let proofs = [("check", it.spec.check.as_deref()), ("goal", it.spec.goal())];
    let proofs = proofs
        .into_iter()
        .filter_map(|(kind, value)| Some(format!(", {kind} \"{}\"", text::one_line(value?, 80))));
    format!(
        "{} started: {}{}. {HOW_TO_STOP}",
        title(it),
        progress(it, now),
        proofs.collect::<String>()
    )
}

pub fn superseded(old: &Loop) -> String {
    format!("{} is superseded.", title(old))
}

pub fn resumed(it: &Loop, now: Timestamp) -> String {
    format!("{} resumed: {}. {HOW_TO_STOP}", title(it), progress(it, now))
}

/// `why` is what sent the agent back, if anything did.
pub fn round(it: &Loop, why: Option<&str>, now: Timestamp) -> String {
    let why = why.map(|why| format!(" ({})", text::one_line(why, 160)));
    format!("{}: {}{}. {HOW_TO_STOP}", title(it), progress(it, now), why.unwrap_or_default())
}

pub fn waiting(it: &Loop) -> String {
    format!("{} waits for a subagent; no round is spent. {HOW_TO_STOP}", title(it))
}

pub fn held_elsewhere(it: &Loop) -> String {
    format!(
        "{} runs in another Claude Code with this session. /persist resume moves it here.",
        title(it)
    )
}

/// One line on where the loop stands, and what the user can do about it.
pub fn state(it: &Loop, now: Timestamp) -> String {
    match it.status {
        State::Active => round(it, None, now),
        State::Paused(pause) if pause.needs_explicit_resume() => {
            outcome(it) + " Type \"continue\" to resume it, or /persist cancel."
        }
        State::Paused(_) => outcome(it) + " Your next prompt resumes it.",
        State::Ended(_) => outcome(it),
    }
}

/// Why the loop has paused or ended.
pub fn outcome(it: &Loop) -> String {
    let how = match it.status {
        State::Active => format!("in round {}", it.round()),
        State::Paused(pause) => format!("in round {}: {}", it.round(), why_paused(pause)),
        State::Ended(ending) => {
            let rounds = text::count(it.round(), "round");
            let took = duration::show(clock::between(it.started_at, it.updated_at));
            format!("after {rounds} in {took}{}", why_ended(it, ending))
        }
    };
    let detail = it.detail.as_ref().map(|detail| format!(": {detail}")).unwrap_or_default();
    let stop = if detail.ends_with(['.', '?', '!', '…']) { "" } else { "." };
    format!("{} {} {how}{detail}{stop}", title(it), it.status)
}

fn why_paused(pause: Pause) -> String {
    match pause {
        Pause::ApiError => "the API gave an error",
        Pause::ContextFull => "the context is full, so run /compact",
        Pause::Blocked => "the agent needs you",
        Pause::Stalled => "the agent has stopped using tools",
        Pause::CheckFailed => "the check could not be run",
        Pause::ReviewFailed => "the reviewer gave no verdict",
        Pause::Interrupted => "you interrupted the turn",
        Pause::SessionEnded => "its Claude Code was closed",
        Pause::Stale => "the session was silent for too long",
        Pause::HostCap => {
            return format!(
                "Claude Code allows no more continuations without a tool call. To raise that cap, \
                 start it with {CONTINUATION_CAP} set higher (0 removes it)"
            );
        }
    }
    .into()
}

fn why_ended(it: &Loop, ending: Ending) -> &'static str {
    match ending {
        Ending::Max if it.spec.max.is_some() => ", unfinished: it used all its continuations",
        Ending::Max => ", unfinished: it used all that loop.default_max and loop.hard_max allow",
        Ending::Deadline => ", unfinished: its time is up",
        Ending::Unachievable => ": the reviewer found that the goal cannot be met",
        Ending::Done | Ending::Cancelled | Ending::Superseded | Ending::Cleared => "",
    }
}

pub fn status(it: &Loop, now: Timestamp) -> String {
    let spec = &it.spec;
    let fields = [
        ("Task", Some(spec.task.as_str())),
        ("Criteria", spec.criteria.as_deref()),
        ("Check", spec.check.as_deref()),
        ("Goal", spec.goal()),
    ];
    let lines = fields
        .into_iter()
        .filter_map(|(label, value)| Some(format!("\n{label}: {}", text::one_line(value?, 300))));
    state(it, now) + &lines.collect::<String>()
}

pub fn invalid(spelling: Spelling, why: &str) -> String {
    let example = match spelling {
        Spelling::Slash => {
            "/persist fix the parser --criteria \"tests pass\" --max 20\n\
             Or: /persist status | done | cancel | resume | trust"
        }
        Spelling::Header => {
            "[[CC_LOOP name=\"parser\" rounds=\"3\"]]\nFix the parser.\n\
             Or: [[CC_LOOP cancel]]"
        }
    };
    let end = if why.ends_with('?') { "" } else { "." };
    format!("No loop was started or changed: {why}{end}\nExample: {example}")
}

pub fn untrusted(file: &std::path::Path) -> String {
    format!(
        "the commands in {} are skipped until you trust it: read it, then type /persist trust \
         or run `claude-hooks trust`",
        file.display()
    )
}
