//! Turning a hook's event into a loop's input, and the loop's effects into the reply.

mod answer;
mod commands;
mod cut_short;
mod failure;
mod fresh;
mod hold;
mod prompt;
mod queue;
mod session;
mod stop;
mod tool;

use std::time::Duration;

use anyhow::{Context, Result};

use super::control::Control;
use super::meter::{self, Whose};
use super::record::Seat;
use super::rules::{Action, Effect, Refusal, Sender};
use super::store::LockedLoop;
use super::store::link::{self, Linked};
use super::wording::{night, user};
use super::{Loop, LoopState, Pause, decliner, find, syntax};
use crate::claude::event::{Author, Event, Kind, Start};
use crate::claude::transcript;
use crate::session::turn::Position;
use crate::session::{Call, Hush, Store};
use crate::sys::clock;
use crate::sys::process::Process;
use crate::sys::record::Unreadable;

pub fn on_event(call: &mut Call<'_>) -> Result<()> {
    let event = call.event;
    decliner::retire(call);
    // The hand-off's turn is not a round.
    let is_hand_off = call.session.live.handoff.is_writing() && !call.position.begins_turn();
    if is_hand_off && event.is_main_agent() && !matches!(event.kind, Kind::Prompt { .. }) {
        return Ok(());
    }
    if call.position == Position::Interrupts && !was_resumed_since_unsaved_stop(call) {
        let cause = why_turn_had_no_stop(call);
        pause(call, Pause::Interrupted, cause)?;
    }
    if event.is_main_agent() {
        queue::deliver(call)?;
    }
    tool::count_overshoot(call)?;
    match &event.kind {
        Kind::PreTool(tool) => tool::before(call, tool),
        Kind::PostTool(tool) => tool::after(call, tool),
        Kind::SubagentStop { .. } => tool::on_subagent_stop(call),
        _ if !event.is_main_agent() => Ok(()),
        Kind::Prompt { text, author } => prompt::on_prompt(call, text, *author),
        Kind::Stop(stop) => stop::on_stop(call, stop).inspect_err(|error| give_up(call, error)),
        Kind::Interrupt => {
            pause(call, Pause::Interrupted, None)?;
            cut_short::take_checkpoint(call)
        }
        Kind::StopFailure { context_full: true, .. } => pause(call, Pause::ContextFull, None),
        Kind::StopFailure { error, .. } => failure::on_api_error(call, error),
        Kind::SessionStart { source, .. } if *source != Start::Compact => session::on_start(call),
        Kind::SessionEnd(end) => session::on_end(call, *end),
        _ => Ok(()),
    }
}

/// The session's loop, if it has just paused or ended and the user is to be called. Answers once.
pub fn take_notice(call: &mut Call<'_>) -> Result<Option<Loop>> {
    if let Some(cause) = call.why_round_failed.take() {
        // The agent has stopped, so the user is called even if the pause could not be stored.
        let Some(mut locked) = own_loop(call)? else { return Ok(None) };
        let pause = Action::Pause(Pause::Interrupted, Some(cause));
        control(call, Sender::Machine, false).apply(&mut locked, pause);
        return Ok(Some(locked.into_inner()));
    }
    let held = find::in_session(&call.session.store, call.session.id()).ok().flatten();
    if held.is_none_or(|held| !held.owes_notice) {
        return Ok(None);
    }
    let Some(mut locked) = own_loop(call)? else { return Ok(None) };
    let response = control(call, Sender::Machine, false).send(&mut locked, Action::TakeNotice)?;
    Ok(response.effects.contains(&Effect::Notify).then(|| locked.into_inner()))
}

/// After a Stop that could not be answered.
fn give_up(call: &mut Call<'_>, error: &anyhow::Error) {
    let held = find::in_session(&call.session.store, call.session.id()).ok().flatten();
    if held.is_some_and(|held| held.runs_at(&seat(call))) {
        let cause = format!("{error:#}");
        // Most likely it fails for the same cause, which the user is told anyway.
        drop(pause(call, Pause::Interrupted, Some(cause.clone())));
        call.why_round_failed = Some(cause);
    }
}

/// Whether the user is counting on a loop at this event. It needs no lock and writes nothing.
pub fn is_expected_at(event: &Event) -> bool {
    let running = || find::in_session(&Store::locate().ok()?, &event.session_id).ok()?;
    match &event.kind {
        Kind::Stop(_) => running().is_some_and(|current| current.state == LoopState::Active),
        _ => event.typed_prompt().and_then(syntax::parse).is_some(),
    }
}

/// With loops off, a request for one goes on as an ordinary prompt, and a running one lets
/// the agent stop. Neither happens silently.
pub fn when_switched_off(call: &mut Call<'_>) {
    if let Kind::Prompt { author: Author::LoopWake, .. } = call.event.kind {
        call.reply.refuse(night::NEEDLESS_WAKE);
    }
    if is_expected_at(call.event) {
        let why = format!("loops are switched off by {}", call.config.origin("loop.enable"));
        let is_request = matches!(call.event.kind, Kind::Prompt { .. });
        call.warn_once_per(&format!("{why} {:?}", is_request.then_some(call.now)), &why);
    }
}

fn was_resumed_since_unsaved_stop(call: &Call<'_>) -> bool {
    call.unsaved_stop.as_ref().is_some_and(|stop| {
        let held = find::in_session(&call.session.store, call.session.id()).ok().flatten();
        held.is_some_and(|held| held.updated_at > stop.at)
    })
}

/// `None` if it was the user's Esc.
fn why_turn_had_no_stop(call: &Call<'_>) -> Option<String> {
    let had_stop = || call.event.transcript.as_deref().is_some_and(transcript::ends_with_stop);
    match &call.unsaved_stop {
        Some(stop) => Some(user::unsaved_round(call.session.store.root(), &stop.cause)),
        None => had_stop().then(|| user::MISSED_STOP.into()),
    }
}

fn seat(call: &Call<'_>) -> Seat {
    (&call.session.live).into()
}

/// `is_seen` is whether the user will see the reply.
fn control<'a>(call: &'a Call<'_>, sender: Sender, is_seen: bool) -> Control<'a> {
    let (store, config, seat) = (&call.session.store, call.config, Some(seat(call)));
    Control { store, config, sender, seat, is_seen, now: call.now }
}

/// The loop that this session holds, has held, or could take up.
fn linked_loop(call: &mut Call<'_>) -> Result<Option<LockedLoop>> {
    let store = call.session.store.clone();
    let linked = link::read(&link::path(&store, call.session.id()));
    let Some(linked) = call.session.or_set_aside(linked)? else { return Ok(None) };
    let was_of_format_1 = matches!(linked, Linked::InPlace(_));
    let id = link::resolve(&store, linked)?;
    let mut locked =
        match LockedLoop::open(&store, &id).map_err(anyhow::Error::downcast::<Unreadable>) {
            Ok(Some(locked)) => locked,
            Ok(None) => {
                call.session.live.pending_lines.push(user::records_gone(store.root()));
                return unlink(call);
            }
            Err(unreadable) => {
                call.session.or_set_aside::<()>(Err(unreadable?))?;
                return unlink(call);
            }
        };
    if locked.get().process != call.session.live.process {
        locked.catch_up(&call.config.settings);
    }
    // The old hook can no longer store its check's result, or answer.
    if was_of_format_1 && locked.get().worker.as_ref().is_some_and(Process::is_alive) {
        let pause = Action::Pause(Pause::Interrupted, Some(user::UPGRADED_MID_CHECK.into()));
        control(call, Sender::Machine, false).send(&mut locked, pause)?;
    }
    Ok(Some(locked))
}

fn unlink(call: &mut Call<'_>) -> Result<Option<LockedLoop>> {
    link::write(&call.session.store, call.session.id(), None).map(|()| None)
}

/// The loop that this session holds, in whatever state and process.
fn own_loop(call: &mut Call<'_>) -> Result<Option<LockedLoop>> {
    Ok(linked_loop(call)?.filter(|locked| locked.get().session_id == *call.session.id()))
}

/// Sends an input whose answer the user will see, and puts that answer in the reply.
fn send(
    call: &mut Call<'_>,
    locked: &mut LockedLoop,
    sender: Sender,
    action: Action,
) -> Result<Vec<Effect>> {
    let response = control(call, sender, true).send(locked, action).context(user::CANNOT_GO_ON)?;
    hush_if_spent(call, locked.get());
    if response.refusal == Some(Refusal::Unwanted) {
        call.reply.refuse(match locked.get() {
            spent if spent.is_spent() => night::HUSHED,
            stalled if stalled.state == LoopState::Paused(Pause::Stalled) => night::STILL_STALLED,
            _ => night::NEEDLESS_WAKE,
        });
    }
    answer::perform(call, locked.get(), &response.effects);
    Ok(response.effects)
}

fn hush_if_spent(call: &mut Call<'_>, current: &Loop) {
    if current.wants_silence() {
        call.session.live.hush = Some(Hush::Everything);
    }
}

/// Brings the loop's tokens up to date, to be stored with its next change. A transcript that
/// cannot be read must not stop the loop.
fn count(call: &mut Call<'_>, locked: &mut LockedLoop, whose: Whose<'_>) {
    let Some(transcript) = call.event.transcript.as_deref() else { return };
    match meter::read(&call.session.store, locked.get(), transcript, whose) {
        Ok(tokens) => {
            drop(control(call, Sender::Machine, false).apply(locked, Action::Count(tokens)))
        }
        Err(error) => call.warn_once(&format!("{error:#}")),
    }
}

/// The user hears of it at the next event that shows messages.
fn pause(call: &mut Call<'_>, reason: Pause, detail: Option<String>) -> Result<()> {
    let Some(mut locked) = own_loop(call)? else { return Ok(()) };
    if locked.get().runs_at(&seat(call)) {
        count(call, &mut locked, Whose::All);
    }
    control(call, Sender::Machine, false).send(&mut locked, Action::Pause(reason, detail))?;
    hush_if_spent(call, locked.get());
    Ok(())
}

/// After a long wait in this hook, which is no silence of the session's.
fn note_time_passed(call: &mut Call<'_>) {
    call.now = clock::now();
    call.session.live.active_at = call.now;
}

/// How long neither the session nor the loop had shown any activity before this event.
fn silence(call: &Call<'_>, current: &Loop) -> Duration {
    clock::between(call.last_active_at.max(current.updated_at), call.now)
}
