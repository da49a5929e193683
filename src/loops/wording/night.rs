//! What the user is told about stalls, waits, dialogs and the budget.

use std::fmt;
use std::time::Duration;

pub use super::model::{BUDGET_IS_SPENT, CUT_OFF, DECLINED};
use crate::claude::background::Awaited;
use crate::claude::event::PermissionMode;
use crate::claude::tool_call::flag_allowing;
use crate::loops::Loop;
use crate::loops::progress::Rut;
use crate::loops::rules::Stall;
use crate::loops::spending::Shortage;
use crate::text::{self, duration, tokens};

pub const HUSHED: &str = "claude-hooks: the loop's budget is spent, so nothing wakes the model \
    before your next prompt.";
pub const STILL_STALLED: &str = "claude-hooks: the loop has stalled again, so background work no longer \
    wakes the model before your next prompt.";
pub const NEEDLESS_WAKE: &str = "claude-hooks: the loop no longer needs this wake.";
pub const UNCOUNTED: &str = "Claude Code writes no transcript here, so tokens cannot be counted \
    and the loop's budget does not hold";

/// "the same failure three times"
pub fn pattern(Stall { rut, rounds }: &Stall) -> String {
    // The round that first made the call was progress.
    let times = in_words(rounds + 1);
    let rounds = in_words(*rounds);
    match rut {
        Rut::NoTool => format!("no tool was used for {rounds} rounds"),
        Rut::Repeat(tool) => format!("the same {tool} call with the same result {times} times"),
        Rut::Failure(tool) => format!("the same failure {times} times, in {tool}"),
        Rut::Refusal(tool) => {
            format!("{tool} was refused, and nothing new ran for {rounds} rounds")
        }
        Rut::FlipFlop => format!("the files went back and forth for {rounds} rounds"),
        Rut::PlanMode => format!("{rounds} rounds in plan mode, where nothing can be changed"),
    }
}

pub(super) fn in_words(number: u32) -> String {
    let words = ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
    let word = number.checked_sub(2).and_then(|index| words.get(index as usize));
    word.map_or_else(|| number.to_string(), |word| (*word).into())
}

/// The pattern, and what the user can do about it.
pub fn cause_of(stall: &Stall) -> String {
    let remedy = match &stall.rut {
        Rut::Refusal(tool) => {
            flag_allowing(tool).map(|flag| format!(" (Claude Code's {flag} allows it)"))
        }
        Rut::PlanMode => Some(" (accept a plan, or choose another --permission-mode)".into()),
        _ => None,
    };
    pattern(stall) + &remedy.unwrap_or_default()
}

pub fn waited_in_vain(awaited: Awaited, waits: u32) -> String {
    format!("nothing came of {} for {}", text::count(waits, "wait"), name_of(awaited))
}

pub fn silent_for(awaited: Awaited, time: Duration) -> String {
    format!("{} was silent for {}", name_of(awaited), duration::show(time))
}

/// `check` is how the check stood.
pub fn stalled(cause: String, check: Option<String>) -> String {
    [cause].into_iter().chain(check).collect::<Vec<_>>().join("; ")
}

pub fn name_of(awaited: Awaited) -> &'static str {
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
pub fn budget(current: &Loop) -> Option<String> {
    let budget = tokens::show(current.budget?);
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
