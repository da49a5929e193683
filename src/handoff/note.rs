//! A session's latest hand-off note, and how a project finds it.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::claude::SessionId;
use crate::session::Store;
use crate::sys::clock::Timestamp;
use crate::sys::file::Durability;
use crate::sys::record::{self, Record, UnknownFields};
use crate::text;

pub const MAX_BYTES: usize = 64 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Note {
    pub session_id: SessionId,
    pub workspace_root: PathBuf,
    pub written_at: Timestamp,
    pub state: NoteState,
    pub text: String,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoteState {
    /// Nothing has happened in the session since.
    Current,
    /// The user has worked on.
    Outdated,
    /// `/clear` has started from it.
    Restored,
}

impl Record for Note {
    const DURABILITY: Durability = Durability::Synced;
}

#[derive(Serialize, Deserialize)]
struct Pointer {
    session_id: SessionId,
}

impl Record for Pointer {}

fn pointer_path(store: &Store, workspace_root: &Path) -> PathBuf {
    let name = text::fingerprint(workspace_root.as_os_str().as_bytes());
    store.projects_dir().join(format!("{name}.json"))
}

impl Note {
    pub fn path(store: &Store, id: &SessionId) -> PathBuf {
        store.session_dir(id).join("handoff.json")
    }

    pub fn load(store: &Store, id: &SessionId) -> Result<Option<Self>> {
        Ok(record::load(&Self::path(store, id))?)
    }

    pub fn latest_in_project(store: &Store, workspace_root: &Path) -> Result<Option<Self>> {
        match record::load::<Pointer>(&pointer_path(store, workspace_root))? {
            Some(pointer) => Self::load(store, &pointer.session_id),
            None => Ok(None),
        }
    }

    /// Saves a new note, as its project's latest.
    pub fn publish(&self, store: &Store) -> Result<()> {
        record::save(&Self::path(store, &self.session_id), self)?;
        let session_id = self.session_id.clone();
        record::save(&pointer_path(store, &self.workspace_root), &Pointer { session_id })
    }

    pub fn mark(&mut self, state: NoteState, store: &Store) -> Result<()> {
        self.state = state;
        record::save(&Self::path(store, &self.session_id), self)
    }
}
