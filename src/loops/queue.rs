//! Loop requests typed during a turn, which Claude Code queues.

use anyhow::Result;

use super::syntax::{self, Request};
use super::{Loop, current, files};
use crate::claude::event::Kind;
use crate::claude::transcript::{self, Queued};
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
    let is_start = |request: &Request| matches!(request, Request::Start(_));
    latest(call, since, is_start) == Some(false)
}

/// Whether the user has typed a cancel that has fired no event: a slash command waits
/// for the turn's end, and before 2.1.358 plain text may never fire one.
pub fn has_cancel(call: &Call<'_>, it: &Loop) -> bool {
    // The transcript lags, so the round before the last is read again.
    let mut decisions = it.log.iter().rev().filter(|entry| entry.duration_ms.is_none());
    let since = decisions.nth(1).map_or(it.started_at, |entry| entry.at);
    latest(call, since, |request| *request == Request::Cancel) == Some(true)
}

/// Whether the last such request was queued (true) or taken back (false).
fn latest(call: &Call<'_>, since: Timestamp, wanted: impl Fn(&Request) -> bool) -> Option<bool> {
    let changes = transcript::queued_since(call.event.transcript.as_deref()?, since);
    changes.iter().find_map(|change| {
        let (Queued::Typed(text) | Queued::Withdrawn(text)) = change;
        let request = syntax::parse(text)?.1.ok()?;
        wanted(&request).then_some(matches!(change, Queued::Typed(_)))
    })
}
