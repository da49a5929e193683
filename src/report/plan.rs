//! A report's plan: how each item stands, and what the agent made of its words.

use serde::Serialize;

use super::redacted;
use crate::loops::Loop;
use crate::loops::store::LoopFolder;
use crate::proof::plan::{ListedItem, Rewording};
use crate::text::redact::Redacted;

#[derive(Debug, Serialize)]
pub struct Plan {
    pub file: Option<String>,
    pub done: usize,
    pub total: usize,
    /// How many of those that are done have other words now.
    pub reworded: usize,
    pub items: Vec<PlanItem>,
}

#[derive(Debug, Serialize)]
pub struct PlanItem {
    /// As it was at the start.
    pub title: Redacted,
    pub done: bool,
    /// Why it waits for the user.
    pub set_aside: Option<Redacted>,
    pub reworded: Option<Rewording>,
}

impl Plan {
    pub(super) fn of(shown: &Loop, folder: &LoopFolder) -> Option<Self> {
        let standing = shown.evidence().latest.plan.as_ref()?;
        let item = |listed: ListedItem| PlanItem {
            title: redacted(&listed.title),
            done: listed.is_done,
            set_aside: listed.set_aside.as_deref().map(redacted),
            reworded: listed.rewording,
        };
        Some(Self {
            file: shown.spec.plan.clone(),
            done: standing.done,
            total: standing.total,
            reworded: standing.reworded(),
            items: folder.evidence().plan().items(standing).into_iter().map(item).collect(),
        })
    }
}
