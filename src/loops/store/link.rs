//! A session's `loop.json`: the loop that it has, or had, or could take up.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::claude::SessionId;
use crate::loops::LoopId;
use crate::storage::Store;
use crate::sys::record::{self, Record, Unparsed, Unreadable};

#[derive(Serialize, Deserialize)]
struct Link {
    session_id: SessionId,
    #[serde(rename = "loop")]
    id: Option<LoopId>,
}

impl Record for Link {
    const VERSION: u32 = 2;
}

pub fn path(store: &Store, session: &SessionId) -> PathBuf {
    store.session_dir(session).join("loop.json")
}

pub fn write(store: &Store, session: &SessionId, id: Option<&LoopId>) -> Result<()> {
    record::save(&path(store, session), &Link { session_id: session.clone(), id: id.cloned() })
}

/// Readers use `find::linked_id`, which also knows what an earlier release has stored.
pub(super) fn parse(file: &Unparsed<'_>) -> Result<Option<LoopId>, Unreadable> {
    Ok(file.parse::<Link>()?.id)
}
