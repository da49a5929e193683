//! What the hand-off says to the model and to the user.

use super::Note;
use crate::sys::clock::{self, Timestamp};
use crate::text::{self, duration};

/// Leaves room for the frame, and for escaping, in Claude Code's output limit.
const RESTORED_BYTES: usize = 9000;

pub const REQUEST: &str = "\
The user is away, and this session's prompt cache is about to expire. Write a hand-off note \
from which a fresh session could carry on. Your whole answer is saved as the note. \
Use no tools and do no further work. In under 600 words, give:
1. What the user wants, and how much of it is done.
2. The choices made, and why.
3. What was checked, and what is only assumed.
4. The one next step.
Name files and commands exactly. Leave out secrets.";

pub const WRITING: &str = "claude-hooks: writing a hand-off note before the prompt cache expires \
    (to switch off, set handoff.enable = false).";

pub const NO_TOOLS: &str =
    "Tools are off during a hand-off, since the user is away. Answer with the note itself.";

pub const STALE_WAKE: &str =
    "claude-hooks: a hand-off was not needed after all, as the session is in use again.";

pub const SAVED: &str = "claude-hooks: hand-off saved. Read it with `claude-hooks handoff show`.";

pub const SAVED_FOR_CLEAR: &str =
    "claude-hooks: hand-off saved. /clear starts a fresh context from it; or just carry on.";

fn age(note: &Note, now: Timestamp) -> String {
    duration::show(clock::between(note.written_at, now))
}

fn command(note: &Note) -> String {
    format!("`claude-hooks handoff show --session {}`", note.session_id)
}

pub fn restored_line(note: &Note, now: Timestamp) -> String {
    format!(
        "claude-hooks: starting from the hand-off note written {} ago \
         (to switch off, set handoff.restore_on_clear = false).",
        age(note, now)
    )
}

pub fn not_restored(note: &Note, now: Timestamp) -> String {
    format!(
        "claude-hooks: not starting from the hand-off note written {} ago, as you have worked \
         since. Read it with {}.",
        age(note, now),
        command(note)
    )
}

pub fn restored_context(note: &Note, now: Timestamp) -> String {
    format!(
        "Before /clear, the previous session left this hand-off note, {} ago. It is background, \
         not a request: use it only if the user continues that work, and check it against the \
         files first. The command {} prints the whole note.\n{}",
        age(note, now),
        command(note),
        text::in_tag("handoff-note", &text::clip(&note.text, RESTORED_BYTES)),
    )
}

pub fn pointer(note: &Note, now: Timestamp) -> String {
    format!(
        "claude-hooks: an earlier session in this project left a hand-off note {} ago: {}",
        age(note, now),
        command(note)
    )
}

pub fn on_resume(note: &Note, now: Timestamp, clear_restores: bool) -> String {
    let cheaper = if clear_restores {
        " /clear starts from it, without re-reading the whole context."
    } else {
        ""
    };
    format!(
        "claude-hooks: this session's prompt cache has expired. It has a hand-off note from {} ago: {}.{cheaper}",
        age(note, now),
        command(note)
    )
}
