//! Snapshots: the state of the work is saved before a compaction, and the model gets a
//! digest of it afterwards.

mod capture;
mod comm;
mod digest;
mod files;
mod held;
mod open_loop;
mod project;
mod reconcile;
mod record;
mod repository;
mod requests;
mod trail;
pub mod wording;

use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

pub use files::SnapshotFiles;
pub use record::Snapshot;

use crate::claude::hooks::event::{Author, Kind, Start, Tool};
use crate::claude::hooks::reply;
use crate::claude::hooks::work::WorkStep;
use crate::session::Call;
use crate::session::turn::Position;
use crate::storage::latest::{Latest, Stored};
use crate::sys::{clock, log};
use crate::text::redact;

/// A snapshot older than this is from an earlier compaction, one that failed.
const LONGEST_COMPACTION: Duration = Duration::from_secs(900);
/// For any one text in a snapshot.
const MAX_TEXT_BYTES: usize = 32 << 10;

pub fn on_event(call: &mut Call<'_>) -> Result<()> {
    let event = call.event;
    // The requests that were held back go first, so that this prompt is not among them.
    let given = match call.position.begins_turn() && !call.reply.is_refusal() {
        true => held::give(call),
        false => Ok(()),
    };
    match &event.kind {
        Kind::PostTool(Tool { step: Some(edit @ WorkStep::Edit(_)), .. }) => remember(call, edit),
        // A subagent has a context and a to-do list of its own.
        _ if !event.is_main_agent() => {}
        Kind::PostTool(Tool { step: Some(step), .. }) => remember(call, step),
        Kind::Prompt { text, author: Author::Person } if !call.reply.is_refusal() => {
            remember(call, &WorkStep::Request(text.clone()));
        }
        // What this event prints becomes an instruction to the summariser, so it says nothing.
        Kind::PreCompact { trigger, input } => {
            let mut snapshot = capture::take(call, trigger, input)?;
            save(call, &mut snapshot)?;
        }
        Kind::SessionStart { source: Start::Compact, .. } => restore(call)?,
        Kind::SessionStart { source: Start::Fork, .. } => inherit(call)?,
        Kind::Stop(_) if call.position == Position::Within || call.reply.continues() => {
            held::forget(call);
        }
        Kind::SessionStart { .. } => files(call).prune(call.config),
        Kind::PostCompact { summary } => add_summary(call, summary)?,
        _ => {}
    }
    given
}

fn files(call: &Call<'_>) -> SnapshotFiles {
    SnapshotFiles::of(&call.session.store, call.session.id())
}

/// A failure is not worth a line yet: the transcript may make up for it.
fn remember(call: &Call<'_>, step: &WorkStep) {
    if let Err(error) = trail::append(&files(call).trail(), step) {
        log::error(&format!("snapshot: {error:#}"));
    }
}

/// A fork's transcript can start from a summary. What came before is in its parent's snapshot.
fn inherit(call: &Call<'_>) -> Result<()> {
    let Some(origin) = &call.origin else { return Ok(()) };
    match SnapshotFiles::of(&call.session.store, &origin.session_id).latest()? {
        Some(snapshot) => trail::start_from(&files(call).trail(), snapshot.requests, snapshot.work),
        None => Ok(()),
    }
}

fn save(call: &Call<'_>, snapshot: &mut Snapshot) -> Result<()> {
    let files = files(call);
    files.add(snapshot)?;
    files.prune(call.config);
    let latest = Latest { store: &call.session.store, of: Stored::Snapshot };
    if let Err(error) = latest.set(&snapshot.workspace_root, &snapshot.session_id) {
        log::error(&format!("snapshot: {error:#}"));
    }
    log::decision("snapshot", "saved", None);
    Ok(())
}

/// The snapshot of the compaction that is under way.
fn pending(call: &mut Call<'_>) -> Option<Snapshot> {
    let files = files(call);
    let latest = files.path(files.numbers().pop()?);
    let snapshot: Snapshot = call.session.load(&latest).ok()??;
    let is_recent = clock::between(snapshot.taken_at, call.now) < LONGEST_COMPACTION;
    (is_recent && snapshot.summary.is_none()).then_some(snapshot)
}

/// If nothing was saved, it is tried again here, where the user can be told why it fails.
/// The model gets its digest either way.
fn restore(call: &mut Call<'_>) -> Result<()> {
    let (mut snapshot, saved) = match pending(call) {
        Some(snapshot) => (snapshot, Ok(())),
        None => {
            let mut snapshot = capture::take(call, "unknown", &Value::Null)?;
            let saved = save(call, &mut snapshot);
            (snapshot, saved)
        }
    };
    // The transcript lagged when the snapshot was taken, and has caught up by now.
    let requests = trail::settle(&files(call).trail(), &call.session).requests;
    if snapshot.requests != requests {
        snapshot.requests = requests;
        let _ = saved.is_ok().then(|| files(call).replace(&snapshot));
    }
    let path = saved.is_ok().then(|| files(call).path(snapshot.number));
    let room = call.config.settings.digest_chars.0 as usize;
    let preamble = wording::preamble(path.as_deref());
    let digest = digest::fit(&preamble, &wording::sections(&snapshot), room);
    held::forget(call);
    let rest = digest.without_requests();
    let is_held = saved.is_ok() && held::hold(call, &snapshot, room - reply::length(&rest));
    call.reply.instruct(if is_held { rest } else { digest.whole() });
    call.reply.tell(match saved {
        Ok(()) => wording::restored(&snapshot),
        Err(error) => wording::not_saved(&error),
    });
    log::decision("snapshot", "restored", None);
    Ok(())
}

fn add_summary(call: &mut Call<'_>, summary: &str) -> Result<()> {
    let Some(mut snapshot) = pending(call) else { return Ok(()) };
    snapshot.summary = Some(redact::excerpt(summary, record::MAX_SUMMARY_BYTES));
    files(call).replace(&snapshot)
}
