//! Having what is installed from the user's checkout run as the job has it. Otherwise the check
//! would pass on code that the job has never touched.
//!
//! Mounting the worktree over the checkout would need a user namespace, which many hosts forbid,
//! and in which `sudo` and rootless containers fail.

use std::cmp::Reverse;
use std::env;
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::git::Git;
use crate::queue::Job;
use crate::sys::file;

const PYTHON: &str = include_str!("sitecustomize.py");

/// `command` has its cleaned environment. It will read `folder`, which is made anew.
pub fn into_worktree(command: &mut Command, job: &Job, top: &Path, folder: &Path) -> Result<()> {
    let mut trees = Git::of_repository(&job.source)?.working_trees()?;
    trees.push(job.source.checkout.clone());
    trees.sort_by_key(|tree| Reverse(tree.as_os_str().len()));

    let (python, programs) = (folder.join("python"), folder.join("bin"));
    let _ = fs::remove_dir_all(folder);
    file::create_private_dir(&python)?;
    file::create_private_dir(&programs)?;
    let names: Vec<_> = trees.iter().map(|tree| tree.as_os_str().as_bytes()).collect();
    fs::write(python.join("working-trees"), names.join(&0))?;
    fs::write(python.join("sitecustomize.py"), PYTHON)?;

    let path = folders_in(command, "PATH");
    for program in path.iter().flat_map(|folder| file::list(folder)) {
        let (Ok(real), Some(name)) = (program.canonicalize(), program.file_name()) else {
            continue;
        };
        let is_first = || path.iter().map(|it| it.join(name)).find(|it| file::is_executable(it));
        // If the worktree has no such file, the search passes over the link.
        if let Some(inside) = trees.iter().find_map(|tree| real.strip_prefix(tree).ok())
            && is_first().as_ref() == Some(&program)
        {
            let _ = std::os::unix::fs::symlink(top.join(inside), programs.join(name));
        }
    }
    for (name, first) in [("PATH", programs), ("PYTHONPATH", python)] {
        let folders = [first].into_iter().chain(folders_in(command, name));
        command.env(name, env::join_paths(folders)?);
    }
    command.env("CLAUDE_HOOKS_JOB_WORKTREE", top);
    Ok(())
}

fn folders_in(command: &Command, variable: &str) -> Vec<PathBuf> {
    let value = match command.get_envs().find(|(name, _)| *name == variable) {
        Some((_, changed)) => changed.map(OsString::from),
        None => env::var_os(variable),
    };
    value.filter(|it| !it.is_empty()).iter().flat_map(env::split_paths).collect()
}
