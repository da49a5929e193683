//! Judging the work against another start, once that has been merged into it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::files::Baseline;
use super::survey::Known;
use super::{Demands, EvidenceFolder};
use crate::sys::file::Durability;
use crate::sys::record::{self, Record};
use crate::workspace::TreeId;

#[derive(Serialize, Deserialize)]
struct NewStart {
    tree: Known<TreeId>,
}

impl Record for NewStart {
    const DURABILITY: Durability = Durability::Synced;
}

impl EvidenceFolder {
    /// `root` is the loop's folder in another worktree, which holds the new start.
    pub fn start_from(&self, root: &Path, demands: &Demands<'_>, time: Duration) -> Result<()> {
        if Baseline::load(&self.proof_files()).is_ok() {
            Baseline::record(&self.proof_files(), root, demands.check, demands.protect, time)?;
        }
        let tree = self.checkpoints().take(root, time).map(|taken| taken.tree).into();
        record::save(&self.new_start_file(), &NewStart { tree })
    }

    pub(super) fn new_start(&self) -> Option<Known<TreeId>> {
        match record::load::<NewStart>(&self.new_start_file()) {
            Ok(stored) => stored.map(|start| start.tree),
            Err(cause) => Some(Known::Unknown(cause.to_string())),
        }
    }

    fn new_start_file(&self) -> PathBuf {
        self.0.join("new-start.json")
    }
}
