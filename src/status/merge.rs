//! Whom to believe about a session: its hooks, or Claude Code's own session file.

use std::time::Duration;

use super::{Asking, Detail, Phase, Progress, SessionState, SessionView};
use crate::claude::host::session_file::{Doing, Report};
use crate::loops::{Loop, LoopStatus, Pause};
use crate::session::Live;
use crate::session::activity::Activity;
use crate::sys::clock::{self, Timestamp};

/// The file passes through `busy` at every slash command, and through `idle` between a
/// subagent's end and the turn for its result. Neither lasts this long.
pub const BLIP: Duration = Duration::from_millis(500);
/// A subagent's result that has begun no turn by now will begin none.
const RESULT_PATIENCE: Duration = Duration::from_secs(5);
const BUSY_EXPIRY: Duration = Duration::from_secs(15 * 60);

pub fn phase(live: &Live, activity: &Activity, report: Option<Report>, now: Timestamp) -> Phase {
    let hook = activity.phase();
    let Some(report) = report else {
        return expire(hook, live, activity, now);
    };
    let file = Phase::from(report);
    let is_newer = report.at > hook.since;
    let has_settled = now < report.at || clock::between(report.at, now) >= BLIP;
    let believe_file = match (hook.state, file.state) {
        // No event reports an Esc during /compact, so this may be later work.
        (SessionState::Busy, SessionState::Busy)
            if hook.detail == Some(Detail::Compacting)
                && clock::between(hook.since, report.at) > BLIP
                && !live.turn.open =>
        {
            true
        }
        (SessionState::Busy, SessionState::Busy) => return Phase { since: file.since, ..hook },
        // On 2.1.187 the file calls a question a permission prompt.
        (SessionState::Waiting, SessionState::Waiting)
            if (hook.detail, file.detail) == (Some(Detail::Question), Some(Detail::Permission))
                && !report.shows_answer_to(hook.since) =>
        {
            false
        }
        // The file knows nothing of errors.
        (SessionState::Waiting, SessionState::Idle) if hook.detail == Some(Detail::ApiError) => {
            false
        }
        (SessionState::Busy, SessionState::Idle) if hook.detail == Some(Detail::Subagent) => {
            is_newer && has_settled
        }
        (SessionState::Idle, SessionState::Busy) if is_newer => has_settled,
        // Someone else's Stop hook is still running, or has continued the turn.
        (SessionState::Idle, SessionState::Busy) => {
            report.is_kept_current && live.turn.prompt_id.is_some()
        }
        // A tool that runs beside the one in the dialog does not close the dialog.
        (SessionState::Busy, SessionState::Waiting) => is_newer || report.is_kept_current,
        _ => is_newer,
    };
    if believe_file { file } else { hook }
}

/// With no file to ask, only time can end a `busy` that no event will end.
fn expire(hook: Phase, live: &Live, activity: &Activity, now: Timestamp) -> Phase {
    let limit = match hook.state {
        SessionState::Busy if hook.detail == Some(Detail::Subagent) && !activity.has_subagent() => {
            RESULT_PATIENCE
        }
        SessionState::Busy if live.process.is_none() => BUSY_EXPIRY,
        _ => return hook,
    };
    let expired = clock::between(live.active_at, now) >= limit;
    if expired { Phase::idle(live.active_at) } else { hook }
}

/// A session that will go on by itself needs nobody, and one whose loop only the user can restart
/// does. `own_resume` is by when Claude Code itself will go on.
pub fn heed_loop(entry: &mut SessionView, held: Option<&Loop>, own_resume: Option<Timestamp>) {
    entry.progress = held.and_then(Progress::if_open);
    entry.last_loop = held.and_then(Progress::if_just_ended);

    let phase = entry.phase;
    if phase.state != SessionState::Idle && phase.detail != Some(Detail::ApiError) {
        return;
    }
    entry.retry_at = held.filter(|held| held.is_unanswered()).map_or(own_resume, Loop::retry_at);
    let (state, detail) = match held {
        _ if entry.retry_at.is_some() => (SessionState::Busy, Detail::Retry),
        _ if phase.detail.is_some() => return,
        Some(held) if held.awaited().is_some() => (SessionState::Busy, Detail::Background),
        Some(held) if held.status() == LoopStatus::Paused(Pause::Blocked) => {
            let text = held.detail();
            entry.asking = Some(Asking { tool: None, text });
            (SessionState::Waiting, Detail::Question)
        }
        Some(held) if held.needs_user() => (SessionState::Waiting, Detail::Loop),
        _ => return,
    };
    let since =
        held.filter(|_| detail == Detail::Loop).map_or(phase.since, |held| held.updated_at());
    entry.phase = Phase { state, detail: Some(detail), since };
}

impl Phase {
    pub(super) fn idle(since: Timestamp) -> Self {
        Self { state: SessionState::Idle, detail: None, since }
    }
}

impl From<Report> for Phase {
    fn from(report: Report) -> Self {
        let (state, detail) = match report.doing {
            Doing::Working => (SessionState::Busy, None),
            Doing::Asking(dialog) => (SessionState::Waiting, Some(dialog.into())),
            Doing::Nothing => (SessionState::Idle, None),
        };
        Self { state, detail, since: report.at }
    }
}
