//! Why a loop does not do what was asked of it.

use std::path::Path;

use super::advice::how_to_allow_more;
use super::{Surface, state, title};
use crate::loops::request::invalid::Invalid;
use crate::loops::rules::Refusal;
use crate::loops::{Ending, Loop};
use crate::sys::clock::Timestamp;
use crate::text::{self, tokens};

pub fn refusal(current: &Loop, refusal: Refusal, surface: Surface, now: Timestamp) -> String {
    let (title, state) = (title(current), state(current, surface, now));
    match refusal {
        Refusal::NeedsPerson => format!(
            "only the user can do that, with /persist in the session or from another terminal. {state}"
        ),
        Refusal::HasProof => {
            format!("only the user can cancel or replace a loop that has a proof. {state}")
        }
        Refusal::WaitsForPerson => format!("only the user can start the next loop. {state}"),
        Refusal::NothingLeft => {
            format!("only the user can start the next loop, as this one has nothing left. {state}")
        }
        Refusal::HasEnded | Refusal::Unwanted => state,
        Refusal::NeedsMore(Ending::Budget) => {
            let advice = how_to_allow_more(current, current.is_at_ceiling(), surface, now);
            format!("{title} has spent its budget. {advice}")
        }
        Refusal::OverLockedBudget => format!(
            "{title} has used {} tokens, and that many more would pass the loop.budget that the \
             system's config locks. `claude-hooks config show` gives it.",
            tokens::show(current.tokens())
        ),
        Refusal::AwayIsLocked => format!("{title} is not resumed: {}.", Invalid::AwayIsLocked),
        Refusal::NeedsMore(Ending::Deadline) => {
            let advice = how_to_allow_more(current, current.is_at_ceiling(), surface, now);
            format!("{title} is past its deadline. {advice}")
        }
        Refusal::NeedsMore(_) => {
            format!("{title} is at its limit. {}", how_to_allow_more(current, true, surface, now))
        }
        Refusal::AtClaudesLimit => {
            let advice = how_to_allow_more(current, current.is_at_ceiling(), surface, now);
            format!("{title} has nothing left of Claude Code's own limit. {advice}")
        }
        Refusal::OverHardMax => format!(
            "{title} has had {} of the {} rounds that loop.hard_max allows. {}",
            current.round(),
            current.limits().configured.hard_max.saturating_add(1),
            how_to_allow_more(current, true, surface, now)
        ),
        Refusal::IsJob => {
            format!("{title} is a job's. Only {} takes it up.", surface.resume(current, ""))
        }
        Refusal::OtherProject => format!(
            "{title} works in {}. Take it up in a session there.",
            current.workspace_root().display()
        ),
        Refusal::SessionIsTaken => {
            format!("{title} is {} in that session. Cancel it first.", current.status())
        }
    }
}

pub fn held_elsewhere(current: &Loop) -> String {
    let resume = Surface::Session.resume(current, "");
    format!(
        "{} runs in another Claude Code with this session. {resume} moves it here.",
        title(current)
    )
}

pub fn stays_behind(current: &Loop) -> String {
    let resume = Surface::Session.resume(current, "");
    format!("{} stays with the original session. {resume} moves it here.", title(current))
}

pub fn not_here(other: &Loop) -> String {
    format!(
        "No loop is running in this session. {} is {} in session {}, and {} takes it up here.",
        title(other),
        other.status(),
        other.session_id().short(),
        Surface::Session.resume(other, "")
    )
}

pub fn no_such_loop(name: &str) -> String {
    format!(
        "No loop is called \"{}\". /persist resume alone resumes this session's. If that was a task, put -- before it.",
        text::one_line(name, 60)
    )
}

pub fn records_gone(state_dir: &Path) -> String {
    format!(
        "this session's loop has stopped, because its records in {} have been removed. Start it again with /persist",
        state_dir.display()
    )
}
