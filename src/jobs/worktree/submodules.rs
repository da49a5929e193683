//! Submodules in a job's worktree. They are cloned from the user's own, and their new commits are
//! copied back there, since they would otherwise go with the worktree.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::jobs::git::Git;
use crate::sys::file;

/// Clones each submodule that one of the `sources`, which are other working trees, has checked out.
pub fn populate(git: &Git, sources: &[PathBuf]) -> Result<()> {
    for (path, commit) in git.submodules()? {
        let others: Vec<_> =
            sources.iter().filter_map(|top| Git::in_folder(top).nested(&path)).collect();
        let Some(first) = others.first() else { continue };
        let has_commit = |other: &&Git| other.commit_of(&commit).is_ok_and(|found| found.is_some());
        let source = others.iter().find(has_commit).unwrap_or(first);
        let inner = Git::in_folder(git.folder.join(&path));
        let clone = || {
            let args = ["clone", "--quiet", "--no-checkout", "--"].map(OsStr::new);
            let folders = [source.folder.as_os_str(), inner.folder.as_os_str()];
            Git::in_folder("/").run(&[&args[..], &folders].concat())?;
            // As a remote's branch, it marks what the job has not made.
            fetch(&inner, &source.folder, &commit, "refs/remotes/start/HEAD")?;
            inner.run(&["checkout", "--quiet", "--detach", &commit])
        };
        clone().with_context(|| format!("cannot check out the submodule {}", path.display()))?;
        populate(&inner, &others.into_iter().map(|other| other.folder).collect::<Vec<_>>())?;
    }
    Ok(())
}

/// Copies new commits to the same submodule of `checkout`. Gives the folders of those that have no
/// counterpart there to take them.
pub fn rescue(git: &Git, checkout: &Path) -> Result<Vec<PathBuf>> {
    let mut stranded = Vec::new();
    for (path, _) in git.submodules()? {
        let Some(inner) = git.nested(&path) else { continue };
        let (tips, counterpart) = (new_tips(&inner)?, Git::in_folder(checkout).nested(&path));
        let is_copied = |tip: &String| {
            let name = format!("refs/claude-hooks/{tip}");
            counterpart.as_ref().is_some_and(|to| fetch(to, &inner.folder, tip, &name).is_ok())
        };
        if !tips.iter().all(is_copied) {
            stranded.push(inner.folder.clone());
        }
        stranded.extend(rescue(&inner, &checkout.join(&path))?);
    }
    Ok(stranded)
}

/// Whether a git folder in or below `modules` may have commits that no remote has.
pub(super) fn has_stranded_commits(modules: &Path) -> bool {
    if !modules.join("HEAD").is_file() {
        return file::list(modules).any(|entry| entry.is_dir() && has_stranded_commits(&entry));
    }
    // Its own working tree is gone, and git would refuse to start without one.
    let tips = new_tips(&Git::of_worktree("/".into(), modules.into()));
    !tips.is_ok_and(|tips| tips.is_empty()) || has_stranded_commits(&modules.join("modules"))
}

/// The newest of the commits that no remote has. A submodule is seldom on a branch, so only its
/// reflog may know of some.
fn new_tips(git: &Git) -> Result<Vec<String>> {
    let ours = ["rev-list", "--parents", "--ignore-missing", "--branches", "--reflog", "HEAD"];
    let new = git.run(&[&ours[..], &["--not", "--remotes", "--"]].concat())?;
    let parents: HashSet<_> = new.lines().flat_map(|line| line.split(' ').skip(1)).collect();
    let commits = new.lines().filter_map(|line| line.split(' ').next());
    Ok(commits.filter(|commit| !parents.contains(commit)).map(String::from).collect())
}

fn fetch(to: &Git, from: &Path, commit: &str, name: &str) -> Result<()> {
    to.fetch(from, &format!("+{commit}:{name}"))
}
