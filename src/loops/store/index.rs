//! Finding a loop without reading the others: those that are open or have lately ended, and the
//! latest of each name and project.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::loops::{Loop, LoopId};
use crate::session::{Store, own_files};
use crate::sys::clock::{self, Timestamp};
use crate::sys::file::{self, Durability};
use crate::sys::record::{self, Record};
use crate::text;

const RECENT: Duration = Duration::from_secs(86_400);

#[derive(Clone, Copy)]
pub enum Key<'a> {
    Name(&'a str),
    Project(&'a Path),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Latest {
    #[serde(rename = "loop")]
    pub id: LoopId,
    /// When it started, ended or was taken up again.
    at: Timestamp,
}

impl Record for Latest {
    const VERSION: u32 = 2;
}

fn latest_path(store: &Store, key: Key<'_>) -> PathBuf {
    let name = match key {
        Key::Name(name) => text::fingerprint(format!("name {name}")),
        Key::Project(root) => text::fingerprint(root.as_os_str().as_bytes()),
    };
    store.latest_loops_dir().join(format!("{name}.json"))
}

pub(super) fn add(store: &Store, changed: &Loop) -> Result<()> {
    let folder = match changed.state.is_ended() {
        false => Some(store.open_loops_dir()),
        true => is_recent(changed.updated_at).then(|| store.recent_loops_dir()),
    };
    if let Some(mark) = folder.map(|folder| folder.join(changed.id.as_str())) {
        file::write_atomic(&mark, b"", 0o600, Durability::Ordered)
            .with_context(|| format!("cannot write {}", mark.display()))?;
    }
    for key in [Key::Name(&changed.name()), Key::Project(&changed.workspace_root)] {
        let path = latest_path(store, key);
        // Old loops are migrated in any order.
        let known = record::load::<Latest>(&path).ok().flatten();
        if known.is_none_or(|known| known.at <= changed.updated_at) {
            record::save(&path, &Latest { id: changed.id.clone(), at: changed.updated_at })?;
        }
    }
    Ok(())
}

pub(super) fn unmark(store: &Store, id: &LoopId) {
    let _ = std::fs::remove_file(store.open_loops_dir().join(id.as_str()));
}

/// Every loop that has not ended, and after a kill perhaps one that has.
pub fn open(store: &Store) -> impl Iterator<Item = LoopId> + use<> {
    own_files::marks(&store.open_loops_dir()).filter_map(|path| file::named_after(&path, ""))
}

pub fn is_open(store: &Store, id: &LoopId) -> bool {
    store.open_loops_dir().join(id.as_str()).exists()
}

/// Every loop that has ended within [`RECENT`], and perhaps some before.
pub fn recently_ended(store: &Store) -> impl Iterator<Item = LoopId> + use<> {
    own_files::marks(&store.recent_loops_dir()).filter_map(|path| file::named_after(&path, ""))
}

pub(super) fn forget_old_endings(store: &Store) {
    let is_old = |mark: &PathBuf| file::modified_at(mark).is_some_and(|at| !is_recent(at));
    for mark in own_files::marks(&store.recent_loops_dir()).filter(is_old) {
        let _ = std::fs::remove_file(mark);
    }
}

pub(super) fn is_recent(at: Timestamp) -> bool {
    stays_recent_for(at).is_some()
}

pub fn stays_recent_for(at: Timestamp) -> Option<Duration> {
    RECENT.checked_sub(clock::between(at, clock::now()))
}

pub fn latest(store: &Store, key: Key<'_>) -> Option<LoopId> {
    Some(record::load::<Latest>(&latest_path(store, key)).ok()??.id)
}
