//! Steering a loop from outside the hook: from another terminal, or the agent's Bash tool.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::proof::changes;
use super::wording::user;
use super::{Ending, Loop, LoopFiles, Pause, Spec, State};
use crate::claude::{SessionId, env};
use crate::config::Settings;
use crate::session::Store;
use crate::sys::clock;
use crate::sys::record::{self, Unreadable};

/// The agent may claim, but may not lift the proofs that the user set. This guards
/// against accidents; it is not a sandbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caller {
    User,
    Agent,
}

impl Caller {
    pub fn detect() -> Self {
        if env::is_inside_session() { Self::Agent } else { Self::User }
    }
}

/// A new loop that is not stored yet. With a goal, this runs git.
pub fn create(spec: Spec, id: SessionId, root: PathBuf, settings: &Settings) -> Loop {
    let baseline = spec.goal.as_ref().and_then(|_| changes::baseline(&root));
    Loop { baseline, ..Loop::new(spec, id, root, settings, clock::now()) }
}

/// Every stored loop of these sessions, oldest first, and the records that could not be read.
pub fn list(
    store: &Store,
    sessions: impl Iterator<Item = SessionId>,
    with_earlier: bool,
) -> (Vec<Loop>, Vec<Unreadable>) {
    let (mut loops, mut unreadable) = (Vec::new(), Vec::new());
    for id in sessions {
        let files = LoopFiles::of(store, &id);
        let earlier = with_earlier.then(|| files.earlier()).into_iter().flatten();
        for path in earlier.chain([files.current()]) {
            match record::load::<Loop>(&path) {
                Ok(found) => loops.extend(found),
                Err(error) => unreadable.push(error),
            }
        }
    }
    loops.iter_mut().for_each(|it| it.pause_if_orphaned(it.updated_at));
    loops.sort_by_key(|it| it.started_at);
    (loops, unreadable)
}

pub fn start(store: &Store, new: &Loop, caller: Caller) -> Result<()> {
    let _lock = store.lock(&new.session_id)?;
    let files = LoopFiles::of(store, &new.session_id);
    let mut old = match record::load::<Loop>(&files.current()) {
        Ok(old) => old,
        Err(unreadable) => bail!("{}; run this again", unreadable.set_aside()?),
    };
    if let Some(old) = old.as_mut().filter(|old| is_guarded(old, caller)) {
        block(old, "it tried to replace the loop");
        files.save(old)?;
        bail!(
            "only the user can replace a loop that has a check or a goal. {}",
            user::state(old, new.started_at)
        );
    }
    files.replace(old, new, new.started_at)
}

pub fn done(store: &Store, id: &SessionId, caller: Caller) -> Result<Loop> {
    change(store, id, |it| match caller {
        Caller::Agent => it.claimed = true,
        Caller::User => it.end(Ending::Done, None, clock::now()),
    })
}

pub fn cancel(store: &Store, id: &SessionId, caller: Caller) -> Result<Loop> {
    change(store, id, |it| {
        if is_guarded(it, caller) {
            block(it, "it tried to cancel the loop");
        } else {
            it.end(Ending::Cancelled, None, clock::now());
        }
    })
}

pub fn resume(store: &Store, id: &SessionId) -> Result<Loop> {
    change(store, id, |it| {
        if it.status != State::Active {
            // Whichever Claude Code has the session now will take it.
            (it.process, it.attached) = (None, false);
            it.resume(clock::now());
        }
    })
}

fn is_guarded(it: &Loop, caller: Caller) -> bool {
    caller == Caller::Agent && it.spec.needs_proof() && !it.status.is_ended()
}

fn block(it: &mut Loop, why: &str) {
    it.pause(Pause::Blocked, Some(why), clock::now());
}

fn change(store: &Store, id: &SessionId, edit: impl FnOnce(&mut Loop)) -> Result<Loop> {
    let files = LoopFiles::of(store, id);
    let missing = || format!("session {id} has no loop");
    // Taking the lock would create the folder.
    files.load()?.with_context(missing)?;
    let _lock = store.lock(id)?;
    let mut it = files.load()?.with_context(missing)?;
    if it.status.is_ended() {
        bail!("{}", user::state(&it, it.updated_at));
    }
    it.pause_if_orphaned(clock::now());
    let before = it.status;
    edit(&mut it);
    if it.status == before {
        files.save_quietly(&it)?;
    } else {
        it.stop_worker();
        files.save(&it)?;
    }
    Ok(it)
}
