//! A loop as a reason to wake its session: a retry, a look at background work, or a resume.

use std::time::Duration;

use anyhow::Result;

use crate::claude::hooks::event::Event;
use crate::claude::host::env::Host;
pub use crate::claude::prompt::LOOP_WAKE as REQUEST;
use crate::claude::transcript;
use crate::config::Config;
use crate::loops::store::link;
use crate::loops::{Cause, Loop, Seat, find};
use crate::session::Live;
use crate::session::idle::Alarm;
use crate::storage::Store;
use crate::sys::clock;

const WATCH_EVERY: Duration = Duration::from_secs(5);

/// For a hook: whether a sleeper starts with each of this session's stops and errors.
pub fn can_wake(live: &Live) -> bool {
    Host::current() == Host::Terminal && !live.has_outdated_hooks
}

/// Has the session's sleeper look at the loop again. False if no sleeper will wake it.
pub fn ring(store: &Store, current: &Loop) -> bool {
    store.lives_of(current.session_id()).any(|live| {
        is_for(current, &live)
            && !live.turn.open
            && !live.has_outdated_hooks
            && live.sleeper.is_some_and(|sleeper| sleeper.ring())
    })
}

/// Lets a sleeper go that may have been waiting only for this loop.
pub fn dismiss(store: &Store, current: &Loop) {
    let lives = store.lives_of(current.session_id());
    lives.filter_map(|live| live.sleeper).for_each(|sleeper| _ = sleeper.ring());
}

fn is_for(current: &Loop, live: &Live) -> bool {
    current.wake().is_some_and(|wake| wake.by.is_none() || wake.by == live.process)
}

pub fn first_wait(event: &Event, config: &Config) -> Option<Duration> {
    let has_loop = link::path(&Store::locate().ok()?, &event.session_id).exists();
    (config.settings.loop_enable && Host::current() == Host::Terminal && has_loop)
        .then_some(Duration::ZERO)
}

pub fn ask(live: &mut Live, store: &Store, _: &Config) -> Result<Alarm> {
    let linked = find::linked_to(store, &live.session_id)?;
    let Some(current) = linked.filter(|current| !current.status().is_final() && can_wake(live))
    else {
        return Ok(Alarm::Never("no_loop"));
    };
    let may_lose_stop = current.runs_at(&Seat::of(live)) || current.causes() == [Cause::HookKilled];
    if live.turn.open && may_lose_stop && (current.is_active() || current.is_unanswered()) {
        // The wake's prompt goes to a hook, which pauses the loop and sends the notice.
        return Ok(if has_lost_stop(live) { Alarm::Now } else { Alarm::AskAgainIn(WATCH_EVERY) });
    }
    // While the turn is open, its own Stop decides, and then rings.
    let is_ours =
        current.session_id() == &live.session_id && is_for(&current, live) && !live.turn.open;
    Ok(match current.wake_due_at(live.active_at).filter(|_| is_ours) {
        None => Alarm::WhenRung,
        Some(due) if due <= clock::now() => Alarm::Now,
        Some(due) => Alarm::AskAgainIn(clock::between(clock::now(), due)),
    })
}

/// The turn is over for Claude Code and not in our record, so the Stop hook was killed or failed.
fn has_lost_stop(live: &Live) -> bool {
    clock::between(live.active_at, clock::now()) > transcript::LAG
        && live.transcript.as_deref().is_some_and(transcript::ends_with_stop)
}
