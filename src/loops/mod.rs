//! Loops: sending the agent back, round after round, until its task is done.
//!
//! The rules are in [`decide`]. `prompt` and `stop` apply them to the two events that
//! matter most, and this file handles the rest.

pub mod control;
pub mod decide;
mod files;
pub mod headless;
mod job;
mod pre_continue;
mod prompt;
mod proof;
mod queue;
pub mod record;
pub mod spec;
mod state;
mod stop;
pub mod syntax;
pub mod template;
pub mod view;
pub mod wording;

use std::time::Duration;

use anyhow::{Context, Result};

pub use files::LoopFiles;
pub use prompt::when_switched_off;
pub use record::Loop;
pub use spec::Spec;
pub use state::{Ending, Pause, State};

use self::wording::model::Brief;
use crate::claude::event::{End, Event, Kind, Start};
use crate::claude::transcript;
use crate::session::turn::Position;
use crate::session::{Call, Store};
use crate::sys::clock;

pub fn on_event(call: &mut Call<'_>) -> Result<()> {
    let event = call.event;
    // The hand-off's turn is not a round.
    let is_hand_off = call.session.live.handoff.is_writing() && !call.position.begins_turn();
    if !event.is_main_agent() || (is_hand_off && !matches!(event.kind, Kind::Prompt { .. })) {
        return Ok(());
    }
    if call.position == Position::Interrupts {
        pause(call, Pause::Interrupted, None)?;
    }
    queue::deliver(call)?;
    match &event.kind {
        Kind::Prompt { text, from } => prompt::on_prompt(call, text, *from),
        Kind::Stop(stop) => stop::on_stop(call, stop),
        Kind::Interrupt => pause(call, Pause::Interrupted, None),
        Kind::StopFailure { context_full: true, .. } => pause(call, Pause::ContextFull, None),
        Kind::StopFailure { error, .. } => pause(call, Pause::ApiError, Some(error)),
        Kind::SessionStart { source, .. } if *source != Start::Compact => on_session_start(call),
        Kind::SessionEnd(end) => on_session_end(call, *end),
        _ => Ok(()),
    }
}

/// Whether the user is counting on a loop at this event. It needs no lock and writes nothing.
pub fn is_expected_at(event: &Event) -> bool {
    match &event.kind {
        Kind::Prompt { text, .. } => syntax::parse(text).is_some(),
        Kind::Stop(_) => Store::locate()
            .and_then(|store| LoopFiles::of(&store, &event.session_id).load())
            .is_ok_and(|current| current.is_some_and(|it| it.status == State::Active)),
        _ => false,
    }
}

fn files(call: &Call<'_>) -> LoopFiles {
    LoopFiles::of(&call.session.store, call.session.id())
}

/// The session's latest loop, in whatever state and process.
fn current(call: &mut Call<'_>) -> Result<Option<Loop>> {
    let mut current: Option<Loop> = call.session.load(&files(call).current())?;
    if let Some(it) = current.as_mut().filter(|it| it.process != call.session.live.process) {
        it.pause_if_orphaned(call.now);
    }
    Ok(current)
}

/// How long neither the session nor the loop had shown any activity before this event.
fn silence(call: &Call<'_>, it: &Loop) -> Duration {
    clock::between(call.last_active_at.max(it.updated_at), call.now)
}

fn save(call: &Call<'_>, it: &Loop) -> Result<()> {
    files(call).save(it).context("the loop cannot go on")
}

fn pause(call: &mut Call<'_>, reason: Pause, detail: Option<&str>) -> Result<()> {
    match current(call)?.filter(|it| it.holds(&call.session.live)) {
        Some(mut it) => {
            it.attach(&call.session.live);
            it.pause(reason, detail, call.now);
            save(call, &it)
        }
        None => Ok(()),
    }
}

/// Tells the user of a pause or an end that came when no message could be shown.
fn announce(call: &mut Call<'_>, it: &mut Loop) -> Result<()> {
    if it.announced {
        return Ok(());
    }
    it.announced = true;
    call.reply.tell(wording::user::state(it, call.now));
    files(call).save_quietly(it)
}

/// Words a message to the agent about `it`.
fn brief(call: &mut Call<'_>, it: &Loop, message: impl FnOnce(&Brief<'_>) -> String) -> String {
    let settings = &call.config.settings;
    let root = &it.workspace_root;
    let skill_file = (!settings.skill_path.is_empty()).then(|| {
        let file = root.join(&settings.skill_path).canonicalize().ok()?;
        (file.is_file() && file.starts_with(root.canonicalize().ok()?)).then_some(file)
    });
    if skill_file == Some(None) {
        let origin = call.config.origin("optional_skill_path");
        call.warn_once(&format!(
            "{origin}: optional_skill_path is not a file in the workspace, and is ignored"
        ));
    }
    warn_if_untrusted(call);
    message(&Brief {
        it,
        settings,
        overflow: &files(call).brief(),
        skill_file: skill_file.flatten().as_deref(),
        now: call.now,
    })
}

fn warn_if_untrusted(call: &mut Call<'_>) {
    if let Some(file) = &call.config.untrusted {
        // Each edit revokes the trust anew, and deserves its own line.
        let edited = file.metadata().and_then(|metadata| metadata.modified());
        call.warn_once_per(&format!("{file:?} {edited:?}"), &wording::user::untrusted(file));
    }
}

fn on_session_start(call: &mut Call<'_>) -> Result<()> {
    if let Some(cleared) = &call.cleared {
        let before = LoopFiles::of(&call.session.store, cleared).load()?;
        if let Some(it) = before.filter(|it| it.status == State::Ended(Ending::Cleared)) {
            call.reply.tell(wording::user::state(&it, call.now));
        }
    }
    let Some(mut it) = current(call)? else { return Ok(()) };
    match it.status {
        State::Active if !it.belongs_to(&call.session.live) => {
            call.reply.tell(wording::user::held_elsewhere(&it));
            Ok(())
        }
        State::Paused(_) => {
            it.announced = false;
            announce(call, &mut it)
        }
        _ => Ok(()),
    }
}

fn on_session_end(call: &mut Call<'_>, end: End) -> Result<()> {
    if end == End::Clear {
        let is_elsewhere = |it: &Loop, call: &Call<'_>| {
            it.status == State::Active && !it.belongs_to(&call.session.live)
        };
        let Some(mut it) =
            current(call)?.filter(|it| !it.status.is_ended() && !is_elsewhere(it, call))
        else {
            return Ok(());
        };
        it.end(Ending::Cleared, None, call.now);
        return save(call, &it);
    }
    // `claude -p` does not wait for its StopFailure hook, which may have been killed.
    let unstopped = call.event.transcript.as_deref().filter(|_| call.session.live.turn.open);
    let reason = match unstopped.and_then(transcript::final_error) {
        Some(error) if error.context_full => Pause::ContextFull,
        Some(_) => Pause::ApiError,
        None => Pause::SessionEnded,
    };
    pause(call, reason, None)
}
