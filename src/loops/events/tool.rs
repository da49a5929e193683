//! A tool call in a loop: hold it to the limits, and note it for the round's progress.

use std::time::Duration;

use anyhow::{Context, Result};

use super::access::{count, machine, runs_here};
use super::failsafe;
use super::limits::{self, caller, watched_loop};
use crate::claude::hooks::event::Tool;
use crate::claude::hooks::tool_call::ToolCall;
use crate::loops::Loop;
use crate::loops::history::Happening;
use crate::loops::rules::Action;
use crate::loops::store::{LoopFolder, progress, repeats};
use crate::session::Call;
use crate::sys::clock;
use crate::text;

const NOTABLE_WAIT: Duration = Duration::from_secs(2);
/// A call that takes this long may be honest polling.
const SLOW_CALL: Duration = Duration::from_secs(1);
const CANNOT_NOTE: &str = "cannot note a tool call";

pub fn before(call: &mut Call<'_>, tool: &Tool) -> Result<()> {
    // A subagent's call may well be running still when the round ends.
    let Some(locked) = limits::hold(call)?.filter(|_| call.event.is_main_agent()) else {
        return Ok(());
    };
    let folder = LoopFolder::of(&call.session.store, &locked.get().id);
    progress::note_request(&folder, tool, &ToolCall::of_event(call.json)).context(CANNOT_NOTE)
}

pub fn after(call: &mut Call<'_>, tool: &Tool) -> Result<()> {
    let Some(mut locked) = watched_loop(call)?.filter(|locked| runs_here(call, locked)) else {
        return Ok(());
    };
    let (folder, finished) =
        (LoopFolder::of(&call.session.store, &locked.get().id), ToolCall::of_event(call.json));
    if let Some(action) = dialog_before(call, tool, &finished) {
        machine(call).send(&mut locked, action)?;
    }
    if finished.duration().is_none_or(|took| took >= SLOW_CALL) {
        repeats_of(call, locked.get()).note_wait()?;
    }
    progress::note_result(&folder, tool, &finished).context(CANNOT_NOTE)
}

pub fn after_batch(call: &mut Call<'_>) -> Result<()> {
    let running = limits::hold(call)?.filter(|_| !call.reply.ends_turn());
    if let Some((mut locked, first)) = running.zip(ToolCall::of_batch(call.json).next()) {
        let results = ToolCall::of_batch(call.json).map(|it| it.exact_outcome().to_le_bytes());
        let (results, patience) = (text::short_hash(results), call.config.settings.stale_after.0);
        let times = repeats_of(call, locked.get()).note_answer(results, call.now, patience)?;
        let (agent, tool) = (call.event.agent_id.clone(), text::one_line(&first.tool(), 80));
        let action = Action::Repeat { agent, tool, times };
        if machine(call).would_answer(locked.get(), action.clone()) {
            count(call, &mut locked, caller(call));
            limits::enforce(call, &mut locked, action)?;
        }
    }
    failsafe::note_success(call.event);
    Ok(())
}

fn repeats_of<'a>(call: &Call<'a>, current: &Loop) -> repeats::Watch<'a> {
    repeats::Watch {
        folder: LoopFolder::of(&call.session.store, &current.id),
        agent: call.event.agent_id.as_deref(),
        round_began_at: call.session.live.round_began_at,
    }
}

fn dialog_before(call: &Call<'_>, tool: &Tool, finished: &ToolCall<'_>) -> Option<Action> {
    let activity = call.session.live.status.as_ref()?;
    let request =
        activity.requests.first().filter(|request| request.call == Some(finished.identity()))?;
    let waited = clock::between(activity.since, call.now).saturating_sub(finished.duration()?);
    let how = Happening::Asked { tool: text::one_line(&tool.name, 80) };
    (waited >= NOTABLE_WAIT).then(|| Action::CloseDialog {
        how,
        subject: request.text.clone(),
        waited,
    })
}

pub fn on_subagent_stop(call: &mut Call<'_>) -> Result<()> {
    let Some(mut locked) = watched_loop(call)?.filter(|_| !call.event.is_main_agent()) else {
        return Ok(());
    };
    count(call, &mut locked, caller(call));
    locked.commit()?;
    repeats_of(call, locked.get()).forget()
}
