//! What the user can do next.

use super::surface::job_reply;
use super::{Surface, when};
use crate::loops::{Ending, Loop, LoopStatus, Pause};
use crate::sys::clock::Timestamp;
use crate::sys::process::Process;
use crate::text::tokens;

const ANSWER: &str = " \"YOUR ANSWER\"";

/// `None` for a loop that is over for good.
pub fn next_step(current: &Loop, surface: Surface, now: Timestamp) -> Option<String> {
    let (resume, stop) = (surface.resume(current, ""), surface.how_to_stop(current));
    Some(match (current.status(), surface) {
        (LoopStatus::Active, _) => stop,
        _ if let Some(at) = current.retry_at() => {
            format!("It tries again {}. {stop}", when(at, now))
        }
        (LoopStatus::Paused(_), _) if current.is_overdue(now) || current.is_spent() => {
            how_to_allow_more(current, false, surface, now)
        }
        (LoopStatus::Paused(Pause::Blocked), _)
            if where_it_goes_on(current, surface) == Surface::Run =>
        {
            let headless = Surface::Run.resume(current, ANSWER);
            match current.driver().is_run() {
                true => format!("{headless} takes it up."),
                false => format!(
                    "Answer it in `claude --resume {}`, or with {headless}.",
                    current.session_id()
                ),
            }
        }
        (LoopStatus::Paused(_), _) if current.driver().is_run() && surface != Surface::Session => {
            format!("{} takes it up.", Surface::Run.resume(current, ""))
        }
        (LoopStatus::Paused(_), Surface::Run) => format!("{resume} takes it up."),
        (LoopStatus::Paused(pause), Surface::Terminal)
            if pause == Pause::SessionEnded || is_left(current) =>
        {
            format!(
                "Type \"continue\" in `claude --resume {}`, or use {}.",
                current.session_id(),
                Surface::Run.resume(current, "")
            )
        }
        (LoopStatus::Paused(Pause::Blocked), Surface::Terminal) => {
            format!("Answer it in its session; {}", how_to_get_there(current))
        }
        (LoopStatus::Paused(_), Surface::Terminal) => format!("{resume} takes it up."),
        (LoopStatus::Paused(pause), _) if pause.needs_explicit_resume() => {
            format!(
                "Type \"continue\" to resume it, or {}.",
                surface.command(current, "cancel", "")
            )
        }
        (LoopStatus::Paused(_), _) => "Your next prompt resumes it.".into(),
        (LoopStatus::Ended(Ending::Cleared), Surface::Session) => {
            format!("{resume} takes it up here.")
        }
        // Its session has gone, so it has to be resumed from another.
        (LoopStatus::Ended(Ending::Cleared), _) => format!(
            "/persist resume {} in a session takes it up, and so does {}.",
            current.id,
            Surface::Run.resume(current, "")
        ),
        (LoopStatus::Ended(Ending::TestsChanged), _) => format!(
            "If the tests had to change, {} accepts the work, as --allow-test-changes would have. \
             If not, {} sends it back.",
            surface.command(current, "done", ""),
            where_it_goes_on(current, surface).resume(current, "")
        ),
        (LoopStatus::Ended(ending), _) if ending.is_ceiling() => {
            how_to_allow_more(current, current.is_at_ceiling(), surface, now)
        }
        (LoopStatus::Ended(_), _) => return None,
    })
}

pub fn at_dialog(current: &Loop) -> String {
    format!("It waits for you at a dialog; {}", how_to_get_there(current))
}

/// `jump` works only in tmux.
fn how_to_get_there(current: &Loop) -> String {
    let session = current.session_id().short();
    match current.process().filter(|process| process.is_alive()) {
        Some(process) if process.variables()("TMUX_PANE").is_some() => {
            format!("`claude-hooks jump {session}` goes there.")
        }
        Some(process) if let Some(terminal) = process.terminal() => {
            format!("it is on the terminal {terminal}.")
        }
        _ => format!("`claude-hooks status` lists it as {session}."),
    }
}

fn is_left(current: &Loop) -> bool {
    current.process().is_some_and(Process::has_ended)
}

/// With no session open, only `run` can take it up.
fn where_it_goes_on(current: &Loop, surface: Surface) -> Surface {
    let has_no_session = current.driver().is_run() || is_left(current);
    if has_no_session && surface == Surface::Terminal { Surface::Run } else { surface }
}

/// The `job reply` with which a job's loop goes on, if any would do.
pub fn reply_to(current: &Loop, now: Timestamp) -> Option<String> {
    let answer = if current.status() == LoopStatus::Paused(Pause::Blocked) { ANSWER } else { "" };
    let needs_rounds = current.status().is_ended() && current.is_at_ceiling();
    Some(job_reply(current, &format!("{answer}{}", flags_for_more(current, needs_rounds, now)?)))
}

pub(super) fn how_to_allow_more(
    current: &Loop,
    needs_rounds: bool,
    surface: Surface,
    now: Timestamp,
) -> String {
    let Some(flags) = flags_for_more(current, needs_rounds, now) else {
        return "No loop may run longer unless you raise loop.hard_max.".into();
    };
    let what = if needs_rounds || current.is_spent() || flags.is_empty() { "" } else { " time" };
    format!("{} allows more{what}.", where_it_goes_on(current, surface).resume(current, &flags))
}

/// One for every ceiling that is in the way, since a resume has to lift them all.
fn flags_for_more(current: &Loop, needs_rounds: bool, now: Timestamp) -> Option<String> {
    let allowed = current.limits().configured.hard_max.saturating_sub(current.continuations());
    let rounds = match allowed.min(20) {
        _ if !needs_rounds => String::new(),
        0 => return None,
        more => format!(" --max {more}"),
    };
    let budget = current.limits().budget.filter(|_| current.is_spent());
    let budget =
        budget.map(|budget| format!(" --budget {}", tokens::show(budget.div_ceil(2).max(1000))));
    let time = if current.is_overdue(now) { " --deadline 1h" } else { "" };
    Some(rounds + &budget.unwrap_or_default() + time)
}
