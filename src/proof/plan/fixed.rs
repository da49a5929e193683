//! The plan as it was when a loop started, kept in the loop's folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::edit::Rewording;
use super::progress::Rewordings;
use super::standing::{ItemState, PlanStanding};
use super::{Item, Plan, PlanError};
use crate::sys::record::{self, Record};
use crate::text::encoding::Decoded;

pub struct FixedPlan<'a> {
    pub folder: &'a Path,
}

/// A file to which the agent may have moved items.
pub struct OtherFile {
    pub path: PathBuf,
    /// What the agent would call it.
    pub name: String,
    /// What it held when the loop started.
    pub at_start: Vec<u8>,
}

/// An owed item, as it was worded at the start.
pub struct ListedItem {
    pub title: String,
    pub is_done: bool,
    /// Why it waits for the user.
    pub set_aside: Option<String>,
    pub rewording: Option<Rewording>,
}

/// Kept apart from the loop's record, which every hook reads.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Reworded {
    items: Vec<(usize, Rewording)>,
}

impl Record for Reworded {}

impl FixedPlan<'_> {
    pub fn save(&self, plan: &Plan) -> Result<PlanStanding> {
        record::save(&self.plan_path(), plan)?;
        let unchanged: Vec<_> = plan.items.iter().cloned().map(Some).collect();
        Ok(plan.progress(&unchanged, &PlanStanding::default()).0)
    }

    /// How it stands now, going by `file`. `others` are asked for only while an item is missing.
    pub fn follow(
        &self,
        file: &Path,
        mut others: impl Iterator<Item = OtherFile>,
        last: &PlanStanding,
    ) -> Result<PlanStanding> {
        let fixed = self.load()?;
        let (current, absence) = match Plan::read(file) {
            Err(it @ (PlanError::Missing | PlanError::NoItems)) => (Plan::default(), Some(it)),
            read => (read?, None),
        };
        let mut found = fixed.find_in(&current);
        let mut places = vec![None; found.len()];
        while fixed.removed(&found).next().is_some()
            && let Some(other) = others.next()
        {
            for (index, item) in fixed.find_in(&other.new_items()).into_iter().enumerate() {
                if found[index].is_none() && item.is_some() {
                    (found[index], places[index]) = (item, Some(other.name.clone()));
                }
            }
        }
        if let Some(absence) = absence.filter(|_| found.iter().all(Option::is_none)) {
            return Err(absence.into());
        }
        let (standing, rewordings) = fixed.progress(&found, last);
        let reworded = Reworded { items: Vec::from_iter(rewordings) };
        if reworded != self.reworded() {
            record::save(&self.reworded_path(), &reworded)?;
        }
        let in_hand = standing.next.as_ref().or(standing.set_aside.first().map(|it| &it.item));
        Ok(PlanStanding { moved_to: in_hand.and_then(|it| places[it.index].take()), ..standing })
    }

    /// Empty if it is not known how each stands.
    pub fn items(&self, standing: &PlanStanding) -> Vec<ListedItem> {
        let plan = self.load().unwrap_or_default();
        let states = plan.states(standing);
        let mut rewordings = Rewordings::from_iter(self.reworded().items);
        let listed = |(index, item): (usize, &Item)| ListedItem {
            title: item.title(),
            is_done: states[index].is_done(),
            set_aside: (standing.unanswered().find(|entry| entry.item.index == index))
                .map(|entry| entry.why().into()),
            rewording: rewordings.remove(&index).filter(|_| states[index] == ItemState::Reworded),
        };
        plan.owed().take(standing.ticks.len()).map(listed).collect()
    }

    /// `now` with the item in hand set aside, or `None` if there is no such item.
    pub fn with_question(
        &self,
        question: &str,
        last: &PlanStanding,
        now: &PlanStanding,
    ) -> Option<PlanStanding> {
        self.load().ok().filter(|_| now.problem.is_none())?.with_question(question, last, now)
    }

    fn load(&self) -> Result<Plan> {
        record::load(&self.plan_path())?
            .context("the copy of the plan in the loop's folder is gone")
    }

    fn reworded(&self) -> Reworded {
        record::load(&self.reworded_path()).ok().flatten().unwrap_or_default()
    }

    fn plan_path(&self) -> PathBuf {
        self.folder.join("plan.json")
    }

    fn reworded_path(&self) -> PathBuf {
        self.folder.join("reworded.json")
    }
}

impl OtherFile {
    /// An older plan of the project may have the same items, ticked, so those do not count.
    fn new_items(&self) -> Plan {
        let older = Plan::parse(&Decoded::new(&self.at_start).text()).unwrap_or_default();
        Plan::read(&self.path).unwrap_or_default().without(&older)
    }
}
