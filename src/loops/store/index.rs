//! Listing the loops that matter now, however long the history is. Each has an empty file: in one
//! folder while it is open, and in another for a day after its end, or while it waits for the user.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::folder::LoopFolder;
use crate::loops::{Loop, LoopId};
use crate::storage::{Store, own_files};
use crate::sys::clock::{self, Timestamp};
use crate::sys::file::{self, Durability};

const RECENT: Duration = Duration::from_secs(86_400);

/// Call it before the record is saved, so that a kill hides no loop.
pub(super) fn add(store: &Store, changed: &Loop) -> Result<()> {
    let folder = match changed.status().is_ended() {
        false => store.open_loops_dir(),
        true if is_recent(changed.updated_at()) => store.recent_loops_dir(),
        true => return Ok(()),
    };
    let mark = folder.join(changed.id.as_str());
    file::write_atomic(&mark, b"", 0o600, Durability::Ordered)
        .with_context(|| format!("cannot write {}", mark.display()))
}

/// For a loop that has ended, or is gone.
pub(super) fn close(store: &Store, id: &LoopId) {
    let is_old = |mark: &PathBuf| file::modified_at(mark).is_some_and(|at| !is_recent(at));
    let is_kept = |mark: &PathBuf| {
        let load = |id: LoopId| LoopFolder::of(store, &id).load().ok().flatten();
        file::named_after(mark, "").and_then(load).is_some_and(|ended| outlasts_a_day(&ended))
    };
    let old = own_files::marks(&store.recent_loops_dir()).filter(|it| is_old(it) && !is_kept(it));
    old.chain([store.open_loops_dir().join(id.as_str())])
        .for_each(|mark| _ = fs::remove_file(mark));
}

/// Every loop that has not ended, and after a kill perhaps one that has.
pub fn open(store: &Store) -> impl Iterator<Item = LoopId> + use<> {
    ids_in(&store.open_loops_dir())
}

/// Every loop that has ended in the last day, and perhaps some before.
pub fn recently_ended(store: &Store) -> impl Iterator<Item = LoopId> + use<> {
    ids_in(&store.recent_loops_dir())
}

pub fn is_open(store: &Store, id: &LoopId) -> bool {
    store.open_loops_dir().join(id.as_str()).exists()
}

fn ids_in(folder: &Path) -> impl Iterator<Item = LoopId> + use<> {
    file::list(folder).filter_map(|mark| file::named_after(&mark, ""))
}

pub(super) fn is_recent(at: Timestamp) -> bool {
    stays_recent_for(at).is_some()
}

/// A question or a result is listed until the user deals with it. A loop that they have left is not.
pub fn outlasts_a_day(shown: &Loop) -> bool {
    shown.needs_user() && !shown.status().is_users_doing() && !shown.is_job()
}

pub fn stays_recent_for(at: Timestamp) -> Option<Duration> {
    RECENT.checked_sub(clock::between(at, clock::now()))
}
