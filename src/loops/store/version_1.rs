//! Loops of format 1, which lived in their session's folder with their log inside.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{LoopFolder, index, link};
use crate::claude::SessionId;
use crate::loops::history::HistoryEntry;
use crate::loops::record::{Seat, Sequel};
use crate::loops::{Loop, LoopId, LoopState, Spec};
use crate::proof::changes::FirstCommit;
use crate::session::store::{PATIENCE, Store, live_name};
use crate::sys::clock::Timestamp;
use crate::sys::file;
use crate::sys::lock::Lock;
use crate::sys::process::Process;
use crate::sys::record::{self, Record};
use crate::text::redact::Redacted;

#[derive(Serialize, Deserialize)]
pub struct OldLoop {
    session_id: SessionId,
    workspace_root: PathBuf,
    spec: Spec,
    status: LoopState,
    detail: Option<Redacted>,
    started_at: Timestamp,
    updated_at: Timestamp,
    continuations: u32,
    max: Option<u32>,
    idle_rounds: u32,
    nudged: bool,
    claimed: bool,
    process: Option<Process>,
    attached: bool,
    worker: Option<Process>,
    announced: bool,
    baseline: Option<FirstCommit>,
    log: Vec<HistoryEntry>,
}

impl Record for OldLoop {}

impl OldLoop {
    pub fn upgrade(self) -> (Loop, Vec<HistoryEntry>) {
        let id = LoopId::of_version_1(&self.session_id, self.started_at);
        let Self { session_id, process, workspace_root, .. } = self;
        let seat = Seat { session_id, process, workspace_root };
        let mut new = Loop::draft(id, self.spec, seat, self.started_at);
        (new.state, new.detail, new.updated_at) = (self.status, self.detail, self.updated_at);
        (new.continuations, new.max) = (self.continuations, self.max);
        new.spending.counted_from = None;
        (new.idle_rounds, new.nudged, new.claimed) = (self.idle_rounds, self.nudged, self.claimed);
        (new.worker, new.announced, new.evidence.first_commit) =
            (self.worker, self.announced, self.baseline);
        new.briefed_at = self.attached.then_some(self.started_at);
        // Format 1 did not note whether a person has spoken since.
        if matches!(new.state, LoopState::Ended(ending) if ending.is_ceiling()) {
            new.sequel = Sequel::None;
        }
        (new, self.log)
    }
}

/// The files of the loops before a session's latest.
pub fn earlier(store: &Store, session: &SessionId) -> impl Iterator<Item = PathBuf> + use<> {
    let is_record = |path: &PathBuf| file::named_after::<i64>(path, ".json").is_some();
    file::list(&store.session_dir(session).join("loops")).filter(is_record)
}

/// Gives each of a session's loops its folder. The caller holds the session's lock.
///
/// Until the link is written the old files are the truth, and this can be run again.
pub(super) fn migrate(store: &Store, latest: OldLoop) -> Result<LoopId> {
    let session = latest.session_id.clone();
    let mut copied = Vec::new();
    for path in earlier(store, &session) {
        // One that cannot be read stays where it is.
        if let Ok(Some(old)) = record::load::<OldLoop>(&path) {
            copy(store, old)?;
            copied.push(path);
        }
    }
    let id = copy(store, latest)?;
    link::write(store, &session, Some(&id))?;
    copied.iter().for_each(|path| drop(std::fs::remove_file(path)));
    let _ = std::fs::remove_dir(store.session_dir(&session).join("loops"));
    Ok(id)
}

fn copy(store: &Store, old: OldLoop) -> Result<LoopId> {
    let (mut new, entries) = old.upgrade();
    let folder = LoopFolder::of(store, &new.id);
    let _lock = Lock::acquire(&folder.path, PATIENCE)?;
    new.history_bytes = Some(folder.add_history(Some(0), &entries)?);
    folder.write_brief(&new.spec)?;
    index::add(store, &new)?;
    folder.save(&new)?;
    file::set_modified_at(&folder.record_path(), new.updated_at);
    Ok(new.id)
}

/// What the last sweep found.
#[derive(Serialize, Deserialize)]
pub(super) struct Migration {
    pub swept_at: Timestamp,
    /// The sessions that it had to leave as they were, or had no time for.
    pub left: BTreeSet<SessionId>,
}

impl Record for Migration {
    const VERSION: u32 = 2;
}

impl Migration {
    pub fn load(store: &Store) -> Option<Self> {
        record::load(&store.migration_path()).ok()?
    }
}

/// The sessions that may have loops of format 1.
pub fn candidates(store: &Store) -> BTreeSet<SessionId> {
    let Some(Migration { mut left, .. }) = Migration::load(store) else {
        return store.sessions().collect();
    };
    // A Claude Code can go on calling the old binary until it is restarted.
    left.extend(file::list(&store.live_dir()).filter_map(|path| live_name(&path)?.0.parse().ok()));
    left
}
