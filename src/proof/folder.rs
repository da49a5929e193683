//! Where a loop keeps what its work is judged against.

use std::path::PathBuf;

use super::plan::Plan;
use crate::sys::record;
use crate::workspace::Checkpoints;

/// A loop's folder.
pub struct EvidenceFolder(pub PathBuf);

impl EvidenceFolder {
    pub fn checkpoints(&self) -> Checkpoints {
        Checkpoints::in_folder(self.0.join("checkpoints"))
    }

    pub(super) fn proof_files(&self) -> PathBuf {
        self.0.join("proof-files")
    }

    pub(super) fn plan(&self) -> PathBuf {
        self.0.join("plan.json")
    }

    /// The plan's items as they were at the start.
    pub fn plan_titles(&self) -> Vec<String> {
        let fixed = record::load::<Plan>(&self.plan()).ok().flatten();
        fixed.iter().flat_map(Plan::titles).collect()
    }
}
