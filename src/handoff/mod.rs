//! The cache hand-off: an idle session writes a note while its context is still cheap
//! to read, and a fresh one starts from that note.

pub mod alarm;
mod note;
pub mod watch;
mod wording;

use anyhow::{Context, Result};

pub use note::{Note, NoteState};

use self::watch::Reaction;
use crate::claude::hooks::event::{Kind, Start};
use crate::claude::host::env;
use crate::claude::host::lineage::Passage;
use crate::claude::transcript::Usage;
use crate::config::Settings;
use crate::session::Call;
use crate::session::idle::IdlePhase;
use crate::sys::log;
use crate::text::redact;

pub fn on_event(call: &mut Call<'_>) -> Result<()> {
    let event = call.event;
    let idleness = &mut call.session.live.handoff;
    let was_in_turn = idleness.phase == IdlePhase::Working;
    match (idleness.observe(event, call.position, &call.reply, call.now), &event.kind) {
        // An older registration says this itself.
        (Reaction::AnnounceWake, _) if !call.registered.is_outdated => {
            call.reply.tell(wording::WRITING)
        }
        (Reaction::BlockStaleWake, _) => call.reply.refuse(wording::STALE_WAKE),
        (Reaction::DenyTool, _) => call.reply.refuse(wording::NO_TOOLS),
        (Reaction::SaveNote, Kind::Stop(stop)) => return save(call, &stop.message),
        _ => {}
    }
    let is_writing = call.session.live.handoff.is_writing();
    match event.kind {
        Kind::Prompt { .. } if !call.reply.is_refusal() && !is_writing => outdate(call),
        // A `!command` is the user's work too, and has no prompt event.
        Kind::Stop(_) if call.position.begins_turn() && !was_in_turn => outdate(call),
        Kind::SessionStart { source: Start::Clear, .. } => restore(call),
        Kind::SessionStart { source: Start::Startup, .. } => point_to_latest(call),
        Kind::SessionStart { source: Start::Resume, cache_expired } => mention(call, cache_expired),
        _ => Ok(()),
    }
}

fn save(call: &mut Call<'_>, answer: &str) -> Result<()> {
    anyhow::ensure!(!answer.trim().is_empty(), "the model answered with no note");
    let note = Note {
        session_id: call.session.id().clone(),
        workspace_root: call.session.live.workspace_root.clone(),
        written_at: call.now,
        state: NoteState::Current,
        text: redact::excerpt(answer.trim(), note::MAX_BYTES),
        unknown: Default::default(),
    };
    // Refuses to replace a note of a newer format.
    own_note(call)?;
    note.publish(&call.session.store).context("the note was not saved")?;
    log::decision("hand-off", "saved", None);
    let restores = call.config.settings.restore_on_clear;
    call.reply.tell(if restores { wording::SAVED_FOR_CLEAR } else { wording::SAVED });
    Ok(())
}

fn own_note(call: &mut Call<'_>) -> Result<Option<Note>> {
    let path = Note::path(&call.session.store, call.session.id());
    call.session.load(&path)
}

fn is_current(note: &Note) -> bool {
    note.state == NoteState::Current
}

fn outdate(call: &mut Call<'_>) -> Result<()> {
    match own_note(call)?.filter(is_current) {
        Some(mut note) => note.mark(NoteState::Outdated, &call.session.store),
        None => Ok(()),
    }
}

fn restore(call: &mut Call<'_>) -> Result<()> {
    let store = &call.session.store;
    let origin = call.origin.as_ref().filter(|origin| origin.passage == Passage::Cleared);
    let Some(origin) = origin.filter(|_| call.config.settings.restore_on_clear) else {
        return Ok(());
    };
    let cleared = &origin.session_id;
    let _lock = store.lock(cleared)?;
    let Some(mut note) = Note::load(store, cleared)? else { return Ok(()) };
    match note.state {
        NoteState::Current => {
            note.mark(NoteState::Restored, store)?;
            log::decision("hand-off", "restored", None);
            call.reply.tell(wording::restored_line(&note, call.now));
            call.reply.instruct(wording::restored_context(&note, call.now));
        }
        // The user was told that `/clear` would start from it.
        NoteState::Outdated => call.reply.tell(wording::not_restored(&note, call.now)),
        NoteState::Restored => {}
    }
    Ok(())
}

/// `claude -p` would wait for the sleeper, and print the note in place of its answer.
fn is_attended(settings: &Settings) -> bool {
    !env::is_headless() || settings.handoff_headless
}

fn point_to_latest(call: &mut Call<'_>) -> Result<()> {
    if !is_attended(&call.config.settings) {
        return Ok(());
    }
    let root = &call.session.live.workspace_root;
    if let Some(note) = Note::latest_in_project(&call.session.store, root)?.filter(is_current) {
        let line = wording::pointer(&note, call.now);
        call.reply.tell(&line);
        call.reply.instruct(format!("{line} (read it only if the user continues that work)"));
    }
    Ok(())
}

fn mention(call: &mut Call<'_>, cache_expired: Option<bool>) -> Result<()> {
    let Some(note) = own_note(call)?.filter(|note| note.state != NoteState::Outdated) else {
        return Ok(());
    };
    // Older versions do not say.
    let expired = cache_expired.or_else(|| {
        let usage = Usage::read(call.event.transcript.as_deref()?)?;
        Some(usage.cache_expires_at()? <= call.now)
    });
    if expired == Some(true) {
        let clear_restores = call.config.settings.restore_on_clear && is_current(&note);
        call.reply.tell(wording::on_resume(&note, call.now, clear_restores));
    }
    Ok(())
}
