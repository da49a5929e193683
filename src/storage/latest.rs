//! Which session has a project's latest snapshot or hand-off note, so that no other is read.
//!
//! A record is pointed to from its own folder and from each folder above it, since a project's
//! sessions may have begun in its subfolders.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::claude::SessionId;
use crate::sys::file::Durability;
use crate::sys::record::{self, Record};
use crate::text;

#[derive(Clone, Copy)]
pub enum Stored {
    Note,
    Snapshot,
}

#[derive(Serialize, Deserialize)]
pub struct Pointer {
    /// `None` if all sessions were searched, and none had anything.
    pub session_id: Option<SessionId>,
}

impl Record for Pointer {
    // For one that is lost, `show` searches all sessions, and a session's start says nothing.
    const DURABILITY: Durability = Durability::Volatile;
}

pub struct Latest<'a> {
    pub store: &'a Store,
    pub of: Stored,
}

impl Latest<'_> {
    /// Notes that `session`, which began in `root`, has just stored one.
    pub fn set(&self, root: &Path, session: &SessionId) -> Result<()> {
        let pointer = Pointer { session_id: Some(session.clone()) };
        let above = root.ancestors().map(|folder| self.path_within(folder));
        above.chain([self.path_at(root)]).try_for_each(|path| record::save(&path, &pointer))
    }

    /// Among the sessions that began in this very folder.
    pub fn at(&self, root: &Path) -> Option<SessionId> {
        record::load::<Pointer>(&self.path_at(root)).ok()??.session_id
    }

    /// Among those that began in or under it. `None` if that is not known, as for what the
    /// first release has stored.
    pub fn within(&self, folder: &Path) -> Option<Pointer> {
        record::load(&self.path_within(folder)).ok()?
    }

    /// Keeps what a search of all sessions has found.
    pub fn remember(&self, folder: &Path, session_id: Option<SessionId>) -> Result<()> {
        record::save(&self.path_within(folder), &Pointer { session_id })
    }

    fn path_at(&self, root: &Path) -> PathBuf {
        match self.of {
            // The first release named these after the folder alone.
            Stored::Note => self.path("", root),
            Stored::Snapshot => self.path("snapshot at ", root),
        }
    }

    fn path_within(&self, folder: &Path) -> PathBuf {
        match self.of {
            Stored::Note => self.path("note within ", folder),
            Stored::Snapshot => self.path("snapshot within ", folder),
        }
    }

    fn path(&self, label: &str, folder: &Path) -> PathBuf {
        let name = text::fingerprint([label.as_bytes(), folder.as_os_str().as_bytes()].concat());
        self.store.projects_dir().join(format!("{name}.json"))
    }
}
