//! What Claude Code is asking the user, by each of the names that it has for that.

use serde::{Deserialize, Serialize};

use super::event::Tool;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dialog {
    Permission,
    Question,
    /// A menu such as `/model`, or a kind that we do not know.
    Other,
}

impl Dialog {
    /// A question arrives as a request for permission to use the tool that asks it.
    pub fn about(tool: &Tool) -> Self {
        if asks_question(&tool.name) { Self::Question } else { Self::Permission }
    }

    pub fn of_notification(kind: &str) -> Option<Self> {
        match kind {
            "permission_prompt" => Some(Self::Permission),
            "elicitation_dialog" => Some(Self::Question),
            _ => None,
        }
    }

    /// From the words in a session file.
    pub(in crate::claude) fn described_as(words: &str) -> Self {
        match words {
            "permission prompt" => Self::Permission,
            "input needed" => Self::Question,
            _ => Self::Other,
        }
    }
}

pub fn asks_question(tool: &str) -> bool {
    tool == "AskUserQuestion"
}

/// Whether a notification of this kind says that the input box is waiting for a prompt.
pub fn notifies_of_idleness(kind: &str) -> bool {
    kind == "idle_prompt"
}
