//! What was written in a worktree and is in no commit, such as an ignored report or an edited
//! `.env`. It is kept with the closed job.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::brought::Brought;
use crate::jobs::git::Git;
use crate::jobs::locked::LockedJob;
use crate::queue::job::PlanFile;
use crate::sys::clock::Timestamp;
use crate::sys::file;

/// Gives what it has kept, from the top of the worktree.
pub fn keep_leftovers(locked: &LockedJob<'_>, worktree: &Git) -> Result<Vec<PathBuf>> {
    let (brought, mut kept) = (Brought::of(locked, worktree)?, Vec::new());
    for path in uncommitted(worktree)? {
        let place = path.strip_prefix(&worktree.folder)?;
        let is_handed_back = |file: &PlanFile| {
            file.place == place && fs::read(&file.original).ok() == fs::read(&path).ok()
        };
        if locked.job.plan_files.iter().any(is_handed_back) {
            continue;
        }
        let since = brought.at.filter(|_| brought.may_have(place));
        let files = written_since(&path, since);
        for file in &files {
            let to = locked.folder.kept_files().join(file.strip_prefix(&worktree.folder)?);
            link(file, &to).with_context(|| format!("cannot keep {}", file.display()))?;
        }
        kept.extend((!files.is_empty()).then(|| place.to_owned()));
    }
    Ok(kept)
}

fn uncommitted(git: &Git) -> Result<Vec<PathBuf>> {
    let mut paths: Vec<_> =
        git.status(true)?.iter().map(|entry| git.folder.join(&entry.path)).collect();
    // Git lists what is in a folder that ignores itself, as pytest's cache does, and not the folder.
    let ignore_files = paths.iter().filter(|path| path.ends_with(".gitignore"));
    let caches: Vec<_> = (ignore_files.filter_map(|path| path.parent()))
        .filter(|folder| *folder != git.folder && can_be_made_again(folder))
        .map(PathBuf::from)
        .collect();
    paths.retain(|path| !caches.iter().any(|cache| path.starts_with(cache)));
    for (path, _) in git.submodules()? {
        match git.nested(&path) {
            Some(inner) => paths.extend(uncommitted(&inner)?),
            // Git does not look into a submodule that is not checked out.
            None => paths.push(git.folder.join(path)),
        }
    }
    Ok(paths)
}

/// With no time, all that have any content.
fn written_since(path: &Path, since: Option<Timestamp>) -> Vec<PathBuf> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() && !can_be_made_again(path) => {
            file::list(path).flat_map(|entry| written_since(&entry, since)).collect()
        }
        Ok(found) if found.is_file() && found.size() > 0 && file::changed_at(path) >= since => {
            vec![path.into()]
        }
        _ => Vec::new(),
    }
}

/// A cache, or installed packages.
fn can_be_made_again(folder: &Path) -> bool {
    ["__pycache__", "node_modules"].iter().any(|name| folder.ends_with(name))
        || ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|sign| folder.join(sign).exists())
}

fn link(file: &Path, kept: &Path) -> std::io::Result<()> {
    kept.parent().map(fs::create_dir_all).transpose()?;
    match fs::remove_file(kept) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        // Another user's file, as from a container, cannot be linked.
        _ => fs::hard_link(file, kept).or_else(|_| fs::copy(file, kept).map(drop)),
    }
}
