//! Reading loops as they stand. Nothing here takes a loop's lock or a session's.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use super::folder::{History, LoopFolder};
use super::unrecorded::as_it_stands;
use super::{index, migrate};
use crate::claude::SessionId;
use crate::loops::{Loop, LoopId};
use crate::storage::{Store, own_files};
use crate::sys::file;
use crate::sys::record::Unreadable;

pub fn by_id(store: &Store, id: &LoopId) -> Result<Option<Loop>, Unreadable> {
    Ok(LoopFolder::of(store, id).load()?.map(|stored| as_it_stands(store, stored)))
}

/// The loop that a session holds, or held to its end.
pub fn in_session(store: &Store, session: &SessionId) -> Result<Option<Loop>, Unreadable> {
    Ok(linked_to(store, session)?.filter(|found| found.session_id() == session))
}

/// The same, or else the one that the session has lost or could take up.
pub fn linked_to(store: &Store, session: &SessionId) -> Result<Option<Loop>, Unreadable> {
    linked_id(store, session)?.map_or(Ok(None), |id| by_id(store, &id))
}

pub fn linked_id(store: &Store, session: &SessionId) -> Result<Option<LoopId>, Unreadable> {
    migrate::session(store, session)
}

pub fn history(store: &Store, of: &Loop) -> Result<History> {
    LoopFolder::of(store, &of.id).history(0, of)
}

/// The open loops that one name could mean.
#[derive(Debug, thiserror::Error)]
#[error("that could mean any of these loops, so give an id: {}", .0.iter().map(describe).collect::<Vec<_>>().join(", "))]
pub struct Ambiguous(Vec<Loop>);

fn describe(open: &Loop) -> String {
    format!("{} ({} in session {})", open.id, open.status(), open.session_id().short())
}

/// Looks for loops, and keeps the errors, so that one damaged record hides no other.
pub struct Search<'a> {
    store: &'a Store,
    pub unreadable: Vec<Unreadable>,
}

impl<'a> Search<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, unreadable: migrate::all_sessions(store, || true) }
    }

    /// Those that have not ended, oldest first.
    pub fn open(&mut self) -> Vec<Loop> {
        self.load(index::open(self.store), |found| !found.status().is_ended())
    }

    /// Every loop, oldest first.
    pub fn all(&mut self) -> Vec<Loop> {
        self.load(self.all_ids(), |_| true)
    }

    /// The one loop that `name` means: the only open one, or else the last to end.
    pub fn called(&mut self, name: &str) -> Result<Option<Loop>, Ambiguous> {
        let mut open = self.open();
        open.retain(|open| open.answers_to(name));
        match open.len() {
            0 => Ok(self.ended_and_called(name)),
            1 => Ok(open.pop()),
            _ => Err(Ambiguous(open)),
        }
    }

    pub fn latest_in_project(&mut self, is_root: impl Fn(&Path) -> bool) -> Option<Loop> {
        self.latest(|found| is_root(found.workspace_root()) || is_root(found.project()))
    }

    fn ended_and_called(&mut self, name: &str) -> Option<Loop> {
        let store = self.store;
        let of_session = name.parse().ok().and_then(|id| self.readable(linked_to(store, &id)));
        of_session
            .or_else(|| self.readable(by_id(store, &name.parse().ok()?)))
            .or_else(|| self.latest(|found| found.name() == name))
            .or_else(|| self.latest_with_prefix(name))
    }

    /// Reads the whole history only if no wanted loop has changed in the last day.
    fn latest(&mut self, is_wanted: impl Fn(&Loop) -> bool) -> Option<Loop> {
        let indexed: HashSet<_> =
            index::open(self.store).chain(index::recently_ended(self.store)).collect();
        let last = |found: Vec<Loop>| found.into_iter().max_by_key(Loop::updated_at);
        last(self.load(indexed.into_iter(), &is_wanted))
            .filter(|found| index::is_recent(found.updated_at()))
            .or_else(|| last(self.load(self.all_ids(), &is_wanted)))
    }

    fn latest_with_prefix(&mut self, prefix: &str) -> Option<Loop> {
        let store = self.store;
        let mut ids: Vec<_> = self.all_ids().filter(|id| id.as_str().starts_with(prefix)).collect();
        let sessions = store.sessions().filter(|session| session.as_str().starts_with(prefix));
        ids.extend(sessions.filter_map(|session| self.readable(linked_id(store, &session))));
        self.load(ids.into_iter(), |_| true).pop()
    }

    fn all_ids(&self) -> impl Iterator<Item = LoopId> + use<> {
        own_files::loop_folders(self.store).filter_map(|path| file::named_after(&path, ""))
    }

    /// Oldest first.
    fn load(
        &mut self,
        ids: impl Iterator<Item = LoopId>,
        is_wanted: impl Fn(&Loop) -> bool,
    ) -> Vec<Loop> {
        let store = self.store;
        let loaded = ids.filter_map(|id| self.readable(by_id(store, &id)));
        let mut found: Vec<Loop> = loaded.filter(is_wanted).collect();
        found.sort_by_key(|found| found.started_at);
        found
    }

    fn readable<T>(&mut self, loaded: Result<Option<T>, Unreadable>) -> Option<T> {
        loaded.map_err(|error| self.unreadable.push(error)).ok()?
    }
}
