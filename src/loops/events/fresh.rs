//! Under `run`: ending a Claude Code between rounds, and telling the next one what it needs.

use anyhow::{Context, Result};

use super::access::send;
use super::answer;
use crate::claude::host::env::FRESH_MARKER;
use crate::loops::Sender;
use crate::loops::rules::{Action, News, Round};
use crate::loops::store::{LockedLoop, LoopFolder};
use crate::loops::wording::model;
use crate::session::Call;
use crate::sys::file::{self, Durability};
use crate::sys::{self};
use crate::text::redact::Redacted;

/// Whether `run --fresh` wants a new context for the next round.
pub fn is_wanted_after(news: &News) -> bool {
    news.ends_context && sys::flag(FRESH_MARKER)
}

/// Lets the turn end, and keeps the continuation for the next Claude Code.
pub fn hand_over(
    call: &mut Call<'_>,
    mut locked: LockedLoop,
    round: &Round,
    news: &News,
    command_output: Option<&str>,
) -> Result<()> {
    // The summary cuts the message, and half of a secret is not recognised.
    let message = Redacted::new(&round.message);
    let summary = is_wanted_after(news).then(|| model::context_summary(news.item_left(), &message));
    send(call, &mut locked, Sender::Machine, Action::HandOver(summary))?;
    let command_output = command_output.map(Redacted::new);
    let handover = answer::brief(call, locked.get(), |brief| {
        brief.continuation(news, command_output.as_deref())
    });
    let path = LoopFolder::of(&call.session.store, &locked.get().id).handover_path();
    file::write_atomic(&path, handover.as_bytes(), 0o600, Durability::Ordered)
        .with_context(|| format!("cannot write {}", path.display()))
}
