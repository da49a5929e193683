//! A turn that ends badly: on an API error, with no Stop, or with a Stop that cannot be answered.

use anyhow::Result;

use super::access::{count, halt, machine, own_loop, pause, runs_here, seat};
use super::failsafe;
use crate::claude::hooks::event::Kind;
use crate::claude::host::env;
use crate::claude::transcript;
use crate::loops::control::alarm;
use crate::loops::rules::Action;
use crate::loops::store::meter::Whose;
use crate::loops::store::unrecorded;
use crate::loops::{Cause, Loop, Pause, find};
use crate::session::{BlockedPrompts, Call};

pub fn on_api_error(call: &mut Call<'_>, code: &str) -> Result<()> {
    let was_running = own_loop(call)?.is_some_and(|locked| runs_here(call, &locked));
    // First, as `claude -p` does not wait for this hook.
    pause(call, Pause::ApiError, Cause::api_error(code))?;
    if !was_running || !alarm::can_wake(&call.session.live) {
        call.session.live.blocked_prompts.take_if(|it| *it == BlockedPrompts::LimitReset);
        return Ok(());
    }
    let (transcript, since) = (call.event.transcript.as_deref(), call.rounds_began_at.current);
    let error = call.session.run_unlocked(|| transcript::error_behind(code, transcript, since))?;
    let Some(mut locked) = own_loop(call)? else { return Ok(()) };
    count(call, &mut locked, Whose::All);

    let live = &mut call.session.live;
    let will_reset = error.is_transient() && error.resets_at.is_some();
    if will_reset {
        live.blocked_prompts = Some(BlockedPrompts::LimitReset);
    }
    let retry = Action::Retry {
        error: Some(error),
        by: live.process.clone(),
        claude_waits_for_reset: will_reset && env::waits_for_reset(&live.workspace_root),
    };
    machine(call).send(&mut locked, retry).map(drop)
}

/// A turn begins, and the last one had no Stop that we know of.
pub fn on_missed_stop(call: &mut Call<'_>) -> Result<()> {
    let Some(locked) = own_loop(call)? else { return Ok(()) };
    let had_stop = || call.event.transcript.as_deref().is_some_and(transcript::ends_with_stop);
    let cause = unrecorded::failed_stop(&call.session.store, locked.get())
        .or_else(|| had_stop().then_some(Cause::MissedStop));
    halt(call, locked, Action::MissStop { cause, last_event_at: call.last_active_at })
}

/// If the turn ends with this event, the loop must not be left active.
pub fn on_fault(call: &mut Call<'_>, error: &anyhow::Error) {
    let why = format!("{error:#}");
    let has_tripped = failsafe::note_failure(call.event, &why, &mut call.reply);
    let is_stop = matches!(call.event.kind, Kind::Stop(_)) && call.event.is_main_agent();
    let is_running = || held_loop(call).is_some_and(|held| held.runs_at(&seat(call)));
    if !(has_tripped || (is_stop && is_running())) {
        return;
    }
    if let Err(error) = pause(call, Pause::Fault, Cause::quote(&why)) {
        on_unsaved_stop(call, &error);
    }
    call.why_round_failed = Some(why);
}

/// The turn has ended, and no record says so. Nothing will wake a loop that is still active.
pub fn on_unsaved_stop(call: &Call<'_>, error: &anyhow::Error) {
    if let Some(running) = held_loop(call).filter(|held| held.runs_at(&seat(call))) {
        unrecorded::mark_unsaved_stop(&call.session.store, &running.id, error);
    }
}

/// The session's loop, if the user is owed a notice of its pause or end. Answers only once.
pub fn take_notice(call: &mut Call<'_>) -> Result<Option<Loop>> {
    let failure = call.why_round_failed.clone();
    if failure.is_none() && !held_loop(call).is_some_and(|held| held.owes_notice()) {
        return Ok(None);
    }
    let Some(mut locked) = own_loop(call)? else { return Ok(None) };
    let is_owed = machine(call).take_notice(&mut locked);
    if let Some(why) = &failure {
        // The pause may not have been stored, and the user has to hear of it all the same.
        machine(call).apply(&mut locked, Action::Pause(Pause::Fault, Cause::quote(why)));
    }
    Ok((is_owed || failure.is_some()).then(|| locked.into_inner()))
}

pub fn held_loop(call: &Call<'_>) -> Option<Loop> {
    find::in_session(&call.session.store, call.session.id()).ok()?
}
