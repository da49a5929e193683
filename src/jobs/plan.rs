//! A plan that is not committed. The job works on a copy, which it never commits either, and
//! whose ticks go back to the user's file when the job is accepted.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::git::Git;
use super::locked::LockedJob;
use crate::loops::Spec;
use crate::proof::plan::{Plan, files};
use crate::queue::job::{PlanFile, Source};
use crate::queue::{Job, JobFolder, store};
use crate::sys::file::{self, Durability};

/// In the job's folder of its worktree, for a plan from outside the repository.
const FROM_OUTSIDE: &str = ".plan";

/// Makes the spec name the plan as the job will find it, and gives the files to take along.
pub fn locate(spec: &mut Spec, source: &Source, cwd: &Path) -> Result<Vec<PlanFile>> {
    let Some(typed) = spec.plan.clone() else { return Ok(Vec::new()) };
    Plan::to_follow(&cwd.join(&typed)).with_context(|| typed.clone())?;
    let (files, plan) = (files(&typed, cwd), cwd.join(&typed).canonicalize()?);
    let place = match plan.strip_prefix(&source.checkout) {
        Ok(inside) => inside.to_owned(),
        Err(_) => source.subfolder.join(FROM_OUTSIDE).join(plan.file_name().unwrap_or_default()),
    };
    let from_its_folder: PathBuf = match place.strip_prefix(&source.subfolder) {
        Ok(below) => below.into(),
        Err(_) => source.subfolder.iter().map(|_| "..".as_ref()).chain(&place).collect(),
    };
    let renamed = from_its_folder.to_string_lossy().into_owned();
    // The task of a plan that was given none names the file.
    spec.task = spec.task.replace(&typed, &renamed);
    spec.plan = Some(renamed);

    let (git, mut taken) = (Git::in_folder(&source.checkout), Vec::new());
    for file in files {
        let original = file.canonicalize()?;
        let place: PathBuf = place.iter().chain(file.strip_prefix(cwd.join(&typed))?).collect();
        let committed = git.attempt(&[
            "cat-file",
            "--filters",
            &format!("{}:{}", source.base, place.display()),
        ])?;
        if !committed.succeeded() || committed.stdout != fs::read(&original)? {
            taken.push(PlanFile { original, place });
        }
    }
    Ok(taken)
}

/// Keeps the files as they are now.
pub fn take_along(job: &Job, folder: &JobFolder) -> Result<()> {
    job.plan_files
        .iter()
        .try_for_each(|file| copy(&file.original, &folder.plan().join(&file.place)))
}

pub fn put_in(locked: &LockedJob<'_>, top: &Path) -> Result<()> {
    copy_between(&locked.job, &locked.folder.plan(), top)
}

pub fn copy_between(job: &Job, from: &Path, to: &Path) -> Result<()> {
    let mut places =
        job.plan_files.iter().map(|file| &file.place).filter(|place| from.join(place).exists());
    places.try_for_each(|place| copy(&from.join(place), &to.join(place)))
}

/// Gives the user's files that have got the job's ticks. One that they have edited since is left.
pub fn hand_back(locked: &LockedJob<'_>) -> Vec<PathBuf> {
    let top = store::worktree_of(locked.store, &locked.job);
    let hand_back = |file: &PlanFile| {
        let (taken, ticked) = (
            fs::read(locked.folder.plan().join(&file.place)).ok()?,
            fs::read(top.join(&file.place)).ok()?,
        );
        let mode = file.original.metadata().ok()?.permissions().mode() & 0o777;
        (ticked != taken && fs::read(&file.original).ok()? == taken).then_some(())?;
        file::write_atomic(&file.original, &ticked, mode, Durability::Synced).ok()?;
        Some(file.original.clone())
    };
    locked.job.plan_files.iter().filter_map(hand_back).collect()
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    let copy = || {
        let mode = from.metadata()?.permissions().mode() & 0o777 | 0o600;
        file::write_atomic(to, &fs::read(from)?, mode, Durability::Synced)
    };
    copy().with_context(|| format!("cannot copy {}", from.display()))
}
