//! What is set aside when a loop starts, so that its work can be judged against it.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::files::{Baseline, FilesError};
use super::plan::{Plan, PlanError, PlanStanding};
use super::survey::{Changes, Checkpoint, Known, Survey};
use super::{Demands, EvidenceFolder};
use crate::workspace::Checkout;

/// Why a loop cannot be given the proofs that were asked for.
#[derive(Debug, thiserror::Error)]
pub enum Unprovable {
    #[error("{file}: {cause}")]
    Plan { file: String, cause: PlanError },
    #[error("files can be protected only in a git repository, and {0} is not in one")]
    OutsideGit(PathBuf),
    #[error("the files cannot be protected: {0}")]
    Unprotected(FilesError),
    #[error("{0:#}")]
    Storage(anyhow::Error),
}

pub struct Beginning {
    pub survey: Survey,
    /// The globs that match no file yet, and so may be slips.
    pub unmatched_globs: Vec<String>,
    /// Submodules and other repositories in the worktree.
    pub repositories: Vec<PathBuf>,
}

impl EvidenceFolder {
    /// What cannot be had within `time_limit` is unknown, and with protection an error.
    pub fn begin(
        &self,
        demands: &Demands<'_>,
        root: &Path,
        time_limit: Duration,
    ) -> Result<Beginning, Unprovable> {
        let began = Instant::now();
        let is_in_git = Checkout::around(root).is_some();
        let is_protected = demands.protect_tests || !demands.protect.is_empty();
        if is_protected && !is_in_git {
            return Err(Unprovable::OutsideGit(root.into()));
        }
        let plan = demands.plan.map(|file| self.fix_plan(file, root)).transpose()?;

        // The checkpoint gets what time is left. Only protection may take most of it.
        let share = if is_protected { time_limit * 9 / 10 } else { time_limit / 2 };
        let has_proof = is_protected || plan.is_some() || demands.check.or(demands.goal).is_some();
        let record =
            || Baseline::record(&self.proof_files(), root, demands.check, demands.protect, share);
        let baseline = match has_proof.then(record) {
            Some(Err(cause)) if is_protected => return Err(Unprovable::Unprotected(cause)),
            baseline => baseline,
        };
        let recorded = baseline.iter().flatten();
        let unmatched_globs = recorded.flat_map(Baseline::unmatched_globs).cloned().collect();

        let mut repositories = Vec::new();
        let checkpoint = is_in_git.then(|| {
            let taken = self.checkpoints().begin(root, time_limit.saturating_sub(began.elapsed()));
            let is_store_full = taken.as_ref().is_ok_and(|taken| taken.is_store_full);
            let tree = Known::from(taken.map(|taken| {
                repositories = taken.repositories;
                taken.tree
            }));
            Checkpoint { worktree: None, base: tree.clone(), tree, is_store_full }
        });
        let files = baseline.map(|baseline| baseline.map(|_| Changes::default()).into());
        Ok(Beginning { survey: Survey { checkpoint, plan, files }, unmatched_globs, repositories })
    }

    fn fix_plan(&self, file: &str, root: &Path) -> Result<PlanStanding, Unprovable> {
        let plan = Plan::to_follow(&root.join(file))
            .map_err(|cause| Unprovable::Plan { file: file.into(), cause })?;
        self.plan().save(&plan).map_err(Unprovable::Storage)
    }
}
