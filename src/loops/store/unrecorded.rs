//! A loop that has stopped, though its record could not be told: its Claude Code or its Stop
//! hook was killed, or the disk was full.

use std::time::Duration;
use std::{fs, io};

use super::folder::LoopFolder;
use crate::config::Settings;
use crate::loops::rules::{self, Action, Input};
use crate::loops::{Cause, Loop, LoopId, Pause, Sender};
use crate::storage::Store;
use crate::sys::clock::{self, Timestamp};
use crate::sys::process::Process;

/// A container may be long gone, and nothing outside it can tell.
const UNSEEN_FOR: Duration = Duration::from_secs(86_400);

/// The loop as a reader should show it, whether or not a writer has caught up with it.
pub fn as_it_stands(store: &Store, stored: Loop) -> Loop {
    match missed_input(store, &stored) {
        Some((input, at)) => rules::advance(&stored, input, &Settings::default(), at).after,
        None => stored,
    }
}

/// What the loop has not been told, and when that happened.
pub(super) fn missed_input(store: &Store, stored: &Loop) -> Option<(Input, Timestamp)> {
    let action = match failed_stop(store, stored) {
        Some(cause) => Action::Pause(Pause::Fault, Some(cause)),
        None if is_orphaned(stored) => Action::Abandon,
        None => return None,
    };
    let last_seen = stored.spending().grew_at.unwrap_or_default().max(stored.updated_at());
    let seat = Some(stored.seat());
    Some((Input { sender: Sender::Machine, action, seat, is_seen: false }, last_seen))
}

/// Whether the process that holds it was killed, which no event reports.
pub fn is_orphaned(stored: &Loop) -> bool {
    let is_forgotten = || clock::between(stored.updated_at(), clock::now()) > UNSEEN_FOR;
    stored.holder().is_some_and(|process| {
        process.has_ended() || (process.is_out_of_sight() && stored.is_active() && is_forgotten())
    })
}

/// Leaves a symbolic link to the error's number, which a full disk still has room for. The loop's
/// next entry in its history removes it.
pub fn mark_unsaved_stop(store: &Store, id: &LoopId, error: &anyhow::Error) {
    if let Some(errno) = error.root_cause().downcast_ref().and_then(io::Error::raw_os_error) {
        let mark = LoopFolder::of(store, id).unsaved_stop_path();
        let _ = std::os::unix::fs::symlink(errno.to_string(), mark);
    }
}

/// Why the last Stop of a loop that is stored as active sent nobody back, if that is known.
pub fn failed_stop(store: &Store, stored: &Loop) -> Option<Cause> {
    unsaved_stop(store, stored).or_else(|| {
        let has_outlived =
            |hook: &&Process| hook.has_ended() && stored.process().is_some_and(Process::is_alive);
        let hook = stored.worker().filter(has_outlived)?;
        // It may have finished since a reader with no lock loaded the record.
        let latest = LoopFolder::of(store, &stored.id).load().ok()??;
        (latest.worker() == Some(hook)).then_some(Cause::HookKilled)
    })
}

fn unsaved_stop(store: &Store, stored: &Loop) -> Option<Cause> {
    stored.is_active().then_some(())?;
    let target = fs::read_link(LoopFolder::of(store, &stored.id).unsaved_stop_path()).ok()?;
    Some(Cause::Unsaved { folder: store.root().into(), errno: target.to_str()?.parse().ok()? })
}
