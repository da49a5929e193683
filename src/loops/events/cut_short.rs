//! Recording the work of a round that the loop did not see to its end, so that it can be undone.

use std::time::Duration;

use anyhow::Result;

use super::access::{machine, own_loop};
use super::commands;
use crate::claude::hooks::event::{Author, Kind};
use crate::claude::host::env::RUN_MARKER;
use crate::loops::Loop;
use crate::loops::rules::Action;
use crate::session::Call;
use crate::sys;

/// What the hook for an Esc is registered with. The user may be waiting.
const TIME_LIMIT: Duration = Duration::from_secs(10);

/// For a turn that has ended on an API error, at our word, with a Stop that was lost, or by a move.
pub fn take_checkpoint_if_no_stop_follows(call: &mut Call<'_>) -> Result<()> {
    // `run` takes its own, once Claude Code has gone.
    if !call.event.is_main_agent() || sys::flag(RUN_MARKER) {
        return Ok(());
    }
    match call.event.kind {
        Kind::StopFailure { .. } => take_checkpoint(call),
        // Before a person's prompt, they may have changed files themselves.
        Kind::Prompt { author, .. } if author != Author::Person => {
            take_checkpoint_if(call, Loop::owes_notice)
        }
        Kind::SessionStart { .. } if call.origin.is_some() => {
            take_checkpoint_if(call, Loop::owes_notice)
        }
        _ if call.reply.ends_turn() && call.session.live.turn.open => take_checkpoint(call),
        _ => Ok(()),
    }
}

/// Call it when the agent has stopped, and after the pause or the end has been stored, since
/// this may be slow or fail.
pub fn take_checkpoint(call: &mut Call<'_>) -> Result<()> {
    // The work of any later turn is not the loop's.
    let began_at = call.rounds_began_at.current;
    take_checkpoint_if(call, |halted| halted.updated_at() > began_at)
}

fn take_checkpoint_if(call: &mut Call<'_>, is_due: impl FnOnce(&Loop) -> bool) -> Result<()> {
    let Some(halted) = own_loop(call)?.map(|locked| locked.into_inner()) else { return Ok(()) };
    if halted.is_active() || !is_due(&halted) || halted.evidence().start.checkpoint.is_none() {
        return Ok(());
    }
    let surveyor = commands::surveyor(call, &halted, call.time_left(TIME_LIMIT).min(TIME_LIMIT));
    let (start, latest) = (&halted.evidence().start, &halted.evidence().latest);
    let taken = call.session.run_unlocked(|| surveyor.checkpoint(start, latest))?;
    // One that failed would hide the last that did not.
    let taken = taken.filter(|taken| taken.tree.get().is_ok());
    match taken.zip(own_loop(call)?.filter(|locked| locked.get().id == halted.id)) {
        Some((taken, mut locked)) => {
            machine(call).send(&mut locked, Action::NoteCheckpoint(taken)).map(drop)
        }
        None => Ok(()),
    }
}
