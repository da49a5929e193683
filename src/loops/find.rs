//! Reading loops, of either format. Nothing here writes or locks.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::store::folder::History;
use super::store::index::{self, Key};
use super::store::link::{self, Linked};
use super::store::version_1::{self, OldLoop};
use super::store::{LoopFolder, as_it_stands};
use super::{Loop, LoopId};
use crate::claude::SessionId;
use crate::session::{Store, own_files};
use crate::sys::file;
use crate::sys::record::{self, Unreadable};

/// The loop that a session holds, or held to its end.
pub fn in_session(store: &Store, session: &SessionId) -> Result<Option<Loop>, Unreadable> {
    Ok(linked_to(store, session)?.filter(|found| found.session_id == *session))
}

/// The same, or else the one that the session has lost or could take up.
pub fn linked_to(store: &Store, session: &SessionId) -> Result<Option<Loop>, Unreadable> {
    let stored = match link::read(&link::path(store, session))? {
        Some(Linked::Id(id)) => LoopFolder::of(store, &id).load()?,
        Some(Linked::InPlace(old)) => Some(old.upgrade().0),
        None => None,
    };
    Ok(stored.map(|stored| as_it_stands(store, stored)))
}

/// The file that changes when the loop named by this link does.
pub fn record_behind(store: &Store, link: &Path) -> Option<PathBuf> {
    Some(match link::read(link).ok()?? {
        Linked::Id(id) => LoopFolder::of(store, &id).record_path(),
        Linked::InPlace(_) => link.into(),
    })
}

pub fn history(store: &Store, of: &Loop) -> Result<History> {
    let mut search = Search::new(store);
    let mut in_place = search.old_loops(&of.session_id, true).into_iter().map(OldLoop::upgrade);
    match in_place.find(|(old, _)| old.id == of.id) {
        Some((_, entries)) => Ok(History { entries, unreadable: 0 }),
        None => LoopFolder::of(store, &of.id).history(0, of),
    }
}

/// The open loops that one name could mean.
#[derive(Debug, thiserror::Error)]
#[error("that could mean any of these loops, so give an id: {}", .0.iter().map(describe).collect::<Vec<_>>().join(", "))]
pub struct Ambiguous(Vec<Loop>);

fn describe(open: &Loop) -> String {
    format!("{} ({} in session {})", open.id, open.state, open.session_id.short())
}

/// Looks for loops, and keeps the errors, so that one damaged record hides no other.
pub struct Search<'a> {
    store: &'a Store,
    pub unreadable: Vec<Unreadable>,
    /// The sessions whose loops are still of format 1, once they have been looked for.
    unmigrated: Option<Vec<SessionId>>,
}

impl<'a> Search<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, unreadable: Vec::new(), unmigrated: None }
    }

    /// Those that have not ended, oldest first.
    pub fn open(&mut self) -> Vec<Loop> {
        let mut found = self.gather(index::open(self.store), false);
        found.retain(|found| !found.state.is_ended());
        found
    }

    /// Every loop, oldest first.
    pub fn all(&mut self) -> Vec<Loop> {
        let ids =
            own_files::loop_folders(self.store).filter_map(|path| file::named_after(&path, ""));
        self.gather(ids, true)
    }

    /// The one loop that `name` means: the only open one, or else the last to end.
    pub fn called(&mut self, name: &str) -> Result<Option<Loop>, Ambiguous> {
        let mut open = self.open();
        open.retain(|open| open.answers_to(name));
        match open.len() {
            0 => Ok(self.latest_called(name)),
            1 => Ok(open.pop()),
            _ => Err(Ambiguous(open)),
        }
    }

    fn latest_called(&mut self, name: &str) -> Option<Loop> {
        let session = name.parse::<SessionId>().ok();
        let linked = session.and_then(|session| self.readable(linked_to(self.store, &session)));
        if linked.is_some() {
            return linked;
        }
        let ids = name.parse().ok().into_iter().chain(index::latest(self.store, Key::Name(name)));
        let indexed = self.gather(ids, true).into_iter().filter(|found| found.answers_to(name));
        indexed.max_by_key(|found| found.updated_at).or_else(|| self.latest_with_prefix(name))
    }

    pub fn latest_in_project(&mut self, root: &Path) -> Option<Loop> {
        let found = self.gather(index::latest(self.store, Key::Project(root)).into_iter(), false);
        let in_project = found.into_iter().filter(|found| found.workspace_root == root);
        in_project.max_by_key(|found| found.updated_at)
    }

    /// Lists the folders' names, and reads only those that match.
    fn latest_with_prefix(&mut self, prefix: &str) -> Option<Loop> {
        let store = self.store;
        let ids = file::list(&store.loops_dir()).filter_map(|path| file::named_after(&path, ""));
        let by_id = ids.filter(|id: &LoopId| id.as_str().starts_with(prefix));
        let by_id = by_id.map(|id| LoopFolder::of(store, &id).load());
        let sessions = store.sessions().filter(|session| session.as_str().starts_with(prefix));
        let loaded = by_id.chain(sessions.map(|session| linked_to(store, &session)));
        let found = loaded.filter_map(|loaded| self.readable(loaded));
        found.max_by_key(|found| found.started_at).map(|stored| as_it_stands(store, stored))
    }

    /// These loops, and those that are still of format 1.
    fn gather(&mut self, ids: impl Iterator<Item = LoopId>, with_earlier: bool) -> Vec<Loop> {
        let store = self.store;
        let new = ids.filter_map(|id| self.readable(LoopFolder::of(store, &id).load()));
        let mut by_id: HashMap<LoopId, Loop> = new.map(|new| (new.id.clone(), new)).collect();
        let mut sessions =
            self.unmigrated.take().unwrap_or_else(|| Vec::from_iter(version_1::candidates(store)));
        sessions.retain(|session| {
            let stored = self.old_loops(session, with_earlier);
            let is_unmigrated = !stored.is_empty();
            // After a migration that was killed there are both, and the old one counts.
            let old = stored.into_iter().map(|old| old.upgrade().0);
            by_id.extend(old.map(|old| (old.id.clone(), old)));
            is_unmigrated
        });
        self.unmigrated = Some(sessions);
        let mut found: Vec<Loop> =
            by_id.into_values().map(|stored| as_it_stands(store, stored)).collect();
        found.sort_by_key(|found| found.started_at);
        found
    }

    fn old_loops(&mut self, session: &SessionId, with_earlier: bool) -> Vec<OldLoop> {
        let store = self.store;
        let Some(Linked::InPlace(latest)) = self.readable(link::read(&link::path(store, session)))
        else {
            return Vec::new();
        };
        let earlier = with_earlier.then(|| version_1::earlier(store, session));
        let earlier = earlier.into_iter().flatten().map(|path| record::load(&path));
        earlier.filter_map(|loaded| self.readable(loaded)).chain([*latest]).collect()
    }

    fn readable<T>(&mut self, loaded: Result<Option<T>, Unreadable>) -> Option<T> {
        loaded.map_err(|error| self.unreadable.push(error)).ok()?
    }
}

impl Loop {
    /// A loop is called by its name, or by the start of its id or its session's.
    pub fn answers_to(&self, name: &str) -> bool {
        self.name() == name
            || self.id.as_str().starts_with(name)
            || self.session_id.as_str().starts_with(name)
    }
}
