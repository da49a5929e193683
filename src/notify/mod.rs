//! Calling the user: when a loop ends or needs them, and when a dialog has waited.

pub mod courier;
mod notice;
mod terminal;
pub mod witness;

use std::io::{IsTerminal, Write};

use anyhow::Result;

use self::courier::Errand;
pub use self::notice::{Notice, Occasion};
use crate::claude::hooks::event::{Event, Kind};
use crate::claude::host::env::{Host, RUN_MARKER};
use crate::config::Config;
use crate::loops::control::Control;
use crate::loops::{self, Loop, find};
use crate::session::Call;
use crate::status::SessionState;
use crate::storage::Store;
use crate::sys::{self, log};

pub fn on_event(call: &mut Call<'_>) -> Result<()> {
    // `run` knows whether it will retry, and so sends the notice itself.
    if sys::flag(RUN_MARKER) {
        return Ok(());
    }
    let settings = &call.config.settings;
    if let Some(notice) = owed_notice(call)? {
        call.session.live.pending_alert =
            settings.notify_terminal.then(|| terminal::sequence(&notice));
        if !settings.notify_command.is_empty() {
            alert(call);
            return courier::send_off(&Errand::Deliver(notice));
        }
    }
    alert(call);
    if !settings.notify_command.is_empty() && needs_witness(call) {
        call.session.live.has_witness = true;
        witness::start(&(call.session.id().clone(), call.event.transcript.clone()))?;
    }
    if !settings.notify_command.is_empty() && has_begun_to_wait(call) {
        courier::send_off(&Errand::Watch {
            session_id: call.session.id().clone(),
            since: call.now,
        })?;
    }
    Ok(())
}

fn owed_notice(call: &mut Call<'_>) -> Result<Option<Notice>> {
    let may_be_owed = call.config.settings.loop_enable && may_follow_halt(call);
    let halted = match may_be_owed || call.why_round_failed.is_some() {
        true => loops::take_notice(call),
        false => Ok(None),
    };
    Ok(match (halted, &call.why_round_failed) {
        (Ok(Some(halted)), _) => Some(Notice::of_loop(&halted)),
        (_, Some(why)) => Some(Notice::of_fault(call.event, why)),
        (nothing, None) => nothing.map(|_| None)?,
    })
}

fn needs_witness(call: &Call<'_>) -> bool {
    let held = || find::in_session(&call.session.store, call.session.id()).ok().flatten();
    !call.session.live.has_witness
        && call.event.kind.shows_messages()
        && held().is_some_and(|held| held.is_active())
}

fn may_follow_halt(call: &Call<'_>) -> bool {
    match call.event.kind {
        Kind::Stop(_) => !call.reply.continues(),
        Kind::StopFailure { .. } | Kind::SessionEnd(_) => call.event.is_main_agent(),
        Kind::Prompt { .. } => call.reply.is_refusal() && call.event.typed_prompt().is_none(),
        Kind::SessionStart { .. } => call.origin.is_some(),
        _ => call.reply.ends_turn() && call.event.is_main_agent(),
    }
}

/// For a hook that has stopped the agent, and can open no record.
pub fn of_fault(event: &Event, config: &Config, why: &str) {
    let is_wanted = !config.settings.notify_command.is_empty() && !sys::flag(RUN_MARKER);
    let errand = Errand::Deliver(Notice::of_fault(event, why));
    if is_wanted && let Err(error) = courier::send_off(&errand) {
        log::error(&format!("{error:#}"));
    }
}

/// Claude Code ignores the reply to an API error, so that one goes with its next notification.
fn alert(call: &mut Call<'_>) {
    if matches!(call.event.kind, Kind::StopFailure { .. }) {
        return;
    }
    let is_wanted = call.event.typed_prompt().is_none() && Host::current() == Host::Terminal;
    if let Some(sequence) = call.session.live.pending_alert.take().filter(|_| is_wanted) {
        call.reply.write_to_terminal(sequence);
    }
}

/// An API error counts, since Claude Code may follow it with a menu.
fn has_begun_to_wait(call: &Call<'_>) -> bool {
    let phase = call.session.live.status.as_ref().map(|activity| activity.phase());
    let ends_by_itself = || {
        let held = find::in_session(&call.session.store, call.session.id()).ok().flatten();
        matches!(call.event.kind, Kind::PermissionRequest(_))
            && !call.session.live.has_outdated_hooks
            && held.is_some_and(|held| held.limits().away && held.is_active())
    };
    phase.is_some_and(|phase| phase.state == SessionState::Waiting && phase.since == call.now)
        && Host::current() != Host::Print
        && !ends_by_itself()
}

/// Sends the notice that `last` owes. `failure` is why the run has no result.
pub fn from_run(store: &Store, config: &Config, last: &Loop, failure: Option<&anyhow::Error>) {
    let control = Control::of_machine(store, config);
    let locked = control.lock_existing(&last.id).ok();
    let is_owed = match locked.filter(|locked| locked.get().status() == last.status()) {
        Some(mut locked) => control.take_notice(&mut locked),
        // The record has not kept up, and the user has to hear of that all the more.
        None => last.owes_notice(),
    };
    if !is_owed {
        return;
    }
    let mut notice = Notice::of_loop(last);
    if let Some(error) = failure {
        notice.message = notice::message(&format!("{error:#}. {}", notice.message));
    }
    if config.settings.notify_terminal && std::io::stderr().is_terminal() {
        let _ = write!(std::io::stderr(), "{}", terminal::sequence(&notice));
    }
    // Not in the background, since a CI job would take that down with it.
    if let Err(error) = notice.deliver(&config.settings) {
        log::error(&format!("{error:#}"));
        let _ = writeln!(std::io::stderr(), "claude-hooks: {error:#}");
    }
}
