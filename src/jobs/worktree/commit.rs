//! Committing what is in a job's worktree to its branch, wherever its HEAD has been moved.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::brought::Brought;
use super::place::Worktree;
use super::submodules;
use crate::claude::host::stubs;
use crate::jobs::git::{Entry, Git, head_ref};
use crate::jobs::locked::LockedJob;
use crate::queue::job::{Readiness, Size};
use crate::queue::{Job, Stage};
use crate::text::redact::Redacted;

const REMOVE_FROM_INDEX: [&str; 4] = ["update-index", "--force-remove", "-z", "--stdin"];

/// Brings the branch, and the job's `tip` and `size`, up to date. The caller saves the job.
pub fn commit(locked: &mut LockedJob<'_>) -> Result<()> {
    let mut tip = restore_branch(&locked.job)?;
    if let Some(worktree) = Worktree::of(locked.store, &locked.job)? {
        if locked.job.readiness == Readiness::SettingUp {
            Brought::note(locked, &worktree.git)?;
            locked.job.readiness = Readiness::NeedsSetup;
        }
        // Git forgets these at the commit, and `job accept` must not take their markers.
        locked.job.conflicts.extend(worktree.git.conflicts()?);
        tip = commit_worktree(locked, &worktree, &tip).context("its work cannot be committed")?;
        submodules::rescue(&worktree.git, &locked.job.source.checkout)?;
    }
    let job = &mut locked.job;
    if tip != job.tip || (job.size.is_none() && job.has_shift()) {
        (job.size, job.tip) = (Some(size(job, &tip)?), tip);
    }
    Ok(())
}

/// Gives the branch's commit.
pub(super) fn restore_branch(job: &Job) -> Result<String> {
    let repository = Git::of_repository(&job.source)?;
    if let Some(tip) = repository.tip_of(&job.branch())? {
        return Ok(tip);
    }
    repository
        .run(&["update-ref", &head_ref(&job.branch()), &job.tip, ""])
        .with_context(|| format!("the branch {} is gone, and cannot be put back", job.branch()))?;
    Ok(job.tip.clone())
}

/// Someone who has checked out an older commit, to look at it, does not mean to undo the rest.
pub fn ensure_on_branch(locked: &LockedJob<'_>) -> Result<()> {
    let job = &locked.job;
    let worktree = Worktree::of(locked.store, job)?.filter(|_| !job.has_shift());
    let Some(Worktree { git, .. }) = worktree else { return Ok(()) };
    ensure!(
        git.contains("HEAD", &restore_branch(job)?)?,
        "its worktree lacks the last commit of its branch; run `git switch {}` in {}",
        job.branch(),
        git.folder.display()
    );
    Ok(())
}

pub fn is_merging(worktree: &Worktree) -> bool {
    worktree.git_dir.join("MERGE_HEAD").exists()
}

/// For the worker, once no program of the job is left. A git that was killed leaves these.
pub fn remove_stale_locks(locked: &LockedJob<'_>) {
    let job = &locked.job;
    let of_branch = job.source.git_dir.join(head_ref(&job.branch()) + ".lock");
    let worktree = Worktree::of(locked.store, job).ok().flatten();
    let own = worktree
        .iter()
        .flat_map(|it| ["index.lock", "HEAD.lock"].map(|name| it.git_dir.join(name)));
    own.chain([of_branch]).for_each(|lock| _ = std::fs::remove_file(lock));
}

fn commit_worktree(locked: &LockedJob<'_>, worktree: &Worktree, on_branch: &str) -> Result<String> {
    let (job, git) = (&locked.job, &worktree.git);
    let (brought, message) = (Brought::of(locked, git)?, message(job));
    stage(git, Path::new(""), &brought, &message)?;

    let head = git.commit_of("HEAD")?.unwrap_or_else(|| on_branch.into());
    let mut parents = vec![head.clone(), on_branch.into()];
    if job.has_shift() && unstage_brought(job, worktree, &head, &brought)? {
        // The agent's commits hold what must not be committed, so one commit replaces them.

        parents = vec![job.tip.clone()];
        parents.extend(shared_with_target(git, job, &head)?);
    }
    if is_merging(worktree) {
        parents.extend(git.commit_of("MERGE_HEAD")?);
    }
    let tip = commit_index(git, parents, &message)?;
    let branch = head_ref(&job.branch());
    if tip != on_branch {
        git.run(&["update-ref", "-m", "claude-hooks job", &branch, &tip, on_branch])?;
    }
    if git.ask(&["symbolic-ref", "--quiet", "HEAD"])?.as_ref() != Some(&branch) {
        git.run(&["symbolic-ref", "HEAD", &branch])?;
    }
    if is_merging(worktree) {
        git.run(&["merge", "--quit"])?;
    }
    Ok(tip)
}

/// As `git add --all`. What has changed inside a submodule is committed there first.
fn stage(git: &Git, prefix: &Path, brought: &Brought, message: &str) -> Result<()> {
    let is_work = |entry: &Entry| {
        let is_stub = || {
            let found = git.folder.join(&entry.path).symlink_metadata();
            found.is_ok_and(|it| {
                stubs::is_mount_point(&it) || stubs::is_placeholder(&entry.path, &it)
            })
        };
        entry.is_unstaged()
            && !brought.has(&prefix.join(&entry.path), !entry.is_untracked())
            && !(entry.is_untracked() && is_stub())
    };
    let mut work = git.status(false)?;
    work.retain(is_work);
    let mut nested: Vec<PathBuf> = git.submodules()?.into_iter().map(|(path, _)| path).collect();
    nested.extend(work.iter().filter(|entry| entry.is_folder).map(|entry| entry.path.clone()));
    nested.retain(|path| git.nested(path).is_some());
    for (path, inner) in nested.iter().filter_map(|path| Some((path, git.nested(path)?))) {
        stage(&inner, &prefix.join(path), brought, message)?;
        let tip = commit_index(&inner, inner.commit_of("HEAD")?.into_iter().collect(), message)?;
        inner.run(&["update-ref", "HEAD", &tip])?;
    }

    let paths = |are_deleted: bool| {
        let entries = work.iter().filter(move |entry| entry.is_deleted() == are_deleted);
        entries.map(|entry| entry.path.as_path())
    };
    git.on_paths(&REMOVE_FROM_INDEX, &paths(true).collect::<Vec<_>>())?;
    let changed: Vec<_> = paths(false).chain(nested.iter().map(PathBuf::as_path)).collect();
    git.on_paths(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], &changed)
}

/// Takes what the agent has added of `brought` out of the index. True if it has committed any.
fn unstage_brought(job: &Job, worktree: &Worktree, head: &str, brought: &Brought) -> Result<bool> {
    let git = &worktree.git;
    let target = git.tip_of(&job.source.target)?.unwrap_or_else(|| job.tip.clone());
    let log =
        ["log", "--format=", "--name-only", "-z", "--no-renames", head, "--not", &job.tip, &target];
    let mut committed = git.paths(&log, &[])?;
    let mut staged = git.paths(&["diff-index", "--cached", "--name-only", "-z", head], &[])?;
    let may_be_brought = |path: &PathBuf| brought.may_have(path);
    if !committed.iter().chain(&staged).any(may_be_brought) {
        return Ok(false);
    }
    let files_of = |commit: &str| git.paths(&["ls-tree", "-r", "--name-only", "-z", commit], &[]);
    let tracked: HashSet<_> = files_of(&job.tip)?.into_iter().collect();
    let merged_in: HashSet<_> =
        files_of(&target)?.into_iter().filter(|path| !tracked.contains(path)).collect();
    let is_brought =
        |path: &PathBuf| brought.has(path, tracked.contains(path)) && !merged_in.contains(path);
    committed.retain(is_brought);
    staged.retain(is_brought);
    let all = committed.iter().chain(&staged).map(PathBuf::as_path);
    let (altered, added): (Vec<_>, Vec<_>) = all.partition(|path| tracked.contains(*path));
    git.on_paths(&REMOVE_FROM_INDEX, &added)?;
    git.on_paths(
        &["reset", "--quiet", &job.tip, "--pathspec-from-file=-", "--pathspec-file-nul"],
        &altered,
    )?;
    Ok(!committed.is_empty())
}

/// A commit of the index that contains all the `parents`. It is one of them, if that will do.
fn commit_index(git: &Git, mut parents: Vec<String>, message: &str) -> Result<String> {
    parents.dedup();
    if parents.len() > 1 {
        let args =
            ["merge-base", "--independent"].into_iter().chain(parents.iter().map(String::as_str));
        let needed = git.run(&args.collect::<Vec<_>>())?;
        let mut needed: HashSet<_> = needed.lines().collect();
        parents.retain(|parent| needed.remove(parent.as_str()));
    }
    let tree = git.run(&["write-tree"])?;
    match &parents[..] {
        [only] if git.run(&["rev-parse", &format!("{only}^{{tree}}")])? == tree => Ok(only.clone()),
        _ => git.commit_tree(&tree, &parents, message),
    }
}

fn message(job: &Job) -> String {
    let subject = Redacted::line(job.spec.task.trim().lines().next().unwrap_or_default(), 72);
    let what = match job.stage {
        Stage::Running(Some(_)) => "The agent's work in",
        _ => "Changes that were made by hand in the worktree of",
    };
    format!("{subject}\n\n{what} the claude-hooks job {} ({}).\n", job.name, job.id)
}

/// The newest commit that both `commit` and the job's target contain.
fn shared_with_target(git: &Git, job: &Job, commit: &str) -> Result<Option<String>> {
    let Some(target) = git.tip_of(&job.source.target)? else { return Ok(None) };
    git.ask(&["merge-base", commit, &target])
}

/// What it has merged from its target is not its own work.
fn size(job: &Job, tip: &str) -> Result<Size> {
    let git = Git::of_repository(&job.source)?;
    let from = match shared_with_target(&git, job, tip)? {
        Some(shared) if git.contains(&shared, &job.source.base)? => shared,
        _ => job.source.base.clone(),
    };
    let mut size = Size::default();
    for line in git.run(&["diff-tree", "-r", "--numstat", "--find-renames", &from, tip])?.lines() {
        // A binary file has dashes.
        let mut counts = line.split('\t').map(|count| count.parse().unwrap_or(0));
        size.files += 1;
        size.added += counts.next().unwrap_or(0);
        size.removed += counts.next().unwrap_or(0);
    }
    Ok(size)
}
