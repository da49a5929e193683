//! The user's words, held back after a compaction between turns.
//!
//! If the user has just rewound, nothing says so until the compaction's own line is in the
//! transcript, and Claude Code writes that after the last hook. So the words go with the next turn.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Snapshot, digest, files, trail, wording};
use crate::claude::transcript::{self, conversation};
use crate::session::Call;
use crate::sys::record::{self, Record};
use crate::sys::wait;

#[derive(Serialize, Deserialize)]
struct Held {
    /// What the rest of the digest has left.
    room: usize,
    /// Its size when the compaction ended. `None` once the requests are settled.
    transcript_bytes: Option<u64>,
}

impl Record for Held {}

fn path(call: &Call<'_>) -> PathBuf {
    call.session.dir().join("held-requests.json")
}

/// Whether the words now wait. A turn that is running has shown any rewind, and needs them now.
pub fn hold(call: &Call<'_>, snapshot: &Snapshot, room: usize) -> bool {
    let live = &call.session.live;
    // Before 2.1.337 a turn that ended in Esc still seems open.
    let is_between_turns = !live.turn.open || snapshot.trigger == "manual";
    let transcript = live.transcript.as_deref().and_then(|path| path.metadata().ok());
    let held = transcript.map(|file| Held { room, transcript_bytes: Some(file.len()) });
    is_between_turns && held.is_some_and(|held| record::save(&path(call), &held).is_ok())
}

/// Not at the prompt, since an early Esc takes that back along with what we added to it.
pub fn forget(call: &Call<'_>) {
    let _ = std::fs::remove_file(path(call));
}

/// At the start of a turn.
pub fn give(call: &mut Call<'_>) -> Result<()> {
    let Some(held) = call.session.load::<Held>(&path(call))? else { return Ok(()) };
    let Some(mut snapshot) = files(call).latest()? else { return Ok(()) };
    let mut stored = Ok(());
    // Only once: by a second time, the transcript has a prompt that is not yet seen to be withdrawn.
    if let Some((size, transcript)) =
        held.transcript_bytes.zip(call.session.live.transcript.clone())
    {
        let is_written = || conversation::has_compacted_since(&transcript, size).then_some(());
        call.session.run_unlocked(|| wait::briefly_for(transcript::LAG, is_written))?;
        snapshot.requests = trail::settle(&files(call).trail(), &call.session).requests;
        let settled = Held { transcript_bytes: None, ..held };
        stored = files(call).replace(&snapshot).and_then(|()| record::save(&path(call), &settled));
    }
    let words = wording::requests(&snapshot.requests.all());
    if !words.items.is_empty() {
        let room = wording::HELD_PREAMBLE.len() + held.room;
        call.reply.instruct(digest::fit(wording::HELD_PREAMBLE, &[words], room).whole());
    }
    stored
}
