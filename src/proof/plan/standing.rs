//! How a loop's plan stands, as its record keeps it.

use serde::{Deserialize, Serialize};

use crate::text::redact::Redacted;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlanStanding {
    pub done: usize,
    pub total: usize,
    /// `None` if all that is left is set aside, or waits for what is.
    pub next: Option<Next>,
    /// The file that `next` is in, if the agent has moved it out of the plan's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved_to: Option<String>,
    /// Some of the items that are gone, and still owed.
    pub removed: Vec<String>,
    /// In the plan's order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub set_aside: Vec<SetAside>,
    /// The sign of each owed item's state.
    pub ticks: String,
    /// Why the file could not be read. Every item is then owed.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Next {
    /// Among all of the plan's items.
    #[serde(default)]
    pub index: usize,
    pub title: String,
    /// Its heading or id, and its steps. May be empty.
    pub detail: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SetAside {
    pub item: Next,
    /// What the agent has written beside it, if the file shows it as blocked or excused.
    pub note: Option<Redacted>,
    /// What the agent asked while this was its item.
    pub question: Option<Redacted>,
    /// The item is then open again, and the same note does not set it aside a second time.
    pub is_answered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ItemState {
    Done,
    /// Done, with its words changed.
    Reworded,
    Open,
    SetAside,
}

impl ItemState {
    pub fn is_done(self) -> bool {
        matches!(self, Self::Done | Self::Reworded)
    }

    pub fn sign(self) -> char {
        match self {
            Self::Done => 'x',
            Self::Reworded => 'r',
            Self::Open => '-',
            Self::SetAside => '!',
        }
    }

    pub fn of_sign(sign: char) -> Self {
        let states = [Self::Done, Self::Reworded, Self::SetAside];
        states.into_iter().find(|state| state.sign() == sign).unwrap_or(Self::Open)
    }
}

impl SetAside {
    pub fn why(&self) -> &str {
        let mut reasons = self.question.iter().chain(&self.note);
        reasons.find(|why| !why.is_empty()).map_or("no reason was given", |why| why)
    }
}

impl PlanStanding {
    pub fn is_finished(&self) -> bool {
        self.problem.is_none() && self.done == self.total
    }

    /// Whether nothing more can be done without the user.
    pub fn is_held_up(&self) -> bool {
        self.problem.is_none() && self.next.is_none() && self.unanswered().next().is_some()
    }

    pub fn unanswered(&self) -> impl Iterator<Item = &SetAside> {
        self.set_aside.iter().filter(|entry| !entry.is_answered)
    }

    pub fn answered(&self) -> impl Iterator<Item = &SetAside> {
        self.set_aside.iter().filter(|entry| entry.is_answered)
    }

    /// The items that wait for the user now, and did not at the time of `earlier`.
    pub fn set_aside_since(&self, earlier: &Self) -> impl Iterator<Item = &Next> {
        let is_new = |item: &&Next| earlier.unanswered().all(|old| old.item.index != item.index);
        self.unanswered().map(|entry| &entry.item).filter(is_new)
    }

    pub fn reworded(&self) -> usize {
        self.ticks.matches(ItemState::Reworded.sign()).count()
    }

    /// The user has answered, so what was set aside is open again.
    pub fn reopen(&mut self) {
        if self.next.is_none() {
            let first = self.unanswered().next().map(|entry| entry.item.clone());
            self.next = first;
        }
        self.set_aside.iter_mut().for_each(|entry| entry.is_answered = true);
        self.ticks =
            self.ticks.replace(ItemState::SetAside.sign(), &ItemState::Open.sign().to_string());
    }
}
