//! A session's records, held under its lock for the length of one event.

pub mod activity;
mod call;
pub mod idle;
mod live;
pub mod prune;
mod scheduled;
pub mod turn;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

pub use call::{Call, Registered};
pub use live::{BlockedPrompts, Decliner, Live};

use crate::claude::SessionId;
use crate::claude::hooks::event::{End, Event, Kind, Start};
use crate::claude::host::env;
use crate::claude::host::lineage::{self, Origin, Passage};
use crate::storage::{self, Store};
use crate::sys::clock::Timestamp;
use crate::sys::lock::Lock;
use crate::sys::log;
use crate::sys::process::Process;
use crate::sys::record::{self, Record, Unreadable};

/// A holder that hangs would add its wait to every tool call.
const TOOL_CALL_PATIENCE: Duration = Duration::from_millis(500);

pub struct Session {
    pub store: Store,
    pub live: Live,
    /// The records that were found damaged and set aside, each as a line for the user.
    damage: Vec<String>,
    path: PathBuf,
    /// `live` as it is on disk.
    saved: Option<Live>,
    /// The record of this process's session before. It goes once ours is saved, so that `status` sees no gap.
    replaced: Option<PathBuf>,
    lock: Option<Lock>,
}

impl Session {
    pub fn open(event: &Event, root: PathBuf, now: Timestamp) -> Result<Self> {
        let store = Store::locate()?;
        let id = &event.session_id;
        let patience =
            if event.kind.is_tool_call() { TOOL_CALL_PATIENCE } else { storage::PATIENCE };
        let lock = Lock::acquire(&store.session_dir(id), patience)?;
        let path = store.live_path(id, env::pid());
        let mut damage = Vec::new();
        let saved = or_set_aside(record::load::<Live>(&path), &mut damage)?;

        let restarts = |live: &Live| {
            let starts =
                matches!(event.kind, Kind::SessionStart { source, .. } if source != Start::Compact);
            let is_alive = live.process.as_ref().is_some_and(Process::is_alive);
            // A pid can come round again, and `/resume` can return to a session.
            (!is_alive && env::process().is_some()) || (starts && live.ended.is_some())
        };
        let live = match saved.clone().filter(|live| !restarts(live)) {
            Some(live) => live,
            None => Live::new(event, env::process(), root, now),
        };
        Ok(Self { store, live, damage, path, saved, replaced: None, lock: Some(lock) })
    }

    pub fn id(&self) -> &SessionId {
        &self.live.session_id
    }

    pub fn dir(&self) -> PathBuf {
        self.store.session_dir(self.id())
    }

    /// Loads one of this session's records. A damaged one is set aside, and the user is told.
    pub fn load<T: Record>(&mut self, path: &Path) -> Result<Option<T>> {
        self.or_set_aside(record::load(path))
    }

    /// As [`Self::load`], for a record that was loaded in some other way.
    pub fn or_set_aside<T>(&mut self, loaded: Result<Option<T>, Unreadable>) -> Result<Option<T>> {
        or_set_aside(loaded, &mut self.damage)
    }

    /// Writes the live record, if it has changed.
    pub fn save(&mut self) -> Result<()> {
        if self.lock.is_none() || self.saved.as_ref() == Some(&self.live) {
            return Ok(());
        }
        if self.live.ended == Some(End::Exit) {
            let _ = std::fs::remove_file(&self.path);
            // Succeeds only for a session that stored nothing.
            let _ = std::fs::remove_dir(self.dir());
            return Ok(());
        }
        record::save(&self.path, &self.live)?;
        self.saved = Some(self.live.clone());
        if let Some(replaced) = self.replaced.take() {
            let _ = std::fs::remove_file(replaced);
        }
        Ok(())
    }

    /// Runs something slow with the lock released. Any record may have changed by its end.
    pub fn run_unlocked<T>(&mut self, slow: impl FnOnce() -> T) -> Result<T> {
        self.save()?;
        self.lock = None;
        let result = slow();
        self.lock = Some(self.store.lock(self.id())?);
        self.saved = or_set_aside(record::load::<Live>(&self.path), &mut self.damage)?;
        if let Some(live) = &self.saved {
            self.live = live.clone();
        }
        Ok(result)
    }

    /// At a session's start: the session that it comes from. Answers only once.
    fn take_origin(&mut self, event: &Event, source: Start) -> Option<Origin> {
        match source {
            Start::Clear => {
                let before = self.take_predecessor(End::Clear)?;
                let passage =
                    if before.turn.shows_plan { Passage::PlanAccepted } else { Passage::Cleared };
                Some(Origin { session_id: before.session_id, passage })
            }
            Start::Fork => match self.take_predecessor(End::Resume) {
                Some(Live { session_id, .. }) => {
                    Some(Origin { session_id, passage: Passage::Forked })
                }
                None => lineage::of_fork(event),
            },
            _ => None,
        }
    }

    /// The session that has just ended in this process.
    fn take_predecessor(&mut self, end: End) -> Option<Live> {
        let ours = env::pid().unwrap_or(0);
        let records = self.store.live_records(|_, pid| pid == ours);
        let ended = records
            .filter(|(_, live)| live.ended == Some(end) && live.process == self.live.process);
        let (path, live) = ended.max_by_key(|(_, live)| live.active_at)?;
        self.replaced = Some(path);
        Some(live)
    }
}

fn or_set_aside<T>(
    loaded: Result<Option<T>, Unreadable>,
    damage: &mut Vec<String>,
) -> Result<Option<T>> {
    loaded.or_else(|unreadable| {
        let line = unreadable.set_aside()?;
        log::error(&line);
        damage.push(line);
        Ok(None)
    })
}
