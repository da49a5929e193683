//! Loop requests typed during a turn, which Claude Code queues.

use anyhow::{Context, Result};

use super::syntax::{self, Request};
use super::{Loop, current, files, prompt};
use crate::claude::event::Kind;
use crate::claude::prompt_queue::{self, Fate};
use crate::session::Call;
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

/// Starts the held loop, if this event shows that its prompt has reached the model.
pub fn deliver(call: &mut Call<'_>) -> Result<()> {
    let Some(queued_at) = call.session.live.loop_queued_at else {
        return Ok(());
    };
    let delivered = match call.event.kind {
        // A queued prompt goes along with the next tool result,
        Kind::PostTool(_) => true,
        Kind::SessionEnd(_) => false,
        // or else it begins the next turn, and then with no prompt event.
        Kind::Prompt { .. } if call.position.begins_turn() => false,
        _ if call.position.begins_turn() => true,
        _ => return Ok(()),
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

/// Whether a new loop waits for this turn to end.
pub fn is_waiting(call: &Call<'_>) -> bool {
    let queued_at = call.session.live.loop_queued_at;
    queued_at.is_some_and(|queued_at| !was_withdrawn(call, queued_at))
}

fn was_withdrawn(call: &Call<'_>, since: Timestamp) -> bool {
    let latest = requests(call, since).find(|(_, request)| matches!(request, Request::Start(_)));
    matches!(latest, Some((Fate::Withdrawn, _)))
}

/// Whether the user has typed a cancel that has fired no event. A slash command waits for
/// the turn's end, and so does plain text in older versions.
pub fn has_cancel(call: &Call<'_>, it: &Loop) -> bool {
    // The transcript lags, so the round before the last is read again.
    let mut decisions = it.log.iter().rev().filter(|entry| entry.duration_ms.is_none());
    let since = decisions.nth(1).map_or(it.started_at, |entry| entry.at);
    let latest = requests(call, since).find(|(_, request)| *request == Request::Cancel);
    matches!(latest, Some((Fate::Typed | Fate::Absorbed, _)))
}

/// At a Stop: starts a loop whose header reached the model in this round with no event.
pub fn catch_up(call: &mut Call<'_>) -> Result<()> {
    if !call.event.may_miss_prompts() || !call.session.live.turn.used_tool {
        return Ok(());
    }
    let mut absorbed =
        requests(call, call.round_began_at).filter(|(fate, _)| *fate == Fate::Absorbed);
    let Some((_, Request::Start(spec))) = absorbed.next() else { return Ok(()) };
    if current(call)?.is_some_and(|old| old.spec == *spec && old.started_at >= call.round_began_at)
    {
        return Ok(());
    }
    spec.validate(&call.config.settings)
        .map_err(anyhow::Error::msg)
        .context("no loop was started")?;
    let it = prompt::create(call, *spec)?;
    let old = current(call)?;
    files(call).replace(old, &it, call.now)
}

/// The loop requests among the queued prompts, latest first.
fn requests(call: &Call<'_>, since: Timestamp) -> impl Iterator<Item = (Fate, Request)> + use<> {
    let changes = call.event.transcript.as_deref().map(|path| prompt_queue::changes(path, since));
    let changes = changes.into_iter().flatten();
    changes.filter_map(|(fate, text)| Some((fate, syntax::parse(&text)?.1.ok()?)))
}
