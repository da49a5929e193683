//! Looking at the work without running anything: a checkpoint, the plan and the proof's files.

mod plan;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::files::{Baseline, Change, ChangeKind};
pub use super::plan::PlanStanding;
use super::{Demands, EvidenceFolder};
use crate::sys::clock::Timestamp;
use crate::workspace::TreeId;

/// More are only counted, to keep a loop's record small.
const MAX_CHANGES: usize = 200;

/// Each part is absent if the loop has no such thing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Survey {
    pub checkpoint: Option<Checkpoint>,
    pub plan: Option<PlanStanding>,
    pub files: Option<ProofFiles>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// Set if the agent has moved to another worktree.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree: Option<PathBuf>,
    /// What that place held before the agent's work.
    pub base: Known<TreeId>,
    pub tree: Known<TreeId>,
    /// Some files were only noted, for lack of room or time.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_store_full: bool,
}

/// A fact, or why it could not be had.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Known<T> {
    Is(T),
    Unknown(String),
}

impl<T, E: ToString> From<Result<T, E>> for Known<T> {
    fn from(result: Result<T, E>) -> Self {
        result.map_or_else(|cause| Self::Unknown(cause.to_string()), Self::Is)
    }
}

impl<T> Known<T> {
    pub fn get(&self) -> Result<&T, &str> {
        match self {
            Self::Is(fact) => Ok(fact),
            Self::Unknown(cause) => Err(cause),
        }
    }
}

pub type ProofFiles = Known<Changes>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    /// The gravest first.
    pub listed: Vec<Change>,
    pub unlisted: usize,
}

impl Changes {
    pub(super) fn first_of(mut listed: Vec<Change>) -> Self {
        let unlisted = listed.len().saturating_sub(MAX_CHANGES);
        listed.truncate(MAX_CHANGES);
        Self { listed, unlisted }
    }
}

impl Survey {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn is_store_full(&self) -> bool {
        self.checkpoint.as_ref().is_some_and(|taken| taken.is_store_full)
    }

    /// Whether it is known that no file has changed.
    pub fn is_untouched(&self) -> bool {
        let is_at_base = |taken: &Checkpoint| taken.tree.get().is_ok() && taken.tree == taken.base;
        self.checkpoint.as_ref().is_some_and(is_at_base) && self.changed_files().is_empty()
    }

    /// Empty also when they are unknown.
    pub fn changed_files(&self) -> &[Change] {
        self.files.as_ref().and_then(|files| files.get().ok()).map_or(&[], |all| &all.listed)
    }
}

/// One look at a loop's work.
pub struct Surveyor<'a> {
    pub evidence: EvidenceFolder,
    pub demands: Demands<'a>,
    pub root: &'a Path,
    /// `root`, in the worktree that the agent is using.
    pub work_folder: PathBuf,
    pub started_at: Timestamp,
    /// For each part.
    pub time_limit: Duration,
}

impl Surveyor<'_> {
    /// Looks again at whatever `start` covers.
    pub fn survey(&self, start: &Survey, last: &Survey) -> Survey {
        let checkpoint = self.checkpoint(start, last);
        Survey {
            plan: self.plan(start, last, checkpoint.as_ref()),
            checkpoint,
            files: start.files.as_ref().map(|start| match start {
                Known::Is(_) => self.files(),
                Known::Unknown(_) => start.clone(),
            }),
        }
    }

    /// `None` if the loop takes none.
    pub fn checkpoint(&self, start: &Survey, last: &Survey) -> Option<Checkpoint> {
        let (start, last) = (start.checkpoint.as_ref()?, last.checkpoint.as_ref());
        let checkpoints = self.evidence.checkpoints();
        let worktree = (self.work_folder != self.root).then(|| self.work_folder.to_owned());
        let taken = checkpoints.take(&self.work_folder, self.time_limit);
        let is_store_full = taken.as_ref().is_ok_and(|taken| taken.is_store_full);
        let tree = Known::from(taken.map(|taken| taken.tree));
        let is_known_here =
            |seen: &&Checkpoint| seen.worktree == worktree && seen.base.get().is_ok();
        let base = match (last.filter(is_known_here), &tree) {
            _ if let (None, Some(merged_in)) = (&worktree, self.evidence.new_start()) => merged_in,
            (Some(last), _) => last.base.clone(),
            _ if worktree.is_none() => start.base.clone(),
            (None, Known::Is(now)) => checkpoints
                .start_of_worktree(&self.work_folder, now, self.started_at, self.time_limit)
                .into(),
            (None, unknown) => unknown.clone(),
        };
        Some(Checkpoint { worktree, base, tree, is_store_full })
    }

    fn files(&self) -> ProofFiles {
        let compared = Baseline::load(&self.evidence.proof_files())
            .and_then(|baseline| baseline.compare(&self.work_folder, self.time_limit)?.changes());
        let ranked = compared.map(|mut listed| {
            // Ticking the plan is the agent's job, whatever a glob says.
            let plan = self.demands.plan.map_or(Vec::new(), |it| super::plan::files(it, self.root));
            listed.retain(|change| !plan.contains(&self.root.join(&change.path)));
            listed.sort_by_key(|it| (!it.matches_protect_glob, it.kind != ChangeKind::Removed));
            Changes::first_of(listed)
        });
        ranked.into()
    }
}
