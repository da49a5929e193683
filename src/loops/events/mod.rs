//! Turning a hook's event into a loop's input, and the loop's effects into the reply.

mod access;
mod answer;
mod commands;
mod cut_short;
pub mod decliner;
mod failsafe;
mod failure;
mod fresh;
mod hold;
mod limits;
mod pre_continue;
mod prompt;
mod queue;
mod session;
mod start;
mod stop;
mod tool;
mod usage;

use anyhow::Result;

pub use self::failsafe::note_failure;
pub use self::failure::{on_unsaved_stop, take_notice};
use super::request::syntax;
use super::wording::user;
use super::{Pause, find};
use crate::claude::hooks::event::{Author, Event, Kind, Start};
use crate::session::Call;
use crate::session::turn::Position;
use crate::storage::Store;

pub fn on_event(call: &mut Call<'_>) -> Result<()> {
    let event = call.event;
    if let Err(error) = dispatch(call) {
        failure::on_fault(call, &error);
        return Err(error);
    }
    match event.kind {
        Kind::SessionEnd(_) => failsafe::set_armed(event, false),
        Kind::Prompt { .. } if event.typed_prompt().is_some() => {
            failsafe::note_success(event);
            limits::arm_failsafe(call, failure::held_loop(call).as_ref());
        }
        _ => {}
    }
    cut_short::take_checkpoint_if_no_stop_follows(call)
}

fn dispatch(call: &mut Call<'_>) -> Result<()> {
    let event = call.event;
    decliner::retire(call);
    // The hand-off's turn is not a round.
    let is_hand_off = call.session.live.handoff.is_writing() && !call.position.begins_turn();
    if is_hand_off && event.is_main_agent() && !matches!(event.kind, Kind::Prompt { .. }) {
        return Ok(());
    }
    if call.position == Position::Interrupts {
        failure::on_missed_stop(call)?;
    }
    if event.is_main_agent() {
        queue::deliver(call)?;
    }
    limits::count_overshoot(call)?;
    match &event.kind {
        Kind::PreTool(tool) => tool::before(call, tool),
        Kind::PostTool(tool) => tool::after(call, tool),
        Kind::ToolBatch => tool::after_batch(call),
        Kind::SubagentStop { .. } => tool::on_subagent_stop(call),
        _ if !event.is_main_agent() => Ok(()),
        Kind::Prompt { text, author } => prompt::on_prompt(call, text, *author),
        Kind::Stop(stop) => stop::on_stop(call, stop),
        Kind::Interrupt => {
            access::pause(call, Pause::Interrupted, None)?;
            cut_short::take_checkpoint(call)
        }
        Kind::StopFailure { context_full: true, .. } => {
            access::pause(call, Pause::ContextFull, None)
        }
        Kind::StopFailure { error, .. } => failure::on_api_error(call, error),
        Kind::SessionStart { source, .. } if *source != Start::Compact => session::on_start(call),
        Kind::SessionEnd(end) => session::on_end(call, *end),
        _ => Ok(()),
    }
}

/// Whether the user is counting on a loop at this event. It needs no lock.
pub fn is_expected_at(event: &Event) -> bool {
    let held = || find::in_session(&Store::locate().ok()?, &event.session_id).ok()?;
    match &event.kind {
        Kind::Stop(_) => held().is_some_and(|held| held.is_active()),
        _ => event.typed_prompt().and_then(syntax::parse).is_some(),
    }
}

/// With loops off, a request for one goes on as an ordinary prompt, and a running one lets
/// the agent stop. Neither happens silently.
pub fn when_switched_off(call: &mut Call<'_>) {
    if let Kind::Prompt { author: Author::LoopWake, .. } = call.event.kind {
        call.reply.refuse(user::NEEDLESS_WAKE);
    }
    let why = format!("loops are switched off by {}", call.config.origin("loop.enable"));
    if is_expected_at(call.event) {
        let is_request = matches!(call.event.kind, Kind::Prompt { .. });
        call.warn_once_per(&format!("{why} {:?}", is_request.then_some(call.now)), &why);
    }
    // The agent itself may have switched them off, in the project's file.
    failure::on_fault(call, &anyhow::Error::msg(why));
}
