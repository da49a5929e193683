//! Changing a stored loop.

use anyhow::Result;

use super::folder::LoopFolder;
use super::{index, unrecorded};
use crate::config::Settings;
use crate::loops::history::HistoryEntry;
use crate::loops::rules::{self, Effect, Input, Outcome, Refusal};
use crate::loops::{Loop, LoopId};
use crate::storage::{PATIENCE, Store};
use crate::sys::clock::Timestamp;
use crate::sys::lock::Lock;
use crate::sys::log;
use crate::sys::process::Process;

/// A loop under its lock. The records are boxed, because this is passed around by value.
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

    /// Makes it what [`unrecorded::as_it_stands`] shows.
    pub fn catch_up(&mut self, settings: &Settings) {
        if let Some((input, at)) = unrecorded::missed_input(&self.store, &self.current) {
            self.apply(input, settings, at);
        }
    }

    /// Writes what has changed, if anything has.
    pub fn commit(&mut self) -> Result<()> {
        if self.saved.as_ref() == Some(&self.current) && self.unsaved_entries.is_empty() {
            return Ok(());
        }
        let folder = LoopFolder::of(&self.store, &self.current.id);
        let was_open = self.saved.as_ref().map(|saved| !saved.status().is_ended());
        let is_open = !self.current.status().is_ended();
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
            index::close(&self.store, &self.current.id);
        }
        if !self.unsaved_entries.is_empty() {
            let _ = std::fs::remove_file(folder.unsaved_stop_path());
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
