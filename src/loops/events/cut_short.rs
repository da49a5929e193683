//! Recording the work of a round that the loop did not see to its end, so that it can be undone.

use std::time::Duration;

use anyhow::Result;

use super::access::{machine, own_loop};
use super::commands;
use crate::loops::rules::Action;
use crate::session::Call;

/// What the hook for an Esc is registered with. The user may be waiting.
const TIME_LIMIT: Duration = Duration::from_secs(10);

/// Call it when the agent has stopped, and after the pause or the end has been stored, since
/// this may be slow or fail.
pub fn take_checkpoint(call: &mut Call<'_>) -> Result<()> {
    let Some(halted) = own_loop(call)?.map(|locked| locked.into_inner()) else { return Ok(()) };
    // The work of any later turn is not the loop's.
    let halted_in_this_round =
        !halted.is_active() && halted.updated_at() > call.rounds_began_at.current;
    if !halted_in_this_round || halted.evidence().start.checkpoint.is_none() {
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
