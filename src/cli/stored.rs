//! Choosing among what sessions have stored, for `snapshot` and `handoff`.

use std::path::PathBuf;

use anyhow::Result;

use super::{current_dir, output};
use crate::claude::SessionId;
use crate::claude::host::env;
use crate::storage::Store;
use crate::storage::latest::Latest;
use crate::sys;
use crate::sys::clock::Timestamp;

#[derive(clap::Args)]
pub struct Selection {
    /// The session's id, or the start of it
    #[arg(long, global = true, value_name = "ID")]
    session: Option<SessionId>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

impl Selection {
    /// The sessions that `--session` allows.
    pub fn sessions(&self, store: &Store) -> impl Iterator<Item = SessionId> {
        let prefix = self.session.as_ref().map_or("", SessionId::as_str);
        store.sessions().filter(move |id| id.as_str().starts_with(prefix))
    }

    /// The named session's record, else this session's, else this project's latest.
    /// `origin` gives a record's workspace root and time.
    pub fn one<T>(
        &self,
        latest: &Latest<'_>,
        load: impl Fn(&SessionId) -> Result<Option<T>>,
        origin: impl Fn(&T) -> (&PathBuf, Timestamp),
    ) -> Result<Option<T>> {
        let own = sys::var(env::SESSION_ID).and_then(|id| id.parse().ok());
        if let Some(id) = self.session.as_ref().or(own.as_ref())
            && let Some(record) = load(id)?
        {
            return Ok(Some(record));
        }
        let Some(prefix) = &self.session else { return in_project(latest, load, origin) };
        let mut records = self.sessions(latest.store).filter_map(|id| readable(load(&id)));
        let (first, second) = (records.next(), records.next());
        anyhow::ensure!(
            second.is_none(),
            "several sessions start with {prefix}; give more of the id"
        );
        Ok(first)
    }
}

/// The latest record from a session that began in this project, or in a folder above it.
fn in_project<T>(
    latest: &Latest<'_>,
    load: impl Fn(&SessionId) -> Result<Option<T>>,
    origin: impl Fn(&T) -> (&PathBuf, Timestamp),
) -> Result<Option<T>> {
    let cwd = current_dir()?;
    let project = env::workspace_root(&cwd);
    let is_here = |record: &T| {
        let (root, _) = origin(record);
        cwd.starts_with(root) || root.starts_with(&project)
    };
    // The outer `None` means that the pointers are missing or out of date.
    let by_pointers = || {
        let pointed_to = |id: &SessionId| load(id).ok()?.filter(is_here);
        let within = latest.within(&project)?.session_id;
        let above = cwd.ancestors().filter_map(|folder| latest.at(folder));
        let above = above.filter(|id| Some(id) != within.as_ref()).filter_map(|id| pointed_to(&id));
        let inside = match &within {
            Some(id) => Some(pointed_to(id)?),
            None => None,
        };
        Some(above.chain(inside).max_by_key(|record| origin(record).1))
    };
    Ok(by_pointers().unwrap_or_else(|| {
        let all = latest.store.sessions().filter_map(|id| Some((readable(load(&id))?, id)));
        let found =
            all.filter(|(record, _)| is_here(record)).max_by_key(|(record, _)| origin(record).1);
        let (record, id) = found.unzip();
        if latest.store.sessions_dir().is_dir() {
            // If this fails, the next call searches again.
            let _ = latest.remember(&project, id);
        }
        record
    }))
}

/// One record that cannot be read is reported, and hides no other.
pub fn readable<T>(loaded: Result<Option<T>>) -> Option<T> {
    loaded.inspect_err(|error| output::note(format!("claude-hooks: {error}"))).ok()?
}
