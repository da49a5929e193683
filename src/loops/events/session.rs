//! Where a loop goes when its session ends, and another begins.

use anyhow::Result;

use super::access::{block_prompts_at_limit, control, machine, own_loop, pause};
use super::answer;
use crate::claude::hooks::event::End;
use crate::claude::host::lineage::Origin;
use crate::claude::transcript;
use crate::loops::rules::Action;
use crate::loops::store::{link, unrecorded};
use crate::loops::{Cause, Pause, Sender, find};
use crate::session::Call;

pub fn on_start(call: &mut Call<'_>) -> Result<()> {
    let Some(mut locked) = own_loop(call)? else {
        return call.origin.clone().map_or(Ok(()), |origin| arrive_from(call, &origin));
    };
    let response = machine(call).send(&mut locked, Action::OpenSession)?;
    answer::perform(call, locked.get(), &response.effects);
    Ok(())
}

fn arrive_from(call: &mut Call<'_>, origin: &Origin) -> Result<()> {
    let person = control(call, Sender::Person, false);
    let Some(id) = find::linked_id(person.store, &origin.session_id)? else { return Ok(()) };
    let Some(mut locked) = person.lock(&id)?.filter(|locked| !locked.get().status().is_final())
    else {
        return Ok(());
    };
    // Even a loop that stays where it is can then be taken up here.
    link::write(person.store, call.session.id(), Some(&id))?;
    if *locked.get().session_id() == origin.session_id {
        let response = person.send(&mut locked, Action::Follow(origin.passage))?;
        answer::perform(call, locked.get(), &response.effects);
        block_prompts_at_limit(call, locked.get());
    }
    Ok(())
}

pub fn on_end(call: &mut Call<'_>, end: End) -> Result<()> {
    match end {
        // The loop follows when the next session starts.
        End::Clear if call.session.live.turn.shows_plan => Ok(()),
        End::Clear => match own_loop(call)? {
            Some(mut locked) => {
                control(call, Sender::Person, false).send(&mut locked, Action::Clear).map(drop)
            }
            None => Ok(()),
        },
        End::Resume | End::Exit => {
            // `claude -p` does not wait for its StopFailure hook, which may have been killed.
            let unstopped =
                call.event.transcript.as_deref().filter(|_| call.session.live.turn.open);
            match unstopped.and_then(transcript::final_error) {
                Some(error) if error.context_full => pause(call, Pause::ContextFull, None),
                Some(error) => pause(call, Pause::ApiError, Cause::api_error(&error.code)),
                None => match failed_stop(call)? {
                    Some(cause) => pause(call, Pause::Fault, Some(cause)),
                    None => pause(call, Pause::SessionEnded, None),
                },
            }
        }
    }
}

/// `claude -p` exits after a Stop that was not answered.
fn failed_stop(call: &mut Call<'_>) -> Result<Option<Cause>> {
    let own = own_loop(call)?;
    Ok(own.and_then(|locked| unrecorded::failed_stop(&call.session.store, locked.get())))
}
