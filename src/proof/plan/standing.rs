//! How a loop's plan stands, as its record keeps it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Next, Plan, Progress};
use crate::proof::evidence::{EvidenceFolder, Unprovable};
use crate::proof::survey::{Checkpoint, Survey, Surveyor};
use crate::sys::record;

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

impl EvidenceFolder {
    fn plan(&self) -> PathBuf {
        self.0.join("plan.json")
    }

    /// The plan's items as they were at the start.
    pub fn plan_titles(&self) -> Vec<String> {
        let fixed = record::load::<Plan>(&self.plan()).ok().flatten();
        fixed.iter().flat_map(Plan::titles).collect()
    }

    pub(in crate::proof) fn fix_plan(
        &self,
        file: &str,
        root: &Path,
    ) -> Result<PlanStanding, Unprovable> {
        let plan = Plan::read(&root.join(file))
            .map_err(|cause| Unprovable::Plan { file: file.into(), cause })?;
        record::save(&self.plan(), &plan).map_err(Unprovable::Storage)?;
        Ok(plan.progress(&plan).into())
    }
}

impl Surveyor<'_> {
    pub(in crate::proof) fn plan(
        &self,
        start: &Survey,
        _last: &Survey,
        _checkpoint: Option<&Checkpoint>,
    ) -> Option<PlanStanding> {
        Some(self.read_plan(start.plan.as_ref()?, self.demands.plan?))
    }

    fn read_plan(&self, start: &PlanStanding, file: &str) -> PlanStanding {
        let unknown = |problem| PlanStanding {
            total: start.total,
            problem: Some(problem),
            ..Default::default()
        };
        let fixed = match record::load::<Plan>(&self.evidence.plan()) {
            Ok(Some(fixed)) => fixed,
            Ok(None) => return unknown("the copy of the plan in the loop's folder is gone".into()),
            Err(unreadable) => return unknown(unreadable.to_string()),
        };
        let file = Path::new(file).strip_prefix(self.root).unwrap_or(file.as_ref());
        // A new worktree lacks a plan that git does not track.
        let path = Some(self.work_folder.join(file)).filter(|path| path.exists());
        match Plan::read(&path.unwrap_or_else(|| self.root.join(file))) {
            Ok(current) => fixed.progress(&current).into(),
            Err(cause) => unknown(cause.to_string()),
        }
    }
}
