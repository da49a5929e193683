//! What Claude Code wraps around a prompt, and what that says about its author.

/// Our `rewakeMessage` in `modules/hooks.json`, by which a wake is recognised.
const WAKE_MESSAGE: &str = "claude-hooks wake:";
/// The same, in a registration of revision 1.
const HAND_OFF_MESSAGE: &str = "claude-hooks cache hand-off:";

/// What the sleeper says when it wakes a session for its loop. The prompt's hook adds the rest.
pub const LOOP_WAKE: &str = "the user's loop goes on.";

/// What `claude-hooks run` puts before the user's task, and before their message at a resume.
pub const RUN_LEAD_IN: &str = "Work on this until it is done:";
pub const RESUME_LEAD_IN: &str = "Carry on with the loop's task.";

/// Who wrote a prompt. All but the first are machines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    Person,
    /// Background work has finished, or some other hook woke the model.
    FinishedWork,
    /// Claude Code goes on by itself after a usage limit.
    LimitReset,
    /// `/loop`, or a wake-up that the agent has set.
    Scheduler,
    OtherAgent,
    /// Our own sleeper, for a hand-off.
    Wake,
    /// Our own sleeper, for a loop.
    LoopWake,
}

const OPENINGS: [(&str, Author); 11] = [
    ("<task-notification>", Author::FinishedWork),
    ("Your claude.ai usage limit has reset", Author::LimitReset),
    // The scheduler puts these in place of a `/loop` with no prompt, or of a missed task.
    ("# Autonomous loop ", Author::Scheduler),
    ("# /loop tick", Author::Scheduler),
    ("The following one-shot scheduled task", Author::Scheduler),
    ("Another Claude session sent a message", Author::OtherAgent),
    ("<agent-message", Author::OtherAgent),
    ("<channel ", Author::OtherAgent),
    ("<coordinator-task", Author::OtherAgent),
    ("<cross-session-message", Author::OtherAgent),
    ("<teammate-message", Author::OtherAgent),
];

impl Author {
    /// As far as the text tells. An ordinary scheduled prompt looks like a person's.
    pub(super) fn of(prompt: &str) -> Self {
        let opening = OPENINGS.iter().find(|(opening, _)| prompt.starts_with(opening));
        let is_wake = || {
            [WAKE_MESSAGE, HAND_OFF_MESSAGE].iter().any(|message| prompt.contains(message))
                && !prompt.contains("<task-id>")
        };
        match opening {
            Some((_, Self::FinishedWork)) if is_wake() && prompt.contains(LOOP_WAKE) => {
                Self::LoopWake
            }
            Some((_, Self::FinishedWork)) if is_wake() => Self::Wake,
            Some((_, author)) => *author,
            None => Self::Person,
        }
    }
}

/// A prompt without what Claude Code and an editor have added to it.
pub(super) fn as_typed(prompt: String) -> String {
    let prompt = without_paste_tags(prompt);
    let mut typed = prompt.as_str();
    while let Some(rest) = after_editor_block(typed) {
        typed = rest;
    }
    if typed.len() == prompt.len() { prompt } else { typed.into() }
}

/// What follows a leading block such as `<ide_opened_file>…</ide_opened_file>`.
fn after_editor_block(prompt: &str) -> Option<&str> {
    let (name, rest) = prompt.trim_start().strip_prefix("<ide_")?.split_once('>')?;
    Some(rest.split_once(&format!("</ide_{name}>"))?.1.trim_start())
}

/// Newer versions put tags and blank lines around a paste.
fn without_paste_tags(prompt: String) -> String {
    const OPENING: &str = "\n\n<pasted_content id=\"";
    if !prompt.contains(OPENING) {
        return prompt;
    }
    let mut pieces = prompt.split(OPENING);
    let mut typed = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let paste = piece
            .split_once("\">\n")
            .and_then(|(id, rest)| rest.split_once(&format!("</pasted_content id=\"{id}\">")));
        match paste {
            Some((pasted, after)) => {
                typed.extend([pasted, after.strip_prefix("\n\n").unwrap_or(after)]);
            }
            None => typed.extend([OPENING, piece]),
        }
    }
    typed
}
