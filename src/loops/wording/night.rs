//! What a loop says about stalls, waits, dialogs and its budget, to the user and to the agent.

use std::fmt;
use std::time::Duration;

use crate::claude::background::Awaited;
use crate::claude::event::PermissionMode;
use crate::claude::tool_call::flag_allowing;
use crate::loops::Loop;
use crate::loops::progress::Rut;
use crate::loops::rules::Stall;
use crate::loops::spending::Shortage;
use crate::text::{self, duration, tokens};

pub const DECLINED: &str = "The user is away and did not answer, so claude-hooks declined this. \
    Do not work around the denial, or reach the same effect by other means. Find another way that \
    needs no permission, or state an assumption and go on. If neither will do, end with the line \
    [[LOOP_BLOCKED why]].";
pub const BUDGET_IS_SPENT: &str = "The loop's token budget is spent, so tools are off. Call no \
    other. Say in a few lines what is done and what is left, and stop.";
pub const CUT_OFF: &str = "claude-hooks stopped this agent: the loop's token budget is spent.";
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

fn in_words(number: u32) -> String {
    let words = ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
    let word = number.checked_sub(2).and_then(|index| words.get(index as usize));
    word.map_or_else(|| number.to_string(), |word| (*word).into())
}

pub fn nudge(stall: &Stall) -> String {
    let advice = match stall.rut {
        Rut::NoTool => "Words alone are not progress. Take a concrete step with a tool now",
        Rut::Refusal(_) => "Do not work around the denial. Take another approach that is allowed",
        Rut::PlanMode => "Only the user can accept a plan. Present yours, or ask for help",
        Rut::Repeat(_) | Rut::Failure(_) | Rut::FlipFlop => {
            "Doing it again will not help. Work out why, and take another approach"
        }
    };
    format!(
        "You are making no progress: {}. {advice}, or finish as below. Otherwise the loop pauses as stalled.",
        pattern(stall)
    )
}

pub fn idle_waits(waits: u32) -> String {
    format!(
        "The user's claude-hooks loop has waited {} times with no progress in between. If this \
         brings nothing new either, do not start it again: take another approach.",
        in_words(waits)
    )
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

pub fn look(awaited: Awaited) -> &'static str {
    match awaited {
        Awaited::Shell => {
            "A background command is still running. See how it stands. If it never ends, as a \
             server does not, go on without waiting for it."
        }
        Awaited::WakeUp => "It has waited for the wake-up that you scheduled. Go on with the work.",
        _ => {
            "Your background agents have been silent for long. See how they stand, and stop any that hangs."
        }
    }
}

pub fn wind_up(shortage: Shortage) -> String {
    format!(
        "The user's claude-hooks loop has to end soon: {shortage}. Wind up now. Start nothing \
         new, leave the work in a sound state, and say what is done and what is left."
    )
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
