//! Making a worktree ready for work: the checkout, `.worktreeinclude`, the plan and the set-up.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::brought::Brought;
use super::commit::restore_branch;
use super::place::{self, Worktree};
use super::submodules;
use crate::config::Settings;
use crate::jobs::git::Git;
use crate::jobs::locked::LockedJob;
use crate::jobs::plan;
use crate::jobs::program::Runner;
use crate::queue::job::Readiness;
use crate::queue::{Job, store};
use crate::sys::child::Finished;
use crate::sys::file;
use crate::sys::wait::Abort;

const INCLUDE: &str = ".worktreeinclude";

/// Does what is still to do. Gives the set-up's end, if that has failed.
pub fn prepare(
    locked: &mut LockedJob<'_>,
    settings: &Settings,
    abort: &Abort,
) -> Result<Option<Finished>> {
    let top = store::worktree_of(locked.store, &locked.job);
    match Worktree::of(locked.store, &locked.job)? {
        Some(_) if locked.job.readiness == Readiness::Ready => return Ok(None),
        Some(_) => include(&locked.job, &top)?,
        None => check_out(locked, &top)?,
    }
    advance(locked, Readiness::SettingUp, &top)?;
    let failure = Runner { locked, settings, top: &top, abort: Some(abort) }
        .set_up()?
        .filter(|end| !end.succeeded());
    let made =
        Worktree::of(locked.store, &locked.job)?.context("the set-up removed its worktree")?;
    Brought::note(locked, &made.git)?;
    advance(
        locked,
        if failure.is_some() { Readiness::NeedsSetup } else { Readiness::Ready },
        &top,
    )?;
    Ok(failure)
}

/// After a power cut, a file that had not reached the disk would pass for one that was emptied.
fn advance(locked: &mut LockedJob<'_>, readiness: Readiness, top: &Path) -> Result<()> {
    file::sync_file_system(top)?;
    locked.job.readiness = readiness;
    locked.save()
}

fn check_out(locked: &mut LockedJob<'_>, top: &Path) -> Result<()> {
    if locked.job.readiness != Readiness::Missing {
        locked.job.readiness = Readiness::Missing;
        locked.save()?;
    }
    let (store, job) = (locked.store, &locked.job);
    let repository = Git::of_repository(&job.source)?;
    place::discard(store, job)?;
    let _ = place::clear_away(store, job);
    store::link_checkout(store, job)?;
    restore_branch(job)?;
    add(&repository, top, &[&job.branch()])?;
    submodules::populate(&Git::in_folder(top), std::slice::from_ref(&job.source.checkout))?;
    include(job, top)?;
    plan::put_in(locked, top)
}

/// A worktree at `commit` that holds nobody's work, until [`place::clear_away`] removes it.
pub fn scratch(locked: &LockedJob<'_>, commit: &str) -> Result<Scratch> {
    let (store, job) = (locked.store, &locked.job);
    let own = store::worktree_of(store, job);
    let top = place::scratch_folder(store, job)?.join(&job.worktree_name);
    add(&Git::of_repository(&job.source)?, &top, &["--detach", commit])?;
    Ok(Scratch { git: Git::in_folder(top), sources: [job.source.checkout.clone(), own] })
}

pub struct Scratch {
    pub git: Git,
    sources: [PathBuf; 2],
}

impl Scratch {
    /// Gives it all that a job's worktree has before its set-up.
    pub fn furnish(&self, locked: &LockedJob<'_>) -> Result<()> {
        submodules::populate(&self.git, &self.sources)?;
        include(&locked.job, &self.git.folder)?;
        plan::copy_between(&locked.job, &self.sources[1], &self.git.folder)
    }
}

fn add(repository: &Git, top: &Path, what: &[&str]) -> Result<()> {
    let mut args = ["worktree", "add", "--quiet"].map(OsStr::new).to_vec();
    args.push(top.as_os_str());
    args.extend(what.iter().map(OsStr::new));
    repository.run(&args).map(drop)
}

/// Copies the untracked files that `.worktreeinclude` names, unless the worktree has them.
fn include(job: &Job, top: &Path) -> Result<()> {
    let checkout = &job.source.checkout;
    let patterns = file::read_text(&checkout.join(INCLUDE), 1 << 20);
    let Some(patterns) = patterns.with_context(|| format!("cannot read {INCLUDE}"))? else {
        return Ok(());
    };
    let args = ["ls-files", "-z", "--others", "--ignored", "--exclude-from=/dev/stdin"];
    for path in Git::in_folder(checkout).paths(&args, patterns.as_bytes())? {
        copy_new(&checkout.join(&path), &top.join(&path))
            .with_context(|| format!("cannot copy {}, which {INCLUDE} names", path.display()))?;
    }
    Ok(())
}

fn copy_new(from: &Path, to: &Path) -> std::io::Result<()> {
    let Some(folder) = to.parent().filter(|_| to.symlink_metadata().is_err()) else {
        return Ok(());
    };
    fs::create_dir_all(folder)?;
    match from.symlink_metadata()? {
        found if found.is_symlink() => std::os::unix::fs::symlink(from.read_link()?, to),
        found if found.is_file() => fs::copy(from, to).map(drop),
        // Git lists a repository as one entry.
        found if found.is_dir() => file::list(from).try_for_each(|entry| {
            copy_new(&entry, &to.join(entry.file_name().unwrap_or_default()))
        }),
        _ => Ok(()),
    }
}
