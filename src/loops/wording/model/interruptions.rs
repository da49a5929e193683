//! What the agent is told when a dialog is declined, a limit is near, or it gets nowhere.

use crate::claude::hooks::background::Awaited;
use crate::loops::state::{NoProgress, Shortage, Stall};
use crate::loops::wording::user::in_words;

pub const DECLINED: &str = "The user is away and did not answer, so claude-hooks declined this. \
    Do not work around the denial, or reach the same effect by other means. Go on with the work \
    that does not need it. If you asked a question, state an assumption and go on. If you can do \
    nothing more without the user, end with the line [[LOOP_BLOCKED why]].";

fn reached(limit: Shortage) -> &'static str {
    match limit {
        Shortage::Tokens => "token budget is spent",
        Shortage::Time => "time is up",
    }
}

pub fn tools_are_off(limit: Shortage) -> String {
    format!(
        "The loop's {}, so tools are off. Call no more tools. Say in a few lines what is done and \
         what is left, and stop.",
        reached(limit)
    )
}

/// With no limit reached, the agent has stalled.
pub fn cut_off(limit: Option<Shortage>) -> String {
    match limit {
        Some(limit) => format!("claude-hooks stopped this agent: the loop's {}.", reached(limit)),
        None => "claude-hooks stopped this agent: it kept repeating itself.".into(),
    }
}

pub fn repeating(times: u32) -> String {
    format!(
        "You are making no progress: your last {times} steps repeated earlier tool calls, with the \
         same results. Doing it again will not help. Work out why, and take another approach. If \
         you are waiting for something, sleep between your looks. Otherwise the user's \
         claude-hooks loop will stop you as stalled."
    )
}

/// For a conversation that begins after the user has answered the agent of an earlier one.
pub fn task_with_message(task: &str, message: &str) -> String {
    format!(
        "{task}\n\nThe work has begun in an earlier conversation, and the user has said since:\n\n{message}"
    )
}

pub fn nudge(stall: &Stall) -> String {
    let advice = match stall.last {
        NoProgress::NoTool => "Words alone are not progress. Take a concrete step with a tool now",
        NoProgress::Refusal(_) => {
            "Do not work around the denial. Go on with work that does not need what was refused"
        }
        NoProgress::PlanMode => "Only the user can accept a plan. Present yours, or ask for help",
        NoProgress::Repeat(_) | NoProgress::Failure(_) | NoProgress::FlipFlop => {
            "Doing it again will not help. Work out why, and take another approach"
        }
    };
    format!(
        "You are making no progress: {}. {advice}. If the work is done or you need the user, say \
         so as described below. Otherwise, one more round like this pauses the loop as stalled.",
        stall
    )
}

pub fn idle_waits(waits: u32) -> String {
    format!(
        "The user's claude-hooks loop has waited {} times with no progress in between. If the \
         latest result of your background work brings nothing new either, do not start that work \
         again: take another approach.",
        in_words(waits)
    )
}

pub fn waited_long_enough(awaited: Awaited) -> &'static str {
    match awaited {
        Awaited::Shell => {
            "A background command is still running. See how it stands. If it is meant to run for \
             ever, like a server, go on without waiting for it."
        }
        Awaited::WakeUp => {
            "Do not wait any longer for the wake-up that you scheduled. Go on with the work."
        }
        _ => {
            "Your background agents have been silent for long. See how they stand, and stop any \
             that hangs."
        }
    }
}

pub fn wind_up(shortage: Shortage) -> String {
    format!(
        "The user's claude-hooks loop has to end soon: {shortage}. Wind up now. Start nothing \
         new, leave the work in a sound state, and say what is done and what is left. Do not \
         call the task done unless all of it is."
    )
}
