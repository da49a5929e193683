//! `hook --decliner`: in an `away` loop, wait beside a dialog, and then decline it.
//!
//! It never grants anything. If the user answers first, Claude Code ignores it.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::claude::hooks::event::{Event, Kind};
use crate::claude::hooks::reply::Reply;
use crate::claude::hooks::tool_call::ToolCall;
use crate::claude::host::env::{self, Host};
use crate::config::Config;
use crate::loops::control::Control;
use crate::loops::history::Happening;
use crate::loops::rules::Action;
use crate::loops::wording::model;
use crate::loops::{Loop, find};
use crate::session::{Call, Decliner, Live, Session};
use crate::storage::Store;
use crate::sys::clock::{self, Timestamp};
use crate::sys::log;
use crate::sys::process::Process;
use crate::sys::wait::Abort;
use crate::text;

pub fn run(
    event: &Event,
    json: &[u8],
    config: &Config,
    root: PathBuf,
    registration: &str,
) -> Result<Reply> {
    let mut reply = Reply::default();
    let Kind::PermissionRequest(tool) = &event.kind else { return Ok(reply) };
    let (store, asked_at) = (Store::locate()?, clock::now());
    let current = find::in_session(&store, &event.session_id)?;
    let Some(current) =
        current.filter(|current| config.settings.loop_enable && is_unattended(current))
    else {
        return Ok(reply);
    };
    let open = || Session::open(event, root.clone(), clock::now());
    let mut session = open()?;
    if !acts_for(&session.live, registration) {
        return Ok(reply);
    }
    let call = ToolCall::of_event(json);
    // While a hook waits, a subagent's dialog is not shown, and `claude -p` shows none at all.
    let waits = event.is_main_agent() && Host::current() != Host::Print;
    if waits {
        let abort = Abort::watch(env::process().as_ref())?;
        let process = Process::current().context("the hook cannot find its own process")?;
        let me = Decliner { process, call: call.identity() };
        session.live.decliners.push(me.clone());
        session.save()?;
        drop(session);
        if !abort.sleep(config.settings.away_after.0)? {
            return Ok(reply);
        }
        session = open()?;
        if session.live.decliners.extract_if(.., |decliner| *decliner == me).count() == 0 {
            return Ok(reply);
        }
    }

    let control = Control::of_machine(&store, config);
    let Some(mut locked) = control.lock(&current.id)?.filter(|locked| is_unattended(locked.get()))
    else {
        return Ok(reply);
    };
    // A denial that comes too late does no harm, and one that is left out costs the night.
    reply.refuse(model::DECLINED);
    if !waits || !was_answered(event, asked_at) {
        let subject = tool.subject.clone();
        let action = Action::CloseDialog {
            how: Happening::Declined { tool: text::one_line(&tool.name, 80) },
            subject,
            waited: clock::between(asked_at, control.now),
        };
        if let Err(error) = control.send(&mut locked, action).and_then(|_| session.save()) {
            log::error(&format!("{error:#}"));
        }
    }
    Ok(reply)
}

fn is_unattended(current: &Loop) -> bool {
    current.is_unattended()
        && current.process().is_none_or(|it| Some(it) == env::process().as_ref())
}

/// Of two registrations only one acts, but an outdated one has no decliner.
fn acts_for(live: &Live, registration: &str) -> bool {
    live.has_outdated_hooks || live.owner.as_deref().is_none_or(|owner| owner == registration)
}

fn was_answered(event: &Event, asked_at: Timestamp) -> bool {
    let report = env::session_file(&event.session_id).and_then(|file| file.report);
    report.is_some_and(|report| report.is_kept_current && report.shows_answer_to(asked_at))
}

/// Ends the decliners whose dialogs this event shows to be closed.
pub(super) fn retire(call: &mut Call<'_>) {
    let decliners = &mut call.session.live.decliners;
    if decliners.is_empty() || !call.event.is_main_agent() {
        return;
    }
    let only = match call.event.kind {
        Kind::PostTool(_) => Some(ToolCall::of_event(call.json).identity()),
        Kind::Stop(_) | Kind::StopFailure { .. } | Kind::Interrupt | Kind::SessionEnd(_) => None,
        _ if call.position.begins_turn() => None,
        _ => return,
    };
    let closed = decliners.extract_if(.., |decliner| only.is_none_or(|call| call == decliner.call));
    closed.for_each(|decliner| decliner.process.terminate());
}
