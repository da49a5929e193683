//! What is said while a loop runs.

use super::{Surface, budget, name_of_awaited, title};
use crate::claude::hooks::background::Awaited;
use crate::loops::Loop;
use crate::loops::rules::News;
use crate::loops::wording::evidence;
use crate::sys::clock::{self, Timestamp};
use crate::text::{self, duration};

/// A line for the session that ends by saying how to stop the loop.
pub(super) fn while_running(current: &Loop, news: &str) -> String {
    format!("{}{news} {}", title(current), Surface::Session.how_to_stop(current))
}

/// "round 2 of at least 3, then at most 9 more, 5m to the deadline"
///
/// `--max` counts the rounds after the first, so it is shown as the rounds that are left. That
/// is the number typed, both at the start and after a resume.
pub fn progress(current: &Loop, now: Timestamp) -> String {
    let (spec, round) = (&current.spec, current.round());
    let fewest = spec.rounds.filter(|&rounds| rounds >= round);
    let mut parts = vec![match fewest {
        // Nothing else can keep such a loop going.
        Some(rounds) if spec.claim_optional && !spec.needs_proof() => {
            format!("round {round} of {rounds}")
        }
        Some(rounds) => format!("round {round} of at least {rounds}"),
        None => format!("round {round}"),
    }];
    let most = current.most_rounds().filter(|_| fewest.is_none() || spec.max.is_some());
    parts.extend(most.map(|most| match most.saturating_sub(round) {
        0 => "the last allowed".into(),
        more => format!("then at most {more} more"),
    }));
    let plan = current.evidence().latest.plan.as_ref();
    parts.extend(plan.map(|plan| format!("plan {}/{}", plan.done, plan.total)));
    if !current.time_owed(now).is_zero() {
        parts.push(format!("at least {} more", duration::show(current.time_owed(now))));
    }
    parts.extend(budget(current));
    let to_deadline =
        current.deadline().map(|deadline| duration::show(clock::between(now, deadline)));
    parts.extend(to_deadline.map(|left| format!("{left} to the deadline")));
    parts.join(", ")
}

pub fn resumed(current: &Loop, now: Timestamp) -> String {
    while_running(current, &format!(" resumed: {}.", progress(current, now)))
}

pub fn followed(current: &Loop, now: Timestamp) -> String {
    while_running(current, &format!(" goes on here: {}.", progress(current, now)))
}

pub fn round(current: &Loop, news: &News, now: Timestamp) -> String {
    let why = match news {
        News { item_set_aside: Some(title), .. } => {
            format!(" (set aside \"{}\" for you)", text::one_line(title, 60))
        }
        News { objection: Some(objection), .. } => {
            format!(" ({})", evidence::objection_in_short(objection))
        }
        News { failure: Some((summary, _)), .. } => {
            format!(" ({})", text::one_line(summary, 160))
        }
        News { nudge: Some(stall), .. } => format!(" (nudged: {stall})"),
        _ => String::new(),
    };
    let checkpoint = current.evidence().latest.checkpoint.as_ref();
    let unknown = checkpoint.and_then(|checkpoint| checkpoint.tree.get().err());
    let unknown = unknown.map(|cause| format!(" No checkpoint could be taken: {cause}."));
    while_running(
        current,
        &format!(": {}{why}.{}", progress(current, now), unknown.unwrap_or_default()),
    )
}

/// What an active loop is doing, after its title.
pub(super) fn activity(current: &Loop, now: Timestamp) -> String {
    match current.awaited().zip(current.wake()) {
        Some((awaited, wake)) => format!(
            " waits for {}, and looks again in {}; no round is spent.",
            name_of_awaited(awaited),
            duration::show(clock::between(now, wake.at))
        ),
        None => format!(": {}.", progress(current, now)),
    }
}

pub fn looking(current: &Loop, awaited: Awaited) -> String {
    while_running(
        current,
        &format!(" has waited for {}, and looks again.", name_of_awaited(awaited)),
    )
}

/// "at 07:00, in 5m"
pub fn when(at: Timestamp, now: Timestamp) -> String {
    format!("at {}, in {}", clock::local_near(at, now), duration::show(clock::between(now, at)))
}
