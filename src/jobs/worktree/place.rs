//! Where a job's worktree is, and what its repository keeps about it.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::jobs::git::Git;
use crate::queue::job::Readiness;
use crate::queue::{Job, store};
use crate::storage::Store;
use crate::sys::file;
use crate::sys::paths::JOB_WORKTREES;
use crate::workspace::first_line;

/// Beside the worktree, for folders that hold nobody's work.
const SCRATCH: &str = ".scratch";

pub struct Worktree {
    pub git: Git,
    /// Its own part of the repository's git folder.
    pub git_dir: PathBuf,
}

impl Worktree {
    /// `None` if it has not been made, or the user has deleted it.
    pub fn of(store: &Store, job: &Job) -> Result<Option<Self>> {
        let top = store::worktree_of(store, job);
        if job.readiness == Readiness::Missing || !top.try_exists()? {
            return Ok(None);
        }
        Git::of_repository(&job.source)?;
        let git_dir = registration(job).with_context(|| {
            format!("its repository no longer knows the worktree {}", top.display())
        })?;
        Ok(Some(Self { git: Git::of_worktree(top, git_dir.clone()), git_dir }))
    }

    /// By `git worktree lock`.
    pub fn is_locked(&self) -> bool {
        self.git_dir.join("locked").exists()
    }
}

/// Each of this job's worktrees that the repository knows: its git folder, and its path below
/// the job's own folder.
fn registrations(job: &Job) -> impl Iterator<Item = (PathBuf, PathBuf)> {
    let own = format!("/{JOB_WORKTREES}/{}/", job.id);
    file::list(&job.source.git_dir.join("worktrees")).filter_map(move |git_dir| {
        let dot_git = first_line(&git_dir.join("gitdir"), "")?;
        let below = Path::new(dot_git.split_once(&own)?.1).parent()?.into();
        Some((git_dir, below))
    })
}

fn registration(job: &Job) -> Option<PathBuf> {
    registrations(job).find(|(_, below)| *below == job.worktree_name).map(|(git_dir, _)| git_dir)
}

/// A new folder, which [`clear_away`] removes.
pub(super) fn scratch_folder(store: &Store, job: &Job) -> Result<PathBuf> {
    let scratch = store::own_folder(store, job).join(SCRATCH);
    file::create_private_dir(&scratch)?;
    Ok(tempfile::tempdir_in(&scratch)?.keep())
}

/// Removes the worktree itself. It is moved first, so that a half-removed one never passes for
/// one in which files were deleted. Gives the folder in which its submodules' commits are kept.
pub fn discard(store: &Store, job: &Job) -> Result<Option<PathBuf>> {
    let top = store::worktree_of(store, job);
    if top.try_exists()? {
        fs::rename(&top, scratch_folder(store, job)?.join("removed"))?;
        file::sync(&store::own_folder(store, job))?;
    }
    let Some(git_dir) = registration(job) else { return Ok(None) };
    // A submodule that was cloned by `git submodule` has its commits here.
    let (modules, mut kept) = (git_dir.join("modules"), None);
    if super::submodules::has_stranded_commits(&modules) {
        let folder = tempfile::TempDir::with_prefix_in("job-modules-", &job.source.git_dir)?.keep();
        fs::rename(modules, kept.insert(folder))?;
    }
    fs::remove_dir_all(git_dir)?;
    Ok(kept)
}

/// Removes the scratch folders. A container may have left files there that we cannot remove.
pub fn clear_away(store: &Store, job: &Job) -> Result<()> {
    for (git_dir, _) in registrations(job).filter(|(_, below)| below.starts_with(SCRATCH)) {
        fs::remove_dir_all(git_dir)?;
    }
    let scratch = store::own_folder(store, job).join(SCRATCH);
    match fs::remove_dir_all(&scratch) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            make_writable(&scratch);
            fs::remove_dir_all(&scratch)
                .with_context(|| format!("cannot remove {}", scratch.display()))
        }
        _ => Ok(()),
    }
}

/// Go and Nix leave read-only folders.
fn make_writable(folder: &Path) {
    if folder.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        let _ = fs::set_permissions(folder, Permissions::from_mode(0o700));
        file::list(folder).for_each(|entry| make_writable(&entry));
    }
}
