//! Stopping an agent whose limits cannot be kept, as when the state folder is full or gone.
//!
//! The records cannot tell of their own loss. So a session that is under a budget or a deadline
//! also has an empty file in the temporary folder, whose length counts the failures in a row.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::PathBuf;

use crate::claude::hooks::event::{Event, Kind};
use crate::claude::hooks::reply::Reply;
use crate::loops::wording::user;
use crate::sys::{self, log};

/// One failure may be a busy lock, and costs only one request.
const FAILURES_TO_TRIP: u64 = 2;

fn path(event: &Event) -> PathBuf {
    std::env::temp_dir().join(format!("claude-hooks-limits-{}", event.session_id))
}

/// `None` unless it is armed.
fn failures(event: &Event) -> Option<u64> {
    let mark = fs::symlink_metadata(path(event)).ok()?;
    (mark.is_file() && mark.uid() == sys::user::id()).then_some(mark.len())
}

/// False if that failed.
fn set_failures(event: &Event, count: u64) -> bool {
    let is_new = failures(event).is_none();
    let mark = File::options().write(true).create_new(is_new).mode(0o600).open(path(event));
    // A full disk has room for this, as no data is written.
    let written = mark.and_then(|mark| mark.set_len(count));
    written
        .inspect_err(|error| {
            log::error(&format!("cannot write {}: {error}", path(event).display()))
        })
        .is_ok()
}

pub fn is_armed(event: &Event) -> bool {
    failures(event).is_some()
}

pub fn has_tripped(event: &Event) -> bool {
    failures(event) >= Some(FAILURES_TO_TRIP)
}

pub fn set_armed(event: &Event, is_wanted: bool) {
    match (is_armed(event), is_wanted) {
        (false, true) => _ = set_failures(event, 0),
        (true, false) => drop(fs::remove_file(path(event))),
        _ => {}
    }
}

/// The limits were kept at this answer.
pub fn note_success(event: &Event) {
    if failures(event) > Some(0) {
        set_failures(event, 0);
    }
}

/// For an event that no loop could take in. True if the user is owed a notice of what it did.
pub fn note_failure(event: &Event, why: &str, reply: &mut Reply) -> bool {
    match event.kind {
        Kind::ToolBatch => {
            let Some(count) = failures(event).map(|before| before + 1) else { return false };
            let count = if set_failures(event, count) { count } else { FAILURES_TO_TRIP };
            if count >= FAILURES_TO_TRIP {
                reply.end_turn(user::limits_not_kept(why));
            }
            return count == FAILURES_TO_TRIP;
        }
        _ if event.typed_prompt().is_some() => set_armed(event, false),
        Kind::Prompt { .. } if has_tripped(event) => reply.refuse(user::limits_not_kept(why)),
        Kind::SessionEnd(_) => set_armed(event, false),
        _ => {}
    }
    false
}
