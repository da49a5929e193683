//! A session's latest hand-off note, and how a project finds it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::claude::SessionId;
use crate::storage::Store;
use crate::storage::latest::{Latest, Stored};
use crate::sys::clock::Timestamp;
use crate::sys::file::Durability;
use crate::sys::record::{self, Record, UnknownFields};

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
    /// The work has gone on.
    Outdated,
    /// `/clear` has started from it.
    Restored,
}

impl Record for Note {
    const DURABILITY: Durability = Durability::Synced;
}

impl Note {
    pub fn path(store: &Store, id: &SessionId) -> PathBuf {
        store.session_dir(id).join("handoff.json")
    }

    pub fn load(store: &Store, id: &SessionId) -> Result<Option<Self>> {
        Ok(record::load(&Self::path(store, id))?)
    }

    pub fn latest(store: &Store) -> Latest<'_> {
        Latest { store, of: Stored::Note }
    }

    pub fn latest_in_project(store: &Store, workspace_root: &Path) -> Result<Option<Self>> {
        Self::latest(store).at(workspace_root).map_or(Ok(None), |id| Self::load(store, &id))
    }

    /// Saves a new note, as its project's latest.
    pub fn publish(&self, store: &Store) -> Result<()> {
        record::save(&Self::path(store, &self.session_id), self)?;
        Self::latest(store).set(&self.workspace_root, &self.session_id)
    }

    pub fn mark(&mut self, state: NoteState, store: &Store) -> Result<()> {
        self.state = state;
        record::save(&Self::path(store, &self.session_id), self)
    }
}
