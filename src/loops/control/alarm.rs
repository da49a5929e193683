//! A loop as a reason to wake its session: a retry, a look at background work, or a resume.

use std::time::Duration;

use anyhow::Result;

use crate::claude::hooks::event::Event;
use crate::claude::host::env::Host;
pub use crate::claude::prompt::LOOP_WAKE as REQUEST;
use crate::config::Config;
use crate::loops::store::link;
use crate::loops::{Loop, find};
use crate::session::Live;
use crate::session::idle::Alarm;
use crate::storage::Store;
use crate::sys::clock;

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
    // While the turn is open, its own Stop decides, and then rings.
    let is_ours =
        current.session_id() == &live.session_id && is_for(&current, live) && !live.turn.open;
    Ok(match current.wake_due_at(live.active_at).filter(|_| is_ours) {
        None => Alarm::WhenRung,
        Some(due) if due <= clock::now() => Alarm::Now,
        Some(due) => Alarm::AskAgainIn(clock::between(clock::now(), due)),
    })
}
