//! Prompts typed during a turn. Claude Code queues them, and fires their event too early,
//! too late or never.

use anyhow::Result;

use super::syntax::{self, Request};
use super::{Ending, Loop, current, files, prompt};
use crate::claude::event::{Kind, Sender};
use crate::claude::prompt_queue::{self, Fate};
use crate::session::Call;
use crate::session::turn::Position;
use crate::sys::clock::Timestamp;
use crate::sys::record;

/// Keeps a loop back until its prompt reaches the model. No event marks that moment.
pub fn hold(call: &mut Call<'_>, it: &Loop) -> Result<()> {
    record::save(&files(call).queued(), it)?;
    call.session.live.loop_queued_at = Some(call.now);
    Ok(())
}

/// Whether there was a loop to discard.
pub fn discard(call: &mut Call<'_>) -> bool {
    call.session.live.loop_queued_at.take().is_some()
        && std::fs::remove_file(files(call).queued()).is_ok()
}

/// Whether this event shows that the queue has reached the model (true), or is gone (false).
fn emptied(call: &Call<'_>) -> Option<bool> {
    match &call.event.kind {
        // A queued prompt goes along with the next tool result,
        Kind::PostTool(_) => Some(true),
        Kind::SessionEnd(_) => Some(false),
        // or else it begins a turn, and then with no prompt event. A slash command or
        // finished background work may have been ahead of it in the queue.
        Kind::Prompt { text, from } => {
            let is_fresh = *from == Sender::Person && !text.starts_with('/');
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
        let begins_turn = had_prompt && delivered && call.position != Position::Within;
        return if begins_turn { prompt::resume_by_queued_prompt(call) } else { Ok(()) };
    };
    let held = call.session.load::<Loop>(&files(call).queued())?;
    discard(call);
    let Some(mut it) = held.filter(|_| delivered && !was_withdrawn(call, queued_at)) else {
        return Ok(());
    };
    (it.started_at, it.updated_at) = (call.now, call.now);
    let old = current(call)?;
    files(call).replace(old, &it, call.now)
}

fn was_withdrawn(call: &Call<'_>, since: Timestamp) -> bool {
    let latest =
        requests(call, since).find(|(_, request)| matches!(request, Ok(Request::Start(_))));
    matches!(latest, Some((Fate::Withdrawn, _)))
}

/// What the user has typed for the running loop, and no event has told us.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wish {
    End(Ending),
    /// A new loop waits for this turn to end.
    Replace,
}

/// A slash command fires its event only at the turn's end, which a loop keeps putting off.
/// In older versions so does plain text.
pub fn wish(call: &Call<'_>, it: &Loop) -> Option<Wish> {
    if call.session.live.loop_queued_at.is_some_and(|queued_at| !was_withdrawn(call, queued_at)) {
        return Some(Wish::Replace);
    }
    // The transcript lags, so the round before the last is read again.
    let mut decisions = it.log.iter().rev().filter(|entry| entry.duration_ms.is_none());
    let since = decisions.nth(1).map_or(it.started_at, |entry| entry.at);
    let (fate, wish) = requests(call, since).find_map(|(fate, request)| match request.ok()? {
        Request::Cancel => Some((fate, Wish::End(Ending::Cancelled))),
        Request::Done => Some((fate, Wish::End(Ending::Done))),
        // Its own header may have been queued a moment after it started.
        Request::Start(spec) if *spec != it.spec => Some((fate, Wish::Replace)),
        _ => None,
    })?;
    (fate == Fate::Typed || (fate == Fate::Absorbed && wish != Wish::Replace)).then_some(wish)
}

/// At a Stop: starts a loop whose header reached the model in this round with no event.
pub fn catch_up(call: &mut Call<'_>) -> Result<()> {
    if !call.event.may_miss_prompts() || !call.session.live.turn.used_tool {
        return Ok(());
    }
    let since = call.round_began_at;
    let spec = match requests(call, since).find(|(fate, _)| *fate == Fate::Absorbed) {
        Some((_, Ok(Request::Start(spec)))) => spec,
        Some((_, Err(why))) => {
            call.reply.tell(format!("No loop was started or changed: {why}"));
            return Ok(());
        }
        _ => return Ok(()),
    };
    if current(call)?.is_some_and(|old| old.spec == *spec && old.started_at >= since) {
        return Ok(());
    }
    let it = prompt::create(call, *spec)?;
    let old = current(call)?;
    files(call).replace(old, &it, call.now)
}

/// The loop requests among the queued prompts, latest first.
fn requests<'a>(
    call: &Call<'a>,
    since: Timestamp,
) -> impl Iterator<Item = (Fate, Result<Request, String>)> + use<'a> {
    let settings = &call.config.settings;
    let changes = call.event.transcript.as_deref().map(|path| prompt_queue::changes(path, since));
    changes.into_iter().flatten().filter_map(|(fate, text)| {
        let request = syntax::parse(&text)?.1;
        Some((fate, request.and_then(|request| request.validated(settings))))
    })
}
