//! Finding a loop without reading the others: those that are open, and the latest of each
//! name and project.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::loops::{Loop, LoopId};
use crate::session::{Store, own_files};
use crate::sys::clock::Timestamp;
use crate::sys::file::{self, Durability};
use crate::sys::record::{self, Record};
use crate::text;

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

fn mark_path(store: &Store, id: &LoopId) -> PathBuf {
    store.open_loops_dir().join(id.as_str())
}

pub(super) fn add(store: &Store, changed: &Loop) -> Result<()> {
    if !changed.state.is_ended() {
        let mark = mark_path(store, &changed.id);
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
    let _ = std::fs::remove_file(mark_path(store, id));
}

/// Every loop that has not ended, and after a kill perhaps one that has.
/// True also for one that a killed writer has left marked.
pub fn is_open(store: &Store, id: &LoopId) -> bool {
    store.open_loops_dir().join(id.as_str()).exists()
}

pub fn open(store: &Store) -> impl Iterator<Item = LoopId> + use<> {
    own_files::open_marks(store).filter_map(|path| file::named_after(&path, ""))
}

pub fn latest(store: &Store, key: Key<'_>) -> Option<LoopId> {
    Some(record::load::<Latest>(&latest_path(store, key)).ok()??.id)
}
