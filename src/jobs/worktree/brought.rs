//! What `.worktreeinclude` and the set-up have put in a worktree, which is never committed.
//!
//! `.gitignore` does not settle that: the agent can overwrite it, and it need not name them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::jobs::git::Git;
use crate::jobs::locked::LockedJob;
use crate::sys::clock::{self, Timestamp};
use crate::sys::file::{self, Durability};
use crate::sys::record::{self, Record};
use crate::sys::stored_path::StoredPath;
use crate::text;

/// Paths are from the top of the worktree.
#[derive(Default, Serialize, Deserialize)]
pub struct Brought {
    /// Files, and ignored folders.
    untracked: BTreeSet<StoredPath>,
    /// Tracked files that the set-up has changed, such as a lock file, with their fingerprints.
    altered: BTreeSet<(StoredPath, Option<String>)>,
    /// When the worktree was first ready. What is newer is somebody's work.
    pub at: Option<Timestamp>,
    #[serde(skip)]
    top: PathBuf,
    #[serde(skip)]
    plan: Vec<PathBuf>,
}

impl Record for Brought {
    const DURABILITY: Durability = Durability::Synced;
}

impl Brought {
    pub fn of(locked: &LockedJob<'_>, worktree: &Git) -> Result<Self> {
        let stored: Self = record::load(&locked.folder.brought())?.unwrap_or_default();
        let plan = locked.job.plan_files.iter().map(|file| file.place.clone()).collect();
        Ok(Self { top: worktree.folder.clone(), plan, ..stored })
    }

    /// Adds all that is not committed now.
    pub fn note(locked: &LockedJob<'_>, worktree: &Git) -> Result<()> {
        let mut brought = Self::of(locked, worktree)?;
        brought.add(worktree, Path::new(""))?;
        brought.at.get_or_insert_with(clock::now);
        record::save(&locked.folder.brought(), &brought)
    }

    fn add(&mut self, git: &Git, prefix: &Path) -> Result<()> {
        for entry in git.status(true)? {
            let path = prefix.join(&entry.path);
            match entry.is_untracked() {
                true => self.untracked.insert(StoredPath::new(path)),
                false if self.top.join(&path).is_dir() => continue,
                false => self.altered.insert(self.as_it_is(&path)),
            };
        }
        for (path, _) in git.submodules()? {
            git.nested(&path).map(|inner| self.add(&inner, &prefix.join(&path))).transpose()?;
        }
        Ok(())
    }

    fn as_it_is(&self, path: &Path) -> (StoredPath, Option<String>) {
        let content = file::read(&self.top.join(path), u32::MAX.into()).ok().flatten();
        (StoredPath::new(path), content.map(text::fingerprint))
    }

    /// Whether it is tracked or not.
    pub fn may_have(&self, path: &Path) -> bool {
        self.has(path, true) || self.has(path, false)
    }

    /// A file that a person has committed is tracked, and so is no longer one of these.
    pub fn has(&self, path: &Path, is_tracked: bool) -> bool {
        let was_altered = || self.altered.iter().any(|(altered, _)| altered.as_path() == path);
        self.plan.iter().any(|file| file == path)
            || match is_tracked {
                true => was_altered() && self.altered.contains(&self.as_it_is(path)),
                false => path.ancestors().any(|above| self.untracked.contains(above)),
            }
    }
}
