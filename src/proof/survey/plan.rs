//! The plan's part of a survey.

use std::path::Path;

use super::{Checkpoint, Survey, Surveyor};
use crate::proof::plan::{Plan, PlanStanding};
use crate::sys::record;

impl Surveyor<'_> {
    pub(super) fn plan(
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
