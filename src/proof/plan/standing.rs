//! How a loop's plan stands, as its record keeps it.

use serde::{Deserialize, Serialize};

use super::{Next, Progress};

const MAX_REMOVED_ITEMS: usize = 5;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PlanStanding {
    pub done: usize,
    pub total: usize,
    pub next: Option<Next>,
    /// Some of the items that are gone from the file, and still owed.
    pub removed: Vec<String>,
    /// For each item, `x` if it is done and `-` if not.
    #[serde(default)]
    pub ticks: String,
    /// Why the file could not be read. Every item is then owed.
    pub problem: Option<String>,
}

impl PlanStanding {
    pub fn is_finished(&self) -> bool {
        self.problem.is_none() && self.done == self.total
    }
}

impl From<Progress> for PlanStanding {
    fn from(Progress { done, total, next, mut removed, ticks }: Progress) -> Self {
        removed.truncate(MAX_REMOVED_ITEMS);
        Self { done, total, next, removed, ticks, problem: None }
    }
}
