//! The end of a job. Its work is committed before anything is removed.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};

use super::git::Git;
use super::locked::LockedJob;
use super::starter;
use super::worktree::{self, Worktree};
use crate::loops::Sender;
use crate::loops::control::Control;
use crate::loops::rules::Action;
use crate::queue::job::{Closure, list};
use crate::queue::{Job, JobFolder, Stage, store};
use crate::storage::Store;
use crate::sys::{clock, file, paths};

/// For the worker to end a job's programs, and commit its work.
const TIME_TO_STOP: Duration = Duration::from_secs(120);

pub struct Closed {
    pub job: Job,
    /// What was kept, and what could not be removed.
    pub notes: Vec<String>,
}

/// Stops the job, if it runs.
pub fn drop_job(store: &Store, job: &Job) -> Result<Closed> {
    let locked = match LockedJob::try_open(store, &job.id)? {
        Some(locked) => locked,
        None => {
            fs::write(JobFolder::of(store, &job.id).stop_request(), "")?;
            LockedJob::within(store, job, TIME_TO_STOP)?
        }
    };
    let closed = close(locked, Closure::Dropped)?;
    starter::wake(store);
    Ok(closed)
}

pub(super) fn close(mut locked: LockedJob<'_>, how: Closure) -> Result<Closed> {
    save_work(&mut locked).context("nothing was removed")?;
    if !locked.job.is_closed() {
        locked.job.stage = Stage::Closed { how, at: clock::now() };
    }
    locked.save()?;

    let mut notes = Vec::new();
    end_loop(&locked);
    if let Err(why) = remove_worktree(&locked, &mut notes) {
        let top = store::worktree_of(locked.store, &locked.job);
        let stays = if top.exists() {
            format!("Its worktree stays in {}: ", top.display())
        } else {
            String::new()
        };
        notes.push(format!("{stays}{why:#}."));
    }
    if let Err(why) = remove_branch(&locked) {
        notes.push(format!("The branch {} stays: {why:#}.", locked.job.branch()));
    }
    let closed = JobFolder::closed(locked.store, &locked.job.id).path;
    file::create_private_dir(&locked.store.closed_jobs_dir())
        .and_then(|()| fs::rename(&locked.folder.path, &closed))
        .with_context(|| format!("cannot write {}", closed.display()))?;
    Ok(Closed { job: locked.job, notes })
}

/// A worktree that git has lost touch with cannot be committed, and so is never removed.
fn save_work(locked: &mut LockedJob<'_>) -> Result<()> {
    if let Ok(Some(_)) = Worktree::of(locked.store, &locked.job) {
        return worktree::commit(locked);
    }
    if let Ok(repository) = Git::of_repository(&locked.job.source)
        && let Some(tip) = repository.tip_of(&locked.job.branch())?
    {
        locked.job.tip = tip;
    }
    Ok(())
}

/// A paused loop would be listed for ever.
fn end_loop(locked: &LockedJob<'_>) {
    if locked.its_loop().is_ok_and(|found| found.is_some_and(|it| !it.status().is_final())) {
        let config = locked.config();
        let control =
            Control { sender: Sender::Person, ..Control::of_machine(locked.store, &config) };
        let _ = control.send_to(&locked.job.id, Action::Cancel);
    }
}

fn remove_worktree(locked: &LockedJob<'_>, notes: &mut Vec<String>) -> Result<()> {
    let (store, job) = (locked.store, &locked.job);
    if let Some(worktree) = Worktree::of(store, job)? {
        // The branch can then go, even if the worktree cannot.
        worktree.git.run(&["update-ref", "--no-deref", "HEAD", &job.tip])?;
        anyhow::ensure!(!worktree.is_locked(), "you have locked it");
        let stranded = worktree::rescue(&worktree.git, &job.source.checkout)?;
        anyhow::ensure!(
            stranded.is_empty(),
            "{} has commits that exist nowhere else",
            list(&stranded)
        );

        let kept = worktree::keep_leftovers(locked, &worktree.git)?;
        if !kept.is_empty() {
            let folder = JobFolder::closed(store, &job.id).kept_files();
            notes.push(format!("Not committed, and kept in {}: {}", folder.display(), list(&kept)));
        }
    }
    if let Some(modules) = worktree::discard(store, job)? {
        notes.push(format!("Its submodules' repositories are kept in {}.", modules.display()));
    }
    worktree::clear_away(store, job)?;
    let own = store::own_folder(store, job);
    let _ = fs::remove_file(own.join(paths::CHECKOUT_LINK));
    let _ = fs::remove_dir(own);
    Ok(())
}

/// Git refuses one that the user has checked out.
fn remove_branch(locked: &LockedJob<'_>) -> Result<()> {
    let (repository, branch) = (Git::of_repository(&locked.job.source)?, locked.job.branch());
    match repository.tip_of(&branch)? {
        None => Ok(()),
        Some(tip) if tip == locked.job.tip => repository.run(&["branch", "-D", &branch]).map(drop),
        Some(_) => anyhow::bail!("it has just got a new commit"),
    }
}
