//! What the user is told about stalls, waits, dialogs and the budget.

use std::fmt;

use crate::claude::hooks::background::Awaited;
use crate::claude::hooks::event::PermissionMode;
use crate::loops::Loop;
use crate::loops::state::{NoProgress, Shortage, Stall};
use crate::text::tokens;

pub const NO_WAKES_AT_LIMIT: &str = "claude-hooks: the loop's budget is spent or its time is up, \
    so nothing wakes the model before your next prompt.";
pub const NO_WAKES_AFTER_FAULT: &str = "claude-hooks: the loop's limits could not be kept, so \
    nothing wakes the model before your next prompt.";
pub const STILL_AT_LIMIT: &str =
    "claude-hooks stopped this agent: the loop's budget is spent or its time is up.";
pub const STILL_STALLED: &str = "claude-hooks: the loop has stalled again, so background work no longer \
    wakes the model before your next prompt.";
pub const NEEDLESS_WAKE: &str = "claude-hooks: the loop no longer needs this wake.";
pub const USAGE_UNKNOWN: &str = "Claude Code does not say how much of the subscription is used, \
    so this loop could go on as paid extra usage; `claude-hooks run` needs no look-up";
pub const UNCOUNTED: &str = "Claude Code writes no transcript here, so tokens cannot be counted \
    and the loop's budget does not hold";

pub fn limits_not_kept(why: &str) -> String {
    format!("claude-hooks stopped this agent, as the loop's limits cannot be kept: {why}")
}

/// "the same failure three times"
impl fmt::Display for Stall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The round that first made the call was progress.
        let (rounds, times) = (in_words(self.rounds), in_words(self.rounds + 1));
        match &self.last {
            NoProgress::NoTool => write!(f, "no tool was used for {rounds} rounds"),
            NoProgress::Repeat(tool) => {
                write!(f, "the same {tool} call with the same result {times} times")
            }
            NoProgress::Failure(tool) => write!(f, "the same failure {times} times, in {tool}"),
            NoProgress::Refusal(tool) => {
                write!(f, "{tool} was refused, and nothing new ran for {rounds} rounds")
            }
            NoProgress::FlipFlop => write!(f, "the files went back and forth for {rounds} rounds"),
            NoProgress::PlanMode => {
                write!(f, "{rounds} rounds in plan mode, where nothing can be changed")
            }
        }
    }
}

pub fn in_words(number: u32) -> String {
    let words = ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
    let word = number.checked_sub(2).and_then(|index| words.get(index as usize));
    word.map_or_else(|| number.to_string(), |word| (*word).into())
}

pub fn name_of_awaited(awaited: Awaited) -> &'static str {
    match awaited {
        Awaited::Subagent => "a subagent",
        Awaited::Workflow => "a workflow",
        Awaited::Teammate => "a teammate",
        Awaited::WakeUp => "a scheduled wake-up",
        Awaited::Shell => "a background command",
    }
}

impl fmt::Display for Shortage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Tokens => "its token budget is nearly spent",
            Self::Time => "its deadline has passed",
        })
    }
}

/// "1.2M of 2M tokens", if it has a budget.
pub(super) fn budget(current: &Loop) -> Option<String> {
    let budget = tokens::show(current.limits().budget?);
    Some(match current.tokens() {
        0 => format!("up to {budget} tokens"),
        used => format!("{} of {budget} tokens", tokens::show(used)),
    })
}

/// What a start line says about dialogs.
pub fn dialogs(mode: PermissionMode, is_away: bool) -> &'static str {
    match (mode, is_away) {
        (PermissionMode::Plan, true) => {
            " It is in plan mode, and cannot change anything until you accept a plan."
        }
        (PermissionMode::Plan, false) => {
            " In plan mode, a dialog will hold it until you accept a plan."
        }
        (PermissionMode::Manual, false) => {
            " A permission dialog will hold it until you answer; --away declines them."
        }
        _ => "",
    }
}
