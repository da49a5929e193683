//! `run --fresh`: ending a context, and telling the next one what it needs.

use anyhow::{Context, Result};

use super::{answer, send};
use crate::claude::env::FRESH_MARKER;
use crate::loops::Loop;
use crate::loops::rules::{Action, News, Round, Sender};
use crate::loops::store::{LockedLoop, LoopFolder};
use crate::loops::wording::model;
use crate::session::Call;
use crate::sys;
use crate::sys::file::{self, Durability};
use crate::sys::process::Process;
use crate::text::redact::Redacted;

const MAX_HANDOVER_BYTES: u64 = 64 << 10;

/// The `run` that is to start a new context, if one is due.
pub fn supervisor_for(current: &Loop, news: &News) -> Option<Process> {
    let pid = sys::var(FRESH_MARKER)?.parse().ok()?;
    let is_due = match &current.evidence.latest.plan {
        Some(plan) => news.finished_item.is_some() && plan.next.is_some(),
        None => true,
    };
    // Only the context that made a change can explain it.
    Process::find(pid).filter(|_| is_due && !current.evidence.awaits_answer)
}

/// Lets the turn end, and keeps the continuation for the next context.
pub fn hand_over(
    call: &mut Call<'_>,
    mut locked: LockedLoop,
    supervisor: Process,
    round: &Round,
    news: &News,
    command_output: Option<&str>,
) -> Result<()> {
    // The summary cuts the message, and half of a secret is not recognised.
    let message = Redacted::new(&round.message);
    let summary = model::context_summary(news.finished_item.as_deref(), &message);
    send(call, &mut locked, Sender::Machine, Action::HandOver { supervisor, summary })?;
    let command_output = command_output.map(Redacted::new);
    let handover = answer::brief(call, locked.get(), |brief| {
        brief.continuation(news, command_output.as_deref())
    });
    let path = LoopFolder::of(&call.session.store, &locked.get().id).handover_path();
    file::write_atomic(&path, handover.as_bytes(), 0o600, Durability::Ordered)
        .with_context(|| format!("cannot write {}", path.display()))
}

/// What the last context left for this one. Answers only once.
pub fn take_handover(call: &Call<'_>, current: &Loop) -> Option<String> {
    let path = LoopFolder::of(&call.session.store, &current.id).handover_path();
    let handover = file::read_text(&path, MAX_HANDOVER_BYTES).ok()??;
    std::fs::remove_file(path).ok().map(|()| handover)
}
