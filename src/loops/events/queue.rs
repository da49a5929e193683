//! Prompts typed during a turn. Claude Code queues them, and fires their event too early,
//! too late or never.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::access::{control, own_loop, seat};
use super::{answer, start};
use crate::claude::hooks::event::Kind;
use crate::claude::transcript::prompt_queue::{self, Fate};
use crate::loops::request::invalid::Invalid;
use crate::loops::request::syntax::{self, Request};
use crate::loops::rules::{self, Action, Cue, Input};
use crate::loops::store::LoopFolder;
use crate::loops::wording::user;
use crate::loops::{Loop, LoopId, Sender, Spec};
use crate::session::Call;
use crate::session::turn::Position;
use crate::sys::clock::Timestamp;
use crate::sys::record::{self, Record};

/// A loop whose header has not reached the model yet. Format 1 has no id, and more fields.
#[derive(Serialize, Deserialize)]
struct QueuedLoop {
    #[serde(default = "LoopId::random")]
    id: LoopId,
    spec: Spec,
}

impl Record for QueuedLoop {
    const VERSION: u32 = 2;
}

fn path(call: &Call<'_>) -> PathBuf {
    call.session.dir().join("queued-loop.json")
}

/// Keeps a loop back until its prompt reaches the model. No event marks that moment, so
/// the user and the model are told now what they would be told then.
pub fn hold(call: &mut Call<'_>, id: LoopId, spec: Spec) -> Result<()> {
    let draft = start::draft(call, id.clone(), spec.clone())?;
    record::save(&path(call), &QueuedLoop { id, spec })?;
    call.session.live.loop_queued_at = Some(call.now);
    if let Some(old) = own_loop(call)?.filter(|old| !old.get().status().is_ended()) {
        call.reply.tell(user::superseded(old.get()));
    }
    let action = Action::Start { within: None };
    let input = Input { sender: Sender::Person, action, seat: Some(seat(call)), is_seen: true };
    let preview = rules::advance(&draft, input, &call.config.settings, call.now);
    answer::perform(call, &preview.after, &preview.effects);
    Ok(())
}

/// Whether there was a loop to discard.
pub fn discard(call: &mut Call<'_>) -> bool {
    call.session.live.loop_queued_at.take().is_some() && std::fs::remove_file(path(call)).is_ok()
}

/// Whether this event shows that the queue has reached the model (true), or is gone (false).
fn emptied(call: &Call<'_>) -> Option<bool> {
    match &call.event.kind {
        // A queued prompt goes along with the next tool result,
        Kind::PostTool(_) => Some(true),
        Kind::SessionEnd(_) => Some(false),
        // or else it begins a turn, and then with no prompt event. A slash command or
        // a machine's prompt may have been ahead of it in the queue.
        Kind::Prompt { .. } => {
            let is_fresh = call.event.typed_prompt().is_some_and(|text| !text.starts_with('/'));
            (is_fresh && call.position.begins_turn()).then_some(false)
        }
        Kind::Interrupt => {
            (call.event.prompt_id != call.session.live.turn.prompt_id).then_some(true)
        }
        _ => call.position.begins_turn().then_some(true),
    }
}

/// Does what the queued prompts would have done, had their events come now.
pub fn deliver(call: &mut Call<'_>) -> Result<()> {
    let Some(delivered) = emptied(call) else { return Ok(()) };
    let had_prompt = std::mem::take(&mut call.session.live.prompt_queued);
    let Some(queued_at) = call.session.live.loop_queued_at else {
        // The user's answer was typed before the pause, and has only now reached the model.
        if had_prompt && delivered && call.position != Position::Within {
            return on_late_answer(call);
        }
        return Ok(());
    };
    let held = call.session.load::<QueuedLoop>(&path(call))?;
    discard(call);
    match held.filter(|_| delivered && !was_withdrawn(call, queued_at)) {
        Some(QueuedLoop { id, spec }) => start_late(call, id, spec),
        None => Ok(()),
    }
}

/// A prompt whose event came during the last turn has reached the model.
fn on_late_answer(call: &mut Call<'_>) -> Result<()> {
    call.session.live.blocked_prompts = None;
    let Some(mut locked) = own_loop(call)? else { return Ok(()) };
    let action = Action::Prompt { cue: Cue::Other, silence: Duration::ZERO };
    let response = control(call, Sender::Person, false).send(&mut locked, action)?;
    answer::perform(call, locked.get(), &response.effects);
    Ok(())
}

/// The work tree is recorded anew, since the turn has gone on. No prompt is left to refuse.
fn start_late(call: &mut Call<'_>, id: LoopId, spec: Spec) -> Result<()> {
    LoopFolder::of(&call.session.store, &id).discard();
    if let Err(error) = start::now(call, id, spec) {
        call.session.live.pending_lines.push(user::not_started(&error));
    }
    Ok(())
}

fn was_withdrawn(call: &Call<'_>, since: Timestamp) -> bool {
    let latest =
        requests(call, since).find(|(_, request)| matches!(request, Ok(Request::Start(_))));
    matches!(latest, Some((Fate::Withdrawn, _)))
}

/// What the user has typed for the running loop, and no event has told us.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueuedCommand {
    Done,
    Cancel,
    /// A new loop waits for this turn to end.
    Replace,
}

/// A slash command fires its event only at the turn's end, which a loop keeps putting off.
/// In older versions so does plain text.
pub fn command(call: &Call<'_>, current: &Loop) -> Option<QueuedCommand> {
    if call.session.live.loop_queued_at.is_some_and(|queued_at| !was_withdrawn(call, queued_at)) {
        return Some(QueuedCommand::Replace);
    }
    // The transcript lags, so the round before this one is read again.
    let since = call.rounds_began_at.previous.max(current.started_at);
    let (fate, command) =
        requests(call, since).find_map(|(fate, request)| match request.ok()? {
            Request::Cancel => Some((fate, QueuedCommand::Cancel)),
            Request::Done => Some((fate, QueuedCommand::Done)),
            // Its own header may have been queued a moment after it started.
            Request::Start(spec) if !asks_for(call, &spec, current) => {
                Some((fate, QueuedCommand::Replace))
            }
            _ => None,
        })?;
    let is_pending =
        fate == Fate::Typed || (fate == Fate::Absorbed && command != QueuedCommand::Replace);
    is_pending.then_some(command)
}

/// At a Stop: starts a loop whose header reached the model in this round with no event.
pub fn catch_up(call: &mut Call<'_>) -> Result<()> {
    if !call.event.may_miss_prompts() || !call.session.live.turn.used_tool {
        return Ok(());
    }
    let since = call.rounds_began_at.current;
    let absorbed = requests(call, since).find(|(fate, _)| *fate == Fate::Absorbed);
    let spec = match absorbed {
        Some((_, Ok(Request::Start(spec)))) => spec,
        Some((_, Err(invalid))) => {
            call.reply.tell(format!("No loop was started or changed: {invalid}"));
            return Ok(());
        }
        _ => return Ok(()),
    };
    if own_loop(call)?
        .is_some_and(|old| asks_for(call, &spec, old.get()) && old.get().started_at >= since)
    {
        return Ok(());
    }
    start_late(call, LoopId::random(), *spec)
}

fn asks_for(call: &Call<'_>, typed: &Spec, started: &Loop) -> bool {
    typed.clone().with_defaults(&call.config.settings) == started.spec
}

/// The loop requests among the prompts that a person has queued, latest first.
fn requests(
    call: &Call<'_>,
    since: Timestamp,
) -> impl Iterator<Item = (Fate, Result<Request, Invalid>)> {
    let changes = call.event.transcript.as_deref().map(|path| prompt_queue::changes(path, since));
    changes.into_iter().flatten().filter_map(|(fate, text)| {
        let (_, request) = syntax::parse(&text)?;
        // In doubt, it is not a person's.
        if call.session.has_scheduled(&text).unwrap_or(true) {
            return None;
        }
        let root = &call.session.live.workspace_root;
        Some((fate, request.and_then(|request| request.validated(&call.config.settings, root))))
    })
}
