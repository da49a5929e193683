//! A tool call in a loop: note it for the round's progress, and hold it to the budget.

use std::time::Duration;

use anyhow::{Context, Result};

use super::access::{count, machine, own_loop, runs_here, send};
use crate::claude::hooks::event::{Kind, Tool};
use crate::claude::hooks::tool_call::ToolCall;
use crate::claude::transcript;
use crate::loops::history::Happening;
use crate::loops::rules::{Action, Effect};
use crate::loops::store::meter::Whose;
use crate::loops::store::{LockedLoop, LoopFolder, index, progress};
use crate::loops::wording::model;
use crate::loops::{Sender, find};
use crate::session::{BlockedPrompts, Call};
use crate::sys::{clock, wait};
use crate::text;

const NOTABLE_WAIT: Duration = Duration::from_secs(2);
const CANNOT_NOTE: &str = "cannot note a tool call";

/// With no open loop, which is the usual case, this reads no loop's record.
fn open_loop(call: &mut Call<'_>) -> Result<Option<LockedLoop>> {
    let store = &call.session.store;
    match find::linked_id(store, call.session.id()) {
        Ok(Some(id)) if index::is_open(store, &id) => own_loop(call),
        // The next prompt or Stop can tell the user of a damaged link.
        _ => Ok(None),
    }
}

fn caller<'a>(call: &Call<'a>) -> Whose<'a> {
    call.event.agent_id.as_deref().map_or(Whose::Main, Whose::Subagent)
}

pub fn before(call: &mut Call<'_>, tool: &Tool) -> Result<()> {
    let open = open_loop(call)?;
    let is_running = open.as_ref().is_some_and(|locked| runs_here(call, locked));
    if !is_running && call.session.live.blocked_prompts == Some(BlockedPrompts::Everything) {
        call.reply.end_turn(model::CUT_OFF);
        return Ok(());
    }
    let Some(mut locked) = open.filter(|_| is_running || !call.event.is_main_agent()) else {
        return Ok(());
    };
    // At first, and then about once a minute, so that a kill loses little of the count.
    let is_time_to_store = call.session.live.active_at == call.now || locked.get().tokens() == 0;
    if is_time_to_store || locked.get().limits().budget.is_some() {
        count(call, &mut locked, caller(call));
    }
    let mut answer = None;
    if locked.get().is_spent() && call.event.is_main_agent() {
        locked.commit()?;
        drop(locked);
        answer = answer_behind(call)?;
        let Some(relocked) = own_loop(call)? else { return Ok(()) };
        locked = relocked;
    }
    let action = Action::UseTool { agent: call.event.agent_id.clone(), answer };
    if machine(call).would_answer(locked.get(), action.clone()) || is_time_to_store {
        hold_to_budget(call, &mut locked, action)?;
    }
    // A subagent's call may well be running still when the round ends.
    if is_running && call.event.is_main_agent() {
        let folder = LoopFolder::of(&call.session.store, &locked.get().id);
        progress::note_request(&folder, tool, &ToolCall::of_event(call.json))
            .context(CANNOT_NOTE)?;
    }
    Ok(())
}

/// It may wait for the transcript, and the calls beside this one must not wait for us.
fn answer_behind(call: &mut Call<'_>) -> Result<Option<String>> {
    let (id, path) = (ToolCall::of_event(call.json).id(), call.event.transcript.as_deref());
    let Some((id, path)) = id.zip(path) else { return Ok(None) };
    call.session.run_unlocked(|| {
        wait::briefly_for(transcript::LAG, || transcript::answer_with_call(path, &id))
    })
}

fn hold_to_budget(call: &mut Call<'_>, locked: &mut LockedLoop, action: Action) -> Result<()> {
    let effects = send(call, locked, Sender::Machine, action)?;
    if effects.contains(&Effect::DenyTool) {
        call.reply.refuse(model::BUDGET_IS_SPENT);
    } else if effects.contains(&Effect::CutOff) {
        call.reply.end_turn(model::CUT_OFF);
    }
    Ok(())
}

pub fn after(call: &mut Call<'_>, tool: &Tool) -> Result<()> {
    let Some(mut locked) = open_loop(call)?.filter(|locked| runs_here(call, locked)) else {
        return Ok(());
    };
    let (folder, finished) =
        (LoopFolder::of(&call.session.store, &locked.get().id), ToolCall::of_event(call.json));
    if let Some(action) = dialog_before(call, tool, &finished) {
        machine(call).send(&mut locked, action)?;
    }
    progress::note_result(&folder, tool, &finished).context(CANNOT_NOTE)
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
    let Some(mut locked) = open_loop(call)?.filter(|_| !call.event.is_main_agent()) else {
        return Ok(());
    };
    count(call, &mut locked, caller(call));
    locked.commit()
}

/// The requests that were under way when the budget ended a loop are still its own.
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
