//! The loops' part of the hourly pruning.

use std::time::Duration;

use super::folder::LoopFolder;
use super::{index, link, migrate};
use crate::session::prune::{self, Sweep};
use crate::storage::own_files;
use crate::sys::lock::Lock;

/// A loop goes once it is old, and the session that had it last has gone. An open job's stays.
pub fn sweep(sweep: &Sweep<'_>) {
    let store = sweep.store;
    migrate::all_sessions(store, || sweep.has_time());
    for path in own_files::loop_folders(store).take_while(|_| sweep.has_time()) {
        if sweep.may_have_leftovers(&path) {
            prune::remove_leftovers(own_files::temporaries(&path));
        }
        let folder = LoopFolder { path };
        let record = Some(folder.record_path()).filter(|record| record.exists());
        let is_a_jobs =
            || folder.path.file_name().is_some_and(|id| store.jobs_dir().join(id).exists());
        if !sweep.has_expired(record.as_ref().unwrap_or(&folder.path)) || is_a_jobs() {
            continue;
        }
        let Ok(_lock) = Lock::acquire(&folder.path, Duration::ZERO) else { continue };
        let Ok(stored) = folder.load() else { continue };
        if stored.is_none_or(|stored| !link::path(store, stored.session_id()).exists()) {
            let _ = std::fs::remove_dir_all(&folder.path);
        }
    }
    let is_gone = |id: &_| !LoopFolder::of(store, id).path.exists();
    index::open(store).filter(is_gone).for_each(|id| index::close(store, &id));
}
