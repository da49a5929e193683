//! Loops as the status shows them. These fields are a promise.

use std::collections::HashSet;
use std::sync::Arc;

use serde::Serialize;

use super::look::{Inputs, Known};
use super::memo::Memo;
use crate::claude::SessionId;
use crate::claude::hooks::background::Awaited;
use crate::loops::store::{LoopFolder, index, link, unrecorded};
use crate::loops::view::PlanView;
use crate::loops::{Loop, LoopId, Verdict, find};
use crate::session::Live;
use crate::storage::Store;
use crate::sys::clock::Timestamp;
use crate::sys::process::Process;
use crate::text::redact::Redacted;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Progress {
    pub id: LoopId,
    pub name: String,
    pub state: &'static str,
    pub reason: Option<&'static str>,
    pub verdict: Option<Verdict>,
    pub round: u32,
    pub continuations: u32,
    pub rounds: Option<u32>,
    pub max: Option<u32>,
    pub plan: Option<PlanView>,
    pub tokens: Option<u64>,
    pub budget: Option<u64>,
    pub retry_at: Option<Timestamp>,
    pub awaiting: Option<Awaited>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RecentLoop {
    #[serde(flatten)]
    pub progress: Progress,
    pub session_id: SessionId,
    pub cwd: String,
    pub started_at: Timestamp,
    pub updated_at: Timestamp,
    /// Its question, or why it has paused or ended.
    pub detail: Option<Redacted>,
    /// Never for a job's loop: it is the job that is answered, accepted or dropped.
    pub needs_user: bool,
    /// Its session is among those that are running.
    pub is_open: bool,
}

impl Progress {
    pub fn if_open(shown: &Loop) -> Option<Self> {
        (!shown.status().is_ended()).then(|| Self::of(shown))
    }

    /// For a loop that has ended since the user's last prompt.
    pub fn if_just_ended(shown: &Loop) -> Option<Self> {
        (shown.status().is_ended() && shown.is_unanswered()).then(|| Self::of(shown))
    }

    pub fn of(shown: &Loop) -> Self {
        Self {
            id: shown.id.clone(),
            name: shown.name(),
            state: shown.status().name(),
            reason: shown.status().reason(),
            verdict: shown.verdict(),
            round: shown.round(),
            continuations: shown.continuations(),
            rounds: shown.spec.rounds,
            max: shown.shown_max(),
            plan: PlanView::of(shown),
            tokens: shown.known_tokens(),
            budget: shown.limits().budget,
            retry_at: shown.retry_at(),
            awaiting: shown.awaited(),
        }
    }
}

/// Reads again only the loops that have changed since its last look.
#[derive(Default)]
pub struct Reader {
    links: Memo<LoopId>,
    of_sessions: Memo<Arc<Loop>>,
    recent: Memo<Arc<Loop>>,
}

impl Reader {
    /// Only the links are all in watched folders.
    pub(super) fn note_changes(&mut self, known: &Known<'_>) {
        self.links.note_changes(known.changed_files.as_ref());
    }

    /// The loop that runs in this session and process, or that has halted in this session.
    pub fn of_session(
        &mut self,
        store: &Store,
        live: &Live,
        inputs: &mut Inputs,
    ) -> Option<Arc<Loop>> {
        inputs.folders.push(store.session_dir(&live.session_id));
        let link = link::path(store, &live.session_id);
        let id = self.links.get(&link, |_| find::linked_id(store, &live.session_id).ok()?)?;
        let folder = LoopFolder::of(store, &id);
        inputs.folders.push(folder.path.clone());
        let stored = self.of_sessions.get(&folder.record_path(), |_| load(&folder))?;
        let linked = as_it_stands(store, stored, |holder| Some(holder) == live.process.as_ref());
        // One session id can be live in two processes, and an active loop runs in only one.
        let is_here = !linked.is_active()
            || linked.process().is_none()
            || linked.process() == live.process.as_ref();
        (linked.session_id() == &live.session_id && is_here).then_some(linked)
    }

    /// `sessions`, and the processes in `inputs`, are known to be running.
    pub fn recent(
        &mut self,
        store: &Store,
        sessions: &HashSet<&SessionId>,
        inputs: &mut Inputs,
    ) -> Vec<RecentLoop> {
        inputs.folders.extend([store.open_loops_dir(), store.recent_loops_dir()]);
        let ids: HashSet<LoopId> = index::open(store).chain(index::recently_ended(store)).collect();
        let mut recent = Vec::new();
        for folder in ids.iter().map(|id| LoopFolder::of(store, id)) {
            let Some(stored) = self.recent.get(&folder.record_path(), |_| load(&folder)) else {
                inputs.folders.push(folder.path);
                continue;
            };
            let is_open = sessions.contains(stored.session_id());
            let holder: Option<Process> =
                stored.holder().filter(|holder| !inputs.processes.contains(holder)).cloned();
            let shown = as_it_stands(store, stored, |_| holder.is_none());
            if !is_open && (!shown.status().is_ended() || shown.needs_user()) {
                inputs.folders.push(folder.path);
                inputs.processes.extend(holder.filter(|_| shown.holder().is_some()));
            }
            let time_left = index::stays_recent_for(shown.updated_at());
            time_left.into_iter().for_each(|time| inputs.expire_in(time));
            if time_left.is_some() || shown.holder().is_some() || index::outlasts_a_day(&shown) {
                recent.push(RecentLoop::of(&shown, is_open));
            }
        }
        recent.sort_by_key(|shown| {
            (std::cmp::Reverse(shown.updated_at), shown.progress.id.to_string())
        });
        recent
    }

    pub fn forget_unused(&mut self) {
        self.links.forget_unused();
        self.of_sessions.forget_unused();
        self.recent.forget_unused();
    }
}

fn load(folder: &LoopFolder) -> Option<Arc<Loop>> {
    Some(folder.load().ok()??.without_long_texts().into())
}

/// Spares the look at a holder that is known to be running.
fn as_it_stands(
    store: &Store,
    stored: Arc<Loop>,
    is_running: impl Fn(&Process) -> bool,
) -> Arc<Loop> {
    if stored.holder().is_none_or(is_running) && unrecorded::failed_stop(store, &stored).is_none() {
        return stored;
    }
    unrecorded::as_it_stands(store, Loop::clone(&stored)).into()
}

impl RecentLoop {
    fn of(shown: &Loop, is_open: bool) -> Self {
        Self {
            progress: Progress::of(shown),
            session_id: shown.session_id().clone(),
            cwd: shown.project().to_string_lossy().into(),
            started_at: shown.started_at,
            updated_at: shown.updated_at(),
            detail: shown.detail(),
            needs_user: shown.needs_user() && !shown.is_job(),
            is_open,
        }
    }
}
