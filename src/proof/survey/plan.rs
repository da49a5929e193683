//! The plan's part of a survey: where in the project to look for its items.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::iter;
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::{Checkpoint, Survey, Surveyor};
use crate::proof::plan::{OtherFile, PlanStanding};
use crate::workspace::{Checkout, TreeId};

/// How many changed files are searched for items that have left the plan's.
const MAX_OTHER_FILES: usize = 20;

/// The files that differ from `base`.
struct Changed<'a> {
    base: &'a TreeId,
    top: PathBuf,
    paths: Vec<PathBuf>,
}

impl Surveyor<'_> {
    pub(super) fn plan(
        &self,
        start: &Survey,
        last: &Survey,
        checkpoint: Option<&Checkpoint>,
    ) -> Option<PlanStanding> {
        let (start, file) = (start.plan.as_ref()?, Path::new(self.demands.plan?));
        let (last, began) = (last.plan.as_ref().unwrap_or(start), Instant::now());
        let file = file.strip_prefix(self.root).unwrap_or(file);
        let changed = LazyCell::new(|| self.changed_files(checkpoint?));
        let own = self.work_folder.join(file);
        // A new worktree lacks a plan that git does not track.
        let is_here = own.exists() || changed.iter().any(|changed| changed.paths.contains(&own));
        let own = if is_here { own } else { self.root.join(file) };
        let others = (iter::once_with(|| changed.as_ref()).flatten())
            .flat_map(|it| it.like(&own).into_iter().filter_map(|path| self.other_file(it, path)))
            .take_while(|_| began.elapsed() < self.time_limit);
        let followed = self.evidence.plan().follow(&own, others, last);
        Some(followed.unwrap_or_else(|problem| PlanStanding {
            total: start.total,
            set_aside: last.set_aside.clone(),
            problem: Some(problem.to_string()),
            ..PlanStanding::default()
        }))
    }

    fn changed_files<'a>(&self, checkpoint: &'a Checkpoint) -> Option<Changed<'a>> {
        let (base, tree) = (checkpoint.base.get().ok()?, checkpoint.tree.get().ok()?);
        let paths = self.evidence.checkpoints().changed_paths(base, tree, self.time_limit).ok()?;
        let top = Checkout::around(&self.work_folder)?.root;
        Some(Changed { base, paths: paths.iter().map(|path| top.join(path)).collect(), top })
    }

    fn other_file(&self, changed: &Changed<'_>, path: &Path) -> Option<OtherFile> {
        let in_tree = path.strip_prefix(&changed.top).ok()?;
        Some(OtherFile {
            path: path.into(),
            name: path.strip_prefix(&self.work_folder).unwrap_or(path).display().to_string(),
            at_start: self
                .evidence
                .checkpoints()
                .content(changed.base, in_tree, self.time_limit)
                .ok()?,
        })
    }
}

impl Changed<'_> {
    /// Those with the plan's extension: first those with its name, and then the newest.
    fn like(&self, plan: &Path) -> Vec<&Path> {
        let is_like = |path: &&Path| *path != plan && path.extension() == plan.extension();
        let mut like: Vec<_> = self.paths.iter().map(PathBuf::as_path).filter(is_like).collect();
        like.sort_by_cached_key(|path| {
            let modified = path.metadata().and_then(|found| found.modified()).ok();
            Reverse((modified.is_some(), path.file_name() == plan.file_name(), modified))
        });
        like.truncate(MAX_OTHER_FILES);
        like
    }
}
