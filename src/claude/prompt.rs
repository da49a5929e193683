//! What Claude Code wraps around a prompt, and what that says about its sender.

/// Our `rewakeMessage` in `modules/hooks.json`, by which a wake is recognised.
pub const WAKE_MESSAGE: &str = "claude-hooks cache hand-off:";

/// Not every prompt is a person's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sender {
    Person,
    /// Background work has finished, or some other hook woke the model.
    Background,
    /// Our own sleeper.
    Wake,
}

impl Sender {
    pub(super) fn of(prompt: &str) -> Self {
        if !prompt.starts_with("<task-notification>") {
            Self::Person
        } else if prompt.contains(WAKE_MESSAGE) && !prompt.contains("<task-id>") {
            Self::Wake
        } else {
            Self::Background
        }
    }
}

/// A prompt without the tags and blank lines that newer versions put around a paste.
pub(super) fn as_typed(prompt: String) -> String {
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
