//! How a hook gets at its session's loop, and sends it an input.

use std::time::Duration;

use anyhow::{Context, Result};

use super::answer;
use crate::loops::control::Control;
use crate::loops::rules::{Action, Effect, Refusal};
use crate::loops::store::meter::Whose;
use crate::loops::store::{LockedLoop, link};
use crate::loops::wording::user;
use crate::loops::{Cause, Loop, LoopStatus, Pause, Seat, Sender, find};
use crate::session::{BlockedPrompts, Call};
use crate::sys::clock;
use crate::sys::record::Unreadable;

pub fn seat(call: &Call<'_>) -> Seat {
    Seat::of(&call.session.live)
}

pub fn runs_here(call: &Call<'_>, locked: &LockedLoop) -> bool {
    locked.get().runs_at(&seat(call))
}

/// `is_seen` is whether the user will see the reply.
pub fn control<'a>(call: &'a Call<'_>, sender: Sender, is_seen: bool) -> Control<'a> {
    let (store, config, seat) = (&call.session.store, call.config, Some(seat(call)));
    Control { store, config, sender, seat, is_seen, now: call.now }
}

/// For an input from the hook itself, whose answer the user does not see.
pub fn machine<'a>(call: &'a Call<'_>) -> Control<'a> {
    control(call, Sender::Machine, false)
}

/// The loop that this session holds, has held, or could take up.
pub fn linked_loop(call: &mut Call<'_>) -> Result<Option<LockedLoop>> {
    let store = call.session.store.clone();
    let linked = find::linked_id(&store, call.session.id());
    let Some(id) = call.session.or_set_aside(linked)? else { return Ok(None) };
    match LockedLoop::open(&store, &id).map_err(anyhow::Error::downcast::<Unreadable>) {
        Ok(Some(mut locked)) => {
            // An event from the loop's own process shows that it has not stopped.
            if locked.get().process() != call.session.live.process.as_ref() {
                locked.catch_up(&call.config.settings);
            }
            return Ok(Some(locked));
        }
        Ok(None) => call.session.live.pending_lines.push(user::records_gone(store.root())),
        Err(unreadable) => _ = call.session.or_set_aside::<()>(Err(unreadable?))?,
    }
    link::write(&store, call.session.id(), None).map(|()| None)
}

/// The loop that this session holds, in whatever state and process.
pub fn own_loop(call: &mut Call<'_>) -> Result<Option<LockedLoop>> {
    Ok(linked_loop(call)?.filter(|locked| locked.get().session_id() == call.session.id()))
}

/// Sends an input whose answer the user will see, and puts that answer in the reply.
pub fn send(
    call: &mut Call<'_>,
    locked: &mut LockedLoop,
    sender: Sender,
    action: Action,
) -> Result<Vec<Effect>> {
    let response = control(call, sender, true).send(locked, action).context(user::CANNOT_GO_ON)?;
    block_prompts_at_limit(call, locked.get());
    if response.refusal == Some(Refusal::Unwanted) {
        call.reply.refuse(match locked.get().status() {
            _ if locked.get().is_spent() => user::NO_WAKES_AT_LIMIT,
            LoopStatus::Paused(Pause::Stalled) => user::STILL_STALLED,
            _ => user::NEEDLESS_WAKE,
        });
    }
    answer::perform(call, locked.get(), &response.effects);
    Ok(response.effects)
}

pub fn pause(call: &mut Call<'_>, reason: Pause, cause: Option<Cause>) -> Result<()> {
    let Some(locked) = own_loop(call)? else { return Ok(()) };
    halt(call, locked, Action::Pause(reason, cause))
}

/// Sends an input that ends the turn. The user hears of it at the next event that shows messages.
pub fn halt(call: &mut Call<'_>, mut locked: LockedLoop, action: Action) -> Result<()> {
    if runs_here(call, &locked) {
        count(call, &mut locked, Whose::All);
    }
    machine(call).send(&mut locked, action)?;
    block_prompts_at_limit(call, locked.get());
    Ok(())
}

pub fn block_prompts_at_limit(call: &mut Call<'_>, current: &Loop) {
    let waits_for_person = current.limits_outlast_halt() && current.retry_at().is_none();
    if (current.is_spent() && current.needs_user())
        || (waits_for_person && current.reached_limit(call.now).is_some())
    {
        call.session.live.blocked_prompts = Some(BlockedPrompts::Everything);
    }
}

/// A transcript that cannot be read must not stop the loop.
pub fn count(call: &mut Call<'_>, locked: &mut LockedLoop, whose: Whose<'_>) {
    if let Some(transcript) = call.event.transcript.as_deref()
        && let Err(error) = machine(call).count(locked, transcript, whose)
    {
        call.warn_once(&format!("{error:#}"));
    }
}

/// Call it after a long wait in this hook, so that the wait does not count as silence.
pub fn note_time_passed(call: &mut Call<'_>) {
    call.now = clock::now();
    call.session.live.active_at = call.now;
}

/// How long neither the session nor the loop had shown any activity before this event.
pub fn silence(call: &Call<'_>, current: &Loop) -> Duration {
    clock::between(call.last_active_at.max(current.updated_at()), call.now)
}
