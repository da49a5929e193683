//! Taking a job's work: merge it, check the result, and only then move the user's branch.
//!
//! The merge and the check have a new worktree. So the check judges what is committed, and a kill
//! leaves nothing half done in a place where anybody works.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use super::close::{Closed, close};
use super::git::{Git, head_ref};
use super::locked::{LockedJob, ensure_sound};
use super::program::Runner;
use super::{plan, starter, worktree};
use crate::queue::Job;
use crate::queue::job::{Closure, Obstacle, list};
use crate::sys::child::{Exit, Finished};
use crate::text::redact::Redacted;

pub enum Outcome {
    /// With the commit that the user's branch is now at.
    Accepted(String, Closed),
    Hindered(Job, Obstacle),
}

/// `progress` is told of each step that may take long.
pub fn accept(mut locked: LockedJob<'_>, progress: impl Fn(&str)) -> Result<Outcome> {
    let repository = Git::of_repository(&locked.job.source)?;
    worktree::ensure_on_branch(&locked)?;
    worktree::commit(&mut locked)?;
    locked.save()?;
    let (target, work) = (locked.job.source.target.clone(), locked.job.tip.clone());
    let before = repository.tip_of(&target)?.with_context(|| {
        format!(
            "the branch {target} is gone. Make it again, or merge {} yourself",
            locked.job.branch()
        )
    })?;

    let mut after = before.clone();
    if !repository.contains(&before, &work)? {
        let tried = try_merge(&locked, &before, progress);
        let _ = worktree::clear_away(locked.store, &locked.job);
        let moved = match tried? {
            Ok(merged) => {
                worktree::commit(&mut locked)?;
                ensure!(
                    locked.job.tip == work,
                    "its worktree has changed during the check; run this again"
                );
                fast_forward(&repository, &target, &before, &merged)?.map(|()| merged)
            }
            Err(obstacle) => Err(obstacle),
        };
        after = match moved {
            Ok(merged) => merged,
            Err(obstacle) => {
                locked.job.obstacle = Some(obstacle.clone());
                locked.save()?;
                return Ok(Outcome::Hindered(locked.job, obstacle));
            }
        };
    }

    let (store, ticked) = (locked.store, plan::hand_back(&locked));
    let mut closed = close(locked, Closure::Accepted)?;
    starter::wake(store);
    if !ticked.is_empty() {
        closed.notes.push(format!("Its ticks are now in {}.", list(&ticked)));
    }
    if closed.job.tip != work {
        closed.notes.push(format!(
            "A last change in its worktree is only in the commit {}.",
            closed.job.tip
        ));
    }
    let changes = repository.run(&["diff-tree", "-r", &before, &after])?;
    if changes.lines().any(|line| line.split(' ').nth(1) == Some("160000")) {
        closed.notes.push("A submodule has changed: run `git submodule update`.".into());
    }
    Ok(Outcome::Accepted(after, closed))
}

/// Gives the commit that has passed the check.
fn try_merge(
    locked: &LockedJob<'_>,
    onto: &str,
    progress: impl Fn(&str),
) -> Result<Result<String, Obstacle>> {
    let (job, config) = (&locked.job, locked.config());
    // What an earlier try has left, if it was killed.
    let _ = worktree::clear_away(locked.store, job);
    let scratch = worktree::scratch(locked, onto)?;
    let git = &scratch.git;
    let message = format!("Merge branch '{}' into {}", job.branch(), job.source.target);
    let merge = git.merge(&["--ff", "--no-edit", "-m", &message, &job.tip])?;
    let conflicts =
        if merge.succeeded() { git.with_markers(&job.conflicts) } else { git.conflicts()? };
    if !conflicts.is_empty() {
        return Ok(Err(Obstacle::Conflict(conflicts)));
    }
    ensure!(merge.succeeded(), "git merge {}", merge.failure());
    let merged = git.run(&["rev-parse", "HEAD"])?;

    let Some(check) = &job.spec.check else { return Ok(Ok(merged)) };
    ensure_sound(&config)?;
    scratch.furnish(locked)?;
    progress(check);
    let settings = &config.settings;
    let runner = Runner { locked, settings, top: &git.folder, abort: None };
    let (what, end) = match runner.set_up()? {
        Some(end) if !end.succeeded() => ("set-up", end),
        _ => ("check", runner.shell(check, settings.check_timeout.0)?),
    };
    match end.exit {
        _ if end.succeeded() => Ok(Ok(merged)),
        Exit::Aborted => bail!("a `job drop` has stopped the {what}"),
        exit => Ok(Err(Obstacle::Failure {
            what: format!("the {what} {exit}"),
            output: Redacted::output(&end.stdout),
        })),
    }
}

fn fast_forward(
    repository: &Git,
    branch: &str,
    from: &str,
    to: &str,
) -> Result<Result<(), Obstacle>> {
    ensure!(
        repository.tip_of(branch)?.as_deref() == Some(from),
        "{branch} has moved during the check; run this again"
    );
    let name = head_ref(branch);
    let Some(checkout) = checkout_of(repository, &name)? else {
        // Unlike `update-ref`, this refuses a branch that is being rebased.
        return repository.fetch(".".as_ref(), &format!("{to}:{name}")).map(Ok);
    };
    let merge = checkout.merge(&["--ff-only", "--no-squash", "--no-overwrite-ignore", to])?;
    match files_named_by(&merge) {
        _ if merge.succeeded() => Ok(Ok(())),
        files if files.is_empty() => bail!("git merge {}", merge.failure()),
        files => Ok(Err(Obstacle::InTheWay(files))),
    }
}

/// The working tree that has the branch checked out.
fn checkout_of(repository: &Git, name: &str) -> Result<Option<Git>> {
    let folder = repository.run(&["for-each-ref", "--format=%(worktreepath)", name])?;
    if folder.is_empty() {
        return Ok(None);
    }
    let checkout = Git::in_folder(&folder);
    let has_it = checkout.ask(&["symbolic-ref", "--quiet", "HEAD"])?.as_deref() == Some(name);
    ensure!(has_it, "{folder} is being moved to another branch; run this again");
    // For a submodule, git names its git folder.
    Ok(Some(Git::in_folder(checkout.run(&["rev-parse", "--show-toplevel"])?)))
}

/// Git lists the files that are in the way, each after a tab.
fn files_named_by(refusal: &Finished) -> Vec<PathBuf> {
    let names =
        refusal.stderr.split(|&byte| byte == b'\n').filter_map(|line| line.strip_prefix(b"\t"));
    names.map(|name| OsStr::from_bytes(name).into()).collect()
}
