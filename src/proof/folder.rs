//! Where a loop keeps what its work is judged against.

use std::path::PathBuf;

use super::plan::FixedPlan;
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

    pub fn plan(&self) -> FixedPlan<'_> {
        FixedPlan { folder: &self.0 }
    }
}
