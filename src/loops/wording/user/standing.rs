//! Where a loop stands, and why it has paused or ended.

use super::running::activity;
use super::{Surface, next_step, title};
use crate::claude::host::env::CONTINUATION_CAP;
use crate::loops::wording::evidence;
use crate::loops::{Ending, Loop, LoopStatus, Pause, Verdict};
use crate::sys::clock::{self, Timestamp};
use crate::text::{self, duration, tokens};

/// One line on where the loop stands, and what the user can do about it.
pub fn state(current: &Loop, surface: Surface, now: Timestamp) -> String {
    let news = match current.status() {
        LoopStatus::Active => activity(current, now),
        _ => format!(" {}{}", outcome(current), evidence::for_outcome(current)),
    };
    let report = || format!("{} shows what was done.", surface.command(current, "report", ""));
    let has_run =
        matches!(current.status(), LoopStatus::Ended(Ending::Done | Ending::Unachievable));
    let next = next_step(current, surface, now).or_else(|| has_run.then(report));
    let next = next.map(|next| format!(" {next}")).unwrap_or_default();
    format!("{}{}{news}{next}", lead(current.verdict()), title(current))
}

/// What starts each line that says how a loop has ended.
pub fn lead(verdict: Option<Verdict>) -> String {
    verdict.map(|verdict| format!("{}. ", verdict.words())).unwrap_or_default()
}

pub fn status(current: &Loop, now: Timestamp) -> String {
    let (spec, protection) = (&current.spec, evidence::protection(&current.spec));
    let used = current.known_tokens().map(tokens::show);
    let fields = [
        ("Task", Some(spec.task.as_str())),
        ("Criteria", spec.criteria.as_deref()),
        ("Check", spec.check.as_deref()),
        ("Goal", spec.goal()),
        ("Plan", spec.plan.as_deref()),
        ("Protected", protection.as_deref()),
        ("Tokens", used.as_deref()),
        ("Id", Some(current.id.as_str())),
    ];
    let lines = fields
        .into_iter()
        .filter_map(|(label, value)| Some(format!("\n{label}: {}", text::one_line(value?, 300))));
    state(current, Surface::Session, now) + &lines.collect::<String>()
}

/// Why the loop has paused or ended.
fn outcome(current: &Loop) -> String {
    let detail = current.detail().map(|detail| format!(": {detail}")).unwrap_or_default();
    let stop = if detail.ends_with(['.', '?', '!', '…']) { "" } else { "." };
    format!("{}{detail}{stop}", standing(current))
}

/// The same in our own words alone: "paused (stalled) in round 4: the agent makes no progress".
pub fn standing(current: &Loop) -> String {
    let round = current.round();
    let how = match current.status() {
        LoopStatus::Active => format!("in round {round}"),
        // Its detail names a cause other than the usual one.
        LoopStatus::Paused(
            Pause::Interrupted | Pause::SessionEnded | Pause::Usage | Pause::Fault,
        ) if !current.causes().is_empty() => {
            format!("in round {round}")
        }
        LoopStatus::Paused(pause) => format!("in round {round}: {}", why_paused(pause)),
        LoopStatus::Ended(ending) => {
            let took = duration::show(clock::between(current.started_at, current.updated_at()));
            let used = Some(current.tokens()).filter(|_| current.limits().budget.is_some());
            let used =
                used.map(|used| format!(" with {} tokens", tokens::show(used))).unwrap_or_default();
            format!("after {} in {took}{used}{}", text::count(round, "round"), why_ended(ending))
        }
    };
    format!("{} {how}", current.status())
}

fn why_paused(pause: Pause) -> String {
    match pause {
        Pause::ApiError => "the API gave an error",
        Pause::Usage => "it may use no more of the subscription",
        Pause::ContextFull => "the context is full, so run /compact",
        Pause::Blocked => "the agent needs you",
        Pause::Stalled => "the agent makes no progress",
        Pause::CheckFailed => "the check gave no verdict",
        Pause::ReviewFailed => "the reviewer gave no verdict",
        Pause::Interrupted => "you interrupted the turn",
        Pause::SessionEnded => "its session was closed",
        Pause::Stale => "the session was silent for too long",
        Pause::Fault => "claude-hooks could not go on",
        Pause::HostCap => {
            return format!(
                "Claude Code allows no more rounds without a tool call. To raise that cap, \
                 start it with {CONTINUATION_CAP} set higher (0 removes it)"
            );
        }
    }
    .into()
}

fn why_ended(ending: Ending) -> &'static str {
    match ending {
        Ending::Max => ", unfinished at its limit",
        Ending::Deadline => ", unfinished when its time was up",
        Ending::Budget => ", unfinished when its budget was spent",
        Ending::Unachievable => ": the reviewer found that the goal cannot be met",
        Ending::Done
        | Ending::TestsChanged
        | Ending::Cancelled
        | Ending::Superseded
        | Ending::Cleared => "",
    }
}
