//! The loops' part of the hourly sweep: migrating what no hook will touch, and pruning.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;

use super::LoopFolder;
use super::index::{self, Latest};
use super::link::{self, Linked};
use super::version_1::Migration;
use crate::claude::SessionId;
use crate::session::prune::{self, Sweep};
use crate::session::{Store, own_files};
use crate::sys::lock::Lock;
use crate::sys::{clock, file, log, record};

/// File times lag the clock a little.
const SLACK: Duration = Duration::from_secs(2);

pub fn sweep(sweep: &Sweep<'_>) {
    migrate_idle_sessions(sweep);
    remove_old_loops(sweep);
}

fn migrate_idle_sessions(sweep: &Sweep<'_>) {
    let (store, began) = (sweep.store, clock::now());
    let last = Migration::load(store);
    let may_be_old = |session: &SessionId| {
        last.as_ref().is_none_or(|last| {
            let changed = file::modified_at(&link::path(store, session));
            last.left.contains(session)
                || changed.is_some_and(|at| clock::between(at, last.swept_at) < SLACK)
        })
    };
    let mut left = BTreeSet::new();
    for session in store.sessions() {
        let is_old = || {
            let linked = link::read(&link::path(store, &session));
            matches!(linked, Ok(Some(Linked::InPlace(_))) | Err(_))
        };
        // The old binary may still be driving a running session's loop.
        let stays_old =
            || is_old() && (sweep.running.contains(&session) || migrate(store, &session).is_err());
        // When time is up, the next sweep goes on with those that are left.
        if may_be_old(&session) && (!sweep.has_time() || stays_old()) {
            left.insert(session);
        }
    }
    if let Err(error) = record::save(&store.migration_path(), &Migration { swept_at: began, left })
    {
        log::error(&format!("{error:#}"));
    }
}

/// This is no use of the session, so it stays as old as it was.
fn migrate(store: &Store, session: &SessionId) -> Result<()> {
    let (folder, path) = (store.session_dir(session), link::path(store, session));
    let _lock = Lock::acquire(&folder, Duration::ZERO)?;
    let dates = [&path, &folder].map(|path| Some((path, file::modified_at(path)?)));
    link::read(&path)?.map(|linked| link::resolve(store, linked)).transpose()?;
    dates.into_iter().flatten().for_each(|(path, date)| file::set_modified_at(path, date));
    Ok(())
}

/// A loop goes once it is old, and the session that had it last has gone.
fn remove_old_loops(sweep: &Sweep<'_>) {
    let store = sweep.store;
    for path in own_files::loop_folders(store).take_while(|_| sweep.has_time()) {
        if sweep.may_have_leftovers(&path) {
            prune::remove_leftovers(own_files::temporaries(&path));
        }
        let folder = LoopFolder { path };
        let record = Some(folder.record_path()).filter(|record| record.exists());
        if !sweep.has_expired(record.as_ref().unwrap_or(&folder.path)) {
            continue;
        }
        let Ok(_lock) = Lock::acquire(&folder.path, Duration::ZERO) else { continue };
        let Ok(stored) = folder.load() else { continue };
        if stored.is_none_or(|stored| !link::path(store, &stored.session_id).exists()) {
            let _ = std::fs::remove_dir_all(&folder.path);
        }
    }
    let is_gone = |id: &_| !LoopFolder::of(store, id).path.exists();
    index::open(store).filter(is_gone).for_each(|id| index::unmark(store, &id));
    let pointers = own_files::named_by_fingerprint(&store.latest_loops_dir());
    for path in pointers.take_while(|_| sweep.has_time()).filter(|path| sweep.has_expired(path)) {
        if matches!(record::load::<Latest>(&path), Ok(Some(latest)) if is_gone(&latest.id)) {
            let _ = std::fs::remove_file(path);
        }
    }
}
