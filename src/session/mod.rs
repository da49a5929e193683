//! A session's records, held under its lock for the length of one event.

mod call;
mod live;
pub mod prune;
pub mod store;
pub mod turn;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

pub use call::Call;
pub use live::Live;
pub use store::Store;

use crate::claude::event::{End, Event, Kind, Start};
use crate::claude::{SessionId, env};
use crate::sys::clock::Timestamp;
use crate::sys::lock::Lock;
use crate::sys::log;
use crate::sys::record::{self, Record};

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
    /// The record that `/clear` ended. It goes once ours is saved, so that `status` sees no gap.
    replaced: Option<PathBuf>,
    lock: Option<Lock>,
}

impl Session {
    pub fn open(event: &Event, root: PathBuf, now: Timestamp) -> Result<Self> {
        let store = Store::locate()?;
        let id = &event.session_id;
        let patience = if event.kind.is_tool_call() { TOOL_CALL_PATIENCE } else { store::PATIENCE };
        let lock = Lock::acquire(&store.session_dir(id), patience)?;
        let path = store.live_path(id, env::pid());
        let mut damage = Vec::new();
        let saved = load_or_set_aside::<Live>(&path, &mut damage)?;

        let process = env::process();
        let restarts = |live: &Live| {
            let starts =
                matches!(event.kind, Kind::SessionStart { source, .. } if source != Start::Compact);
            // A pid can come round again, and `/resume` can return to a session.
            (process.is_some() && live.process != process) || (starts && live.ended.is_some())
        };
        let live = match saved.clone().filter(|live| !restarts(live)) {
            Some(live) => live,
            None => Live::new(event, process, root, now),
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
        load_or_set_aside(path, &mut self.damage)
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

    /// Runs slow work with the lock released. Any record may have changed by its end.
    pub fn unlocked<T>(&mut self, work: impl FnOnce() -> T) -> Result<T> {
        self.save()?;
        self.lock = None;
        let result = work();
        self.lock = Some(self.store.lock(self.id())?);
        if let Some(live) = load_or_set_aside::<Live>(&self.path, &mut self.damage)? {
            self.saved = Some(live.clone());
            self.live = live;
        }
        Ok(result)
    }

    /// The session that `/clear` has just ended in this process. Answers only once.
    pub fn take_cleared(&mut self) -> Option<SessionId> {
        let ours = env::pid().unwrap_or(0);
        let records = self.store.live_records(|_, pid| pid == ours);
        let cleared = records.filter(|(_, live)| {
            live.ended == Some(End::Clear) && live.process == self.live.process
        });
        let (path, live) = cleared.max_by_key(|(_, live)| live.active_at)?;
        self.replaced = Some(path);
        Some(live.session_id)
    }
}

fn load_or_set_aside<T: Record>(path: &Path, damage: &mut Vec<String>) -> Result<Option<T>> {
    record::load(path).or_else(|unreadable| {
        let line = unreadable.set_aside()?;
        log::error(&line);
        damage.push(line);
        Ok(None)
    })
}
