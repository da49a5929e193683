//! Choosing among what sessions have stored, for `snapshot` and `handoff`.

use std::path::PathBuf;

use anyhow::Result;

use super::{current_dir, output};
use crate::claude::{SessionId, env};
use crate::session::Store;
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
        store: &Store,
        load: impl Fn(&SessionId) -> Result<Option<T>>,
        origin: impl Fn(&T) -> (&PathBuf, Timestamp),
    ) -> Result<Option<T>> {
        let own = sys::var(env::SESSION_ID).and_then(|id| id.parse().ok());
        if let Some(id) = self.session.as_ref().or(own.as_ref())
            && let Some(record) = load(id)?
        {
            return Ok(Some(record));
        }
        let mut records = self.sessions(store).filter_map(|id| readable(load(&id)));
        let Some(prefix) = &self.session else {
            let cwd = current_dir()?;
            let project = env::workspace_root(&cwd);
            let here = |record: &T| {
                let (root, _) = origin(record);
                cwd.starts_with(root) || root.starts_with(&project)
            };
            return Ok(records.filter(here).max_by_key(|record| origin(record).1));
        };
        let (first, second) = (records.next(), records.next());
        anyhow::ensure!(
            second.is_none(),
            "several sessions start with {prefix}; give more of the id"
        );
        Ok(first)
    }
}

/// One record that cannot be read is reported, and hides no other.
pub fn readable<T>(loaded: Result<Option<T>>) -> Option<T> {
    loaded.inspect_err(|error| output::note(format!("claude-hooks: {error}"))).ok()?
}
