//! Putting right what has happened behind the queue's back, before a person's command.

use std::path::Path;

use anyhow::Result;

use super::close::close;
use super::git::Git;
use super::locked::LockedJob;
use super::worktree::Worktree;
use crate::queue::job::Source;
use crate::queue::{Job, Stage, store};
use crate::storage::Store;
use crate::workspace::Checkout;

/// Gives the lines that say what was done, or could not be.
pub fn all(store: &Store, cwd: Option<&Path>) -> Vec<String> {
    let jobs = store::open(store).jobs;
    let in_need = jobs.iter().filter(|job| job.is_closed() || !job.source.has_repository());
    let lines = |job: &Job| {
        let lines = one(store, job, cwd).unwrap_or_else(|error| vec![format!("{error:#}")]);
        lines.into_iter().map(|line| format!("{}: {line}", job.name)).collect::<Vec<_>>()
    };
    in_need.flat_map(lines).collect()
}

fn one(store: &Store, job: &Job, cwd: Option<&Path>) -> Result<Vec<String>> {
    let Some(locked) = LockedJob::try_open(store, &job.id)? else { return Ok(Vec::new()) };
    match (&locked.job.stage, cwd.and_then(Checkout::around)) {
        // The command that closed it was killed.
        (&Stage::Closed { how, .. }, _) => {
            let closed = close(locked, how)?;
            let line =
                format!("It is {}. Its last commit was {}.", <&str>::from(how), closed.job.tip);
            Ok([vec![line], closed.notes].concat())
        }
        (_, Some(here)) => follow_repository(locked, &here),
        (_, None) => Ok(Vec::new()),
    }
}

/// A repository that has the job's branch is the job's own, since a clone would not have it.
fn follow_repository(mut locked: LockedJob<'_>, here: &Checkout) -> Result<Vec<String>> {
    let old = locked.job.source.clone();
    let new = Source { checkout: here.root.clone(), git_dir: here.common_dir(), ..old.clone() };
    let Ok(repository) = Git::of_repository(&new) else { return Ok(Vec::new()) };
    let tip = repository.tip_of(&locked.job.branch())?;
    if !tip.is_some_and(|tip| repository.contains(&tip, &old.base).unwrap_or(false)) {
        return Ok(Vec::new());
    }
    for file in &mut locked.job.plan_files {
        if let Ok(inside) = file.original.strip_prefix(&old.checkout) {
            file.original = new.checkout.join(inside);
        }
    }
    locked.job.source = new;
    if let Some(worktree) = Worktree::of(locked.store, &locked.job)? {
        std::fs::write(
            worktree.git.folder.join(".git"),
            format!("gitdir: {}\n", worktree.git_dir.display()),
        )?;
        store::link_checkout(locked.store, &locked.job)?;
    }
    locked.save()?;
    Ok(vec![format!("Its repository has moved to {}.", here.root.display())])
}
