//! What stands in an item's box, or in its `passes` or `status`.

use super::plain_words;
use crate::sys;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Open,
    Ticked,
    Blocked,
    /// At the start it is the user's choice. Later it is the agent's, and so is like `Blocked`.
    Dropped,
}

impl Mark {
    /// `None` for one that we do not know.
    pub fn of(written: &str) -> Option<Self> {
        match written.trim().trim_end_matches('\u{fe0f}') {
            "x" | "X" | "✓" | "✔" | "✅" | "☑" => Some(Self::Ticked),
            "!" | "~" | "?" => Some(Self::Blocked),
            "" | "-" | "/" => Some(Self::Open),
            words => Self::of_status(words),
        }
    }

    pub fn of_status(written: &str) -> Option<Self> {
        Some(match plain_words(written).as_str() {
            "done" | "complete" | "completed" | "finished" | "pass" | "passed" | "passing" => {
                Self::Ticked
            }
            "pending" | "open" | "todo" | "to do" | "not started" | "in progress" | "wip"
            | "ready" | "review" | "planned" | "backlog" | "failing" | "failed" => Self::Open,
            "blocked" => Self::Blocked,
            "cancelled" | "canceled" | "deferred" | "skipped" => Self::Dropped,
            _ => return None,
        })
    }

    /// Of a field such as `passes`, which says yes or no.
    pub fn of_answer(written: &str) -> Option<Self> {
        let answer = sys::yes_or_no(written).map(|yes| if yes { Self::Ticked } else { Self::Open });
        answer.or_else(|| Self::of_status(written))
    }

    pub fn holds_back(self) -> bool {
        matches!(self, Self::Blocked | Self::Dropped)
    }
}
