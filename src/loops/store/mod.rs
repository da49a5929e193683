//! Where loops are kept. A writer takes the session's lock first, and then the loop's.
//!
//! Replacing the record is the one step that commits a change. The history is written
//! before it, and the indexes are only hints that a reader checks against the record.

pub mod folder;
pub mod index;
pub mod link;
pub mod sweep;
pub mod version_1;

use anyhow::Result;

pub use folder::LoopFolder;

use super::history::HistoryEntry;
use super::record::Seat;
use super::rules::{self, Action, Effect, Input, Outcome, Refusal, Sender};
use super::wording::user;
use super::{Loop, LoopId, LoopState, Pause};
use crate::config::Settings;
use crate::session::UnsavedStop;
use crate::session::store::{PATIENCE, Store};
use crate::sys::clock::Timestamp;
use crate::sys::lock::Lock;
use crate::sys::log;
use crate::sys::process::Process;

/// A loop under its lock. The records are boxed, since every call that hands this on has a copy
/// on its stack, and each new page of stack is a fault.
pub struct LockedLoop {
    store: Store,
    current: Box<Loop>,
    /// As it is on disk. `None` for a draft.
    saved: Option<Box<Loop>>,
    unsaved_entries: Vec<HistoryEntry>,
    workers_to_stop: Vec<Process>,
    _lock: Lock,
}

/// What a loop answers to an input.
#[derive(Debug)]
pub struct Response {
    pub effects: Vec<Effect>,
    pub refusal: Option<Refusal>,
}

impl LockedLoop {
    pub fn open(store: &Store, id: &LoopId) -> Result<Option<Self>> {
        let folder = LoopFolder::of(store, id);
        let Some(lock) = Lock::if_present(&folder.path, PATIENCE)? else { return Ok(None) };
        let saved = folder.load()?.map(Box::new);
        Ok(saved.map(|saved| Self::new(store, saved.clone(), Some(saved), lock)))
    }

    pub fn for_draft(store: &Store, draft: Loop) -> Result<Self> {
        let lock = Lock::acquire(&LoopFolder::of(store, &draft.id).path, PATIENCE)?;
        Ok(Self::new(store, draft.into(), None, lock))
    }

    fn new(store: &Store, current: Box<Loop>, saved: Option<Box<Loop>>, lock: Lock) -> Self {
        let (unsaved_entries, workers_to_stop) = Default::default();
        Self { store: store.clone(), current, saved, unsaved_entries, workers_to_stop, _lock: lock }
    }

    pub fn get(&self) -> &Loop {
        &self.current
    }

    pub fn into_inner(self) -> Loop {
        *self.current
    }

    /// Changes the loop in memory. None of the effects may be performed before [`Self::commit`].
    pub fn apply(&mut self, input: Input, settings: &Settings, now: Timestamp) -> Response {
        let Outcome { after, entries, effects, refusal } =
            rules::advance(&self.current, input, settings, now);
        *self.current = after;
        self.unsaved_entries.extend(entries);
        self.workers_to_stop.extend(effects.iter().filter_map(|effect| match effect {
            Effect::StopWorker(worker) => Some(worker.clone()),
            _ => None,
        }));
        Response { effects, refusal }
    }

    /// Makes it what [`as_it_stands`] shows.
    pub fn catch_up(&mut self, settings: &Settings) {
        if let Some((pause, at)) = unrecorded_pause(&self.store, &self.current) {
            self.apply(pause, settings, at);
        }
    }

    /// Writes what has changed, if anything has.
    pub fn commit(&mut self) -> Result<()> {
        if self.saved.as_ref() == Some(&self.current) && self.unsaved_entries.is_empty() {
            return Ok(());
        }
        let folder = LoopFolder::of(&self.store, &self.current.id);
        let was_open = self.saved.as_ref().map(|saved| !saved.state.is_ended());
        let is_open = !self.current.state.is_ended();
        if !self.unsaved_entries.is_empty() {
            let length = folder.add_history(self.current.history_bytes, &self.unsaved_entries)?;
            self.current.history_bytes = Some(length);
        }
        if was_open.is_none() {
            folder.write_brief(&self.current.spec)?;
        }
        if was_open != Some(is_open) {
            index::add(&self.store, &self.current)?;
        }
        folder.save(&self.current)?;
        if was_open == Some(true) && !is_open {
            index::unmark(&self.store, &self.current.id);
            index::forget_old_endings(&self.store);
        }
        self.saved = Some(self.current.clone());
        self.workers_to_stop.drain(..).for_each(|worker| worker.terminate());
        for HistoryEntry { happening, duration_ms, .. } in self.unsaved_entries.drain(..) {
            if duration_ms.is_none() {
                log::decision("loop", happening.decision(), happening.reason());
            }
        }
        Ok(())
    }
}

/// A loop as a reader should show it, though no writer has yet caught up with it.
pub fn as_it_stands(store: &Store, stored: Loop) -> Loop {
    match unrecorded_pause(store, &stored) {
        Some((pause, at)) => rules::advance(&stored, pause, &Settings::default(), at).after,
        None => stored,
    }
}

/// What a kill or a full disk has kept a hook from recording, and when it happened.
fn unrecorded_pause(store: &Store, stored: &Loop) -> Option<(Input, Timestamp)> {
    let unsaved_stop = (stored.state == LoopState::Active)
        .then(|| UnsavedStop::find(&store.session_dir(&stored.session_id)))
        .flatten()
        .filter(|stop| stop.at > stored.updated_at);
    let (reason, detail, at) = match unsaved_stop {
        Some(stop) => (Pause::Interrupted, user::unsaved_round(store.root(), &stop.cause), stop.at),
        None if stored.is_orphaned() => {
            let last_seen = stored.spending.grew_at.unwrap_or_default().max(stored.updated_at);
            (Pause::SessionEnded, user::KILLED.into(), last_seen)
        }
        None => return None,
    };
    let action = Action::Pause(reason, Some(detail));
    let seat = Seat { process: stored.holder().cloned(), ..stored.seat() };
    Some((Input { sender: Sender::Machine, action, seat: Some(seat), is_seen: false }, at))
}
