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
use crate::sys::clock::Timestamp;
use crate::sys::file;

/// An ignored folder with more new content than this is taken for a build's output.
const MAX_FOLDER_BYTES: u64 = 50 << 20;

/// Paths are from the top of the worktree.
#[derive(Default)]
pub struct Leftovers {
    pub kept: Vec<PathBuf>,
    pub too_large: Vec<PathBuf>,
}

pub fn keep_leftovers(locked: &LockedJob<'_>, worktree: &Git) -> Result<Leftovers> {
    let since = Brought::of(locked, worktree)?.at.unwrap_or_default();
    let mut leftovers = Leftovers::default();
    for path in uncommitted(worktree)? {
        let mut files = Vec::new();
        let bytes = written_since(&path, since, &mut files);
        let shown = path.strip_prefix(&worktree.folder)?.to_owned();
        if bytes > MAX_FOLDER_BYTES && path.is_dir() {
            leftovers.too_large.push(shown);
        } else if !files.is_empty() {
            for file in files {
                let kept = locked.folder.kept_files().join(file.strip_prefix(&worktree.folder)?);
                link(&file, &kept).with_context(|| format!("cannot keep {}", file.display()))?;
            }
            leftovers.kept.push(shown);
        }
    }
    Ok(leftovers)
}

fn uncommitted(git: &Git) -> Result<Vec<PathBuf>> {
    let mut paths: Vec<_> =
        git.status(true)?.iter().map(|entry| git.folder.join(&entry.path)).collect();
    for (path, _) in git.submodules()? {
        match git.nested(&path) {
            Some(inner) => paths.extend(uncommitted(&inner)?),
            // Git does not look into a submodule that is not checked out.
            None => paths.push(git.folder.join(path)),
        }
    }
    Ok(paths)
}

/// Gives their size. A cache that says that it is one is left out.
fn written_since(path: &Path, since: Timestamp, files: &mut Vec<PathBuf>) -> u64 {
    let Ok(found) = path.symlink_metadata() else { return 0 };
    if found.is_dir() {
        let is_cache = path.ends_with("__pycache__") || path.join("CACHEDIR.TAG").exists();
        let entries = file::list(path).filter(|_| !is_cache);
        return entries.map(|entry| written_since(&entry, since, files)).sum();
    }
    if !found.is_file() || found.size() == 0 || file::changed_at(path) < Some(since) {
        return 0;
    }
    files.push(path.into());
    found.size()
}

fn link(file: &Path, kept: &Path) -> std::io::Result<()> {
    kept.parent().map(fs::create_dir_all).transpose()?;
    match fs::remove_file(kept) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        // Another user's file, as from a container, cannot be linked.
        _ => fs::hard_link(file, kept).or_else(|_| fs::copy(file, kept).map(drop)),
    }
}
