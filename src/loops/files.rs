//! Where a session's loops are kept. Callers that write hold the session's lock.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{Ending, Loop, wording};
use crate::claude::SessionId;
use crate::session::Store;
use crate::sys::clock::Timestamp;
use crate::sys::file::{self, Durability};
use crate::sys::{log, record};

#[derive(Clone)]
pub struct LoopFiles {
    pub folder: PathBuf,
}

impl LoopFiles {
    pub fn of(store: &Store, id: &SessionId) -> Self {
        let folder = store.session_dir(id);
        Self { folder }
    }

    /// The session's latest loop, in any state.
    pub fn current(&self) -> PathBuf {
        self.folder.join("loop.json")
    }

    /// A loop whose header has not reached the model yet.
    pub fn queued(&self) -> PathBuf {
        self.folder.join("queued-loop.json")
    }

    /// The whole of a task that is too long to restate.
    pub fn brief(&self) -> PathBuf {
        self.folder.join("task.md")
    }

    pub fn runs_log(&self) -> PathBuf {
        self.folder.join("runs.jsonl")
    }

    /// The loops before the current one.
    pub fn earlier(&self) -> impl Iterator<Item = PathBuf> + use<> {
        let is_record = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "json");
        file::list(&self.folder.join("loops")).filter(is_record)
    }

    pub fn load(&self) -> Result<Option<Loop>> {
        Ok(record::load(&self.current())?)
    }

    /// Saves a loop, and logs the decision that changed it.
    pub fn save(&self, it: &Loop) -> Result<()> {
        self.save_quietly(it)?;
        log_latest(it);
        Ok(())
    }

    pub fn save_quietly(&self, it: &Loop) -> Result<()> {
        record::save(&self.current(), it)
    }

    /// Makes `new` the current loop. One that was still running is superseded.
    pub fn replace(&self, old: Option<Loop>, new: &Loop, now: Timestamp) -> Result<()> {
        if let Some(mut old) = old {
            if !old.status.is_ended() {
                old.end(Ending::Superseded, None, now);
                log_latest(&old);
            }
            old.stop_worker();
            let name = format!("loops/{}.json", old.started_at.as_millisecond());
            record::save(&self.folder.join(name), &old)?;
        }
        if let Some(brief) = wording::model::overflow(&new.spec) {
            let path = self.brief();
            file::write_atomic(&path, brief.as_bytes(), 0o600, Durability::Ordered)
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        self.save(new)
    }
}

fn log_latest(it: &Loop) {
    if let Some(entry) = it.log.last() {
        log::decision("loop", &entry.decision, entry.reason.as_deref());
    }
}
