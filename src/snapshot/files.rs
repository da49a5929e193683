//! Where a session's snapshots are kept. Callers that write hold the session's lock.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use super::Snapshot;
use crate::claude::SessionId;
use crate::config::Config;
use crate::session::prune;
use crate::storage::{Store, own_files};
use crate::sys::{file, record};

pub struct SnapshotFiles {
    session: PathBuf,
}

impl SnapshotFiles {
    pub fn of(store: &Store, id: &SessionId) -> Self {
        Self { session: store.session_dir(id) }
    }

    pub(super) fn trail(&self) -> PathBuf {
        self.session.join(own_files::TRAIL)
    }

    fn folder(&self) -> PathBuf {
        self.session.join(own_files::SNAPSHOTS)
    }

    pub fn path(&self, number: u32) -> PathBuf {
        self.folder().join(format!("{number}.json"))
    }

    /// Oldest first. Unlike times, numbers neither collide nor jump back.
    pub fn numbers(&self) -> Vec<u32> {
        let number = |path: PathBuf| file::named_after(&path, ".json");
        let mut numbers: Vec<u32> = file::list(&self.folder()).filter_map(number).collect();
        numbers.sort_unstable();
        numbers
    }

    pub fn load(&self, number: u32) -> Result<Option<Snapshot>> {
        Ok(record::load(&self.path(number))?)
    }

    pub fn latest(&self) -> Result<Option<Snapshot>> {
        self.numbers().pop().map_or(Ok(None), |number| self.load(number))
    }

    /// Saves `snapshot` under the next number.
    pub(super) fn add(&self, snapshot: &mut Snapshot) -> Result<()> {
        snapshot.number = self.numbers().pop().unwrap_or(0).saturating_add(1);
        self.replace(snapshot)
    }

    pub(super) fn replace(&self, snapshot: &Snapshot) -> Result<()> {
        record::save(&self.path(snapshot.number), snapshot)
    }

    /// Drops the snapshots that are too many or too old.
    pub(super) fn prune(&self, config: &Config) {
        for &number in self.numbers().iter().rev().skip(config.snapshots_to_keep()) {
            let _ = fs::remove_file(self.path(number));
        }
        for path in file::list(&self.folder()) {
            prune::remove_if_older(&path, prune::DAY * config.days_to_keep());
        }
    }
}
