//! A session's `loop.json`: the loop that it has, or had, or could take up.
//!
//! In format 1 this file was the loop itself. A hook of that release refuses a newer file,
//! so once the link is written it cannot bring the loop back.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::version_1::{self, OldLoop};
use crate::claude::SessionId;
use crate::loops::LoopId;
use crate::session::Store;
use crate::sys::record::{self, Record, UnknownFields, Unparsed, Unreadable};

#[derive(Serialize, Deserialize)]
struct Link {
    session_id: SessionId,
    #[serde(rename = "loop")]
    id: Option<LoopId>,
    #[serde(flatten)]
    unknown: UnknownFields,
}

impl Record for Link {
    const VERSION: u32 = 2;
}

pub enum Linked {
    Id(LoopId),
    InPlace(Box<OldLoop>),
}

pub fn path(store: &Store, session: &SessionId) -> PathBuf {
    store.session_dir(session).join("loop.json")
}

pub fn read(path: &Path) -> Result<Option<Linked>, Unreadable> {
    Ok(match Unparsed::read(path)? {
        Some(old) if old.version < Link::VERSION => {
            Some(Linked::InPlace(old.parse::<OldLoop>()?.into()))
        }
        Some(link) => link.parse::<Link>()?.id.map(Linked::Id),
        None => None,
    })
}

/// For a caller that holds the session's lock: migrates the session if it needs that.
pub fn resolve(store: &Store, linked: Linked) -> Result<LoopId> {
    match linked {
        Linked::Id(id) => Ok(id),
        Linked::InPlace(old) => version_1::migrate(store, *old),
    }
}

pub fn write(store: &Store, session: &SessionId, id: Option<&LoopId>) -> Result<()> {
    let path = path(store, session);
    let earlier = Unparsed::read(&path).ok().flatten().filter(|link| link.version == Link::VERSION);
    let unknown = earlier.and_then(|link| Some(link.parse::<Link>().ok()?.unknown));
    let (session_id, id) = (session.clone(), id.cloned());
    record::save(&path, &Link { session_id, id, unknown: unknown.unwrap_or_default() })
}
