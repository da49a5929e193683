//! Where a loop goes when its session ends, and another begins.

use anyhow::Result;

use super::{control, own_loop, pause, seat, send};
use crate::claude::event::End;
use crate::claude::lineage::{Origin, Passage};
use crate::claude::transcript;
use crate::loops::rules::{Action, Sender};
use crate::loops::store::link;
use crate::loops::wording::user::{self, Surface};
use crate::loops::{Ending, LoopState, Pause, control};
use crate::session::Call;

pub fn on_start(call: &mut Call<'_>) -> Result<()> {
    let Some(mut locked) = own_loop(call)? else {
        return call.origin.clone().map_or(Ok(()), |origin| arrive_from(call, &origin));
    };
    let current = locked.get();
    if current.runs_elsewhere(&seat(call)) {
        call.reply.tell(user::held_elsewhere(current));
    } else if let LoopState::Paused(_) = current.state {
        // Said at every start, whether or not it has been announced.
        if send(call, &mut locked, Sender::Machine, Action::Announce)?.is_empty() {
            call.reply.tell(user::state(locked.get(), Surface::Session, call.now));
        }
    }
    Ok(())
}

fn arrive_from(call: &mut Call<'_>, origin: &Origin) -> Result<()> {
    let store = &call.session.store;
    let Some(id) = control::migrate(store, &origin.session_id)? else { return Ok(()) };
    let locked = control(call, Sender::Person, true).lock(&id)?;
    let Some(mut locked) = locked.filter(|locked| !locked.get().state.is_final()) else {
        return Ok(());
    };
    // Even a loop that stays where it is can then be taken up here.
    link::write(store, call.session.id(), Some(&id))?;
    let current = locked.get();
    if current.session_id != origin.session_id {
        return Ok(());
    }
    let (since, keeps_context) = match (origin.passage, current.state) {
        (Passage::Cleared, LoopState::Ended(Ending::Cleared)) => {
            call.reply.tell(user::state(current, Surface::Session, call.now));
            return Ok(());
        }
        (Passage::Cleared, _) | (_, LoopState::Ended(_)) => return Ok(()),
        (Passage::Forked, _) => {
            call.reply.tell(user::stays_behind(current));
            return Ok(());
        }
        (Passage::PlanAccepted, _) => (call.now, false),
        (Passage::Backgrounded(at), _) => (at, true),
    };
    send(call, &mut locked, Sender::Person, Action::Follow { since, keeps_context }).map(drop)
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
                Some(error) => pause(call, Pause::ApiError, Some(error.code)),
                None => pause(call, Pause::SessionEnded, None),
            }
        }
    }
}
