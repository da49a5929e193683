//! Holding each agent to the budget and the deadline: before a tool call, and after an answer's
//! calls. A call that Claude Code rejects itself shows only there.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::access::{count, linked_loop, machine, own_loop, runs_here, seat, send};
use super::failsafe;
use crate::claude::hooks::event::Kind;
use crate::claude::hooks::tool_call::ToolCall;
use crate::claude::transcript::{self, spending};
use crate::loops::rules::{Action, Effect};
use crate::loops::store::meter::Whose;
use crate::loops::store::{LockedLoop, index};
use crate::loops::wording::{model, user};
use crate::loops::{Loop, Sender, find};
use crate::session::{BlockedPrompts, Call};
use crate::sys::wait;

/// The session's loop, if it is open or its limits still hold. With none, which is the usual
/// case, this reads no loop's record.
pub fn watched_loop(call: &mut Call<'_>) -> Result<Option<LockedLoop>> {
    let store = &call.session.store;
    if !failsafe::is_armed(call.event) {
        return match find::linked_id(store, call.session.id()) {
            Ok(Some(id)) if index::is_open(store, &id) => own_loop(call),
            // The next prompt or Stop can tell the user of a damaged link.
            _ => Ok(None),
        };
    }
    let Some(linked) = linked_loop(call)? else {
        bail!("its records in {} are gone", call.session.store.root().display());
    };
    arm_failsafe(call, Some(linked.get()));
    Ok(Some(linked).filter(|linked| linked.get().session_id() == call.session.id()))
}

pub fn arm_failsafe(call: &Call<'_>, linked: Option<&Loop>) {
    let binds = |it: &Loop| it.runs_at(&seat(call)) || it.limits_outlast_halt();
    let is_ours = |it: &&Loop| it.session_id() == call.session.id();
    let is_limited = linked.filter(is_ours).is_some_and(|it| it.has_limit() && binds(it));
    failsafe::set_armed(call.event, is_limited);
}

pub fn caller<'a>(call: &Call<'a>) -> Whose<'a> {
    call.event.agent_id.as_deref().map_or(Whose::Main, Whose::Subagent)
}

/// Gives the loop, if it is still running here.
pub fn hold(call: &mut Call<'_>) -> Result<Option<LockedLoop>> {
    let watched = watched_loop(call)?;
    let is_running = watched.as_ref().is_some_and(|locked| runs_here(call, locked));
    if !is_running && call.session.live.blocked_prompts == Some(BlockedPrompts::Everything) {
        call.reply.end_turn(user::STILL_AT_LIMIT);
        return Ok(None);
    }
    let is_main_agent = call.event.is_main_agent();
    let is_bound = |locked: &LockedLoop| {
        let is_open = !locked.get().status().is_ended();
        is_running || locked.get().limits_outlast_halt() || (is_open && !is_main_agent)
    };
    let Some(mut locked) = watched.filter(is_bound) else { return Ok(None) };
    arm_failsafe(call, Some(locked.get()));

    // At first, and then about once a minute, so that a kill loses little of the count.
    let is_time_to_store = call.session.live.active_at == call.now || locked.get().tokens() == 0;
    let has_budget = locked.get().limits().budget.is_some();
    if is_time_to_store || has_budget {
        count(call, &mut locked, caller(call));
    }
    // The count is exact once for each answer, however fast they come.
    let must_be_exact = has_budget && matches!(call.event.kind, Kind::ToolBatch);
    let mut answer = None;
    if must_be_exact || (is_main_agent && locked.get().reached_limit(call.now).is_some()) {
        drop(locked);
        answer = wait_for_answer(call)?;
        let Some(relocked) = own_loop(call)? else { return Ok(None) };
        locked = relocked;
        if let Some(transcript) = call.event.transcript.as_deref() {
            machine(call).count(&mut locked, transcript, caller(call))?;
        }
    }
    let action = Action::UseTool { agent: call.event.agent_id.clone(), answer };
    if machine(call).would_answer(locked.get(), action.clone()) || is_time_to_store {
        enforce(call, &mut locked, action)?;
    }
    Ok(Some(locked).filter(|locked| runs_here(call, locked)))
}

/// Waits for the transcript to show the answer behind this event, and gives its id. The calls
/// beside this one must not wait for us.
fn wait_for_answer(call: &mut Call<'_>) -> Result<Option<String>> {
    let is_batch = matches!(call.event.kind, Kind::ToolBatch);
    let id = match is_batch {
        true => ToolCall::of_batch(call.json).next().and_then(|first| first.id()),
        false => ToolCall::of_event(call.json).id(),
    };
    let Some(id) = id else { return Ok(None) };
    let path = callers_transcript(call).filter(|path| path.exists());
    let written = call.session.run_unlocked(|| {
        let path = path?;
        wait::briefly_for(transcript::LAG, || transcript::answer_with_call(&path, &id))
    })?;
    // An answer has only one batch.
    Ok(written.or(is_batch.then_some(id)))
}

fn callers_transcript(call: &Call<'_>) -> Option<PathBuf> {
    let main = call.event.transcript.as_deref()?;
    let Some(agent) = &call.event.agent_id else { return Some(main.into()) };
    spending::subagent_transcripts(main).find_map(|(id, path)| (id == *agent).then_some(path))
}

/// Sends an input that may take the caller's tools away, or end its turn.
pub fn enforce(call: &mut Call<'_>, locked: &mut LockedLoop, action: Action) -> Result<()> {
    let effects = send(call, locked, Sender::Machine, action)?;
    let limit = locked.get().reached_limit(call.now);
    if effects.contains(&Effect::CutOff) {
        call.reply.end_turn(model::cut_off(limit));
    } else if let Some(limit) = limit.filter(|_| effects.contains(&Effect::DenyTool)) {
        match call.event.kind {
            Kind::ToolBatch => call.reply.instruct(model::tools_are_off(limit)),
            _ => call.reply.refuse(model::tools_are_off(limit)),
        }
    }
    Ok(())
}

/// The requests that were under way when a limit ended a loop are still its own.
pub fn count_overshoot(call: &mut Call<'_>) -> Result<()> {
    let follows_request = matches!(
        call.event.kind,
        Kind::Prompt { .. } | Kind::SubagentStop { .. } | Kind::SessionEnd(_)
    );
    if !follows_request || call.session.live.blocked_prompts != Some(BlockedPrompts::Everything) {
        return Ok(());
    }
    let Some(mut locked) = own_loop(call)? else { return Ok(()) };
    count(call, &mut locked, Whose::All);
    locked.commit()
}
