//! The environment of a job's programs. Nothing in it leads into the user's checkout, since an
//! active virtual environment would have the check test that, and not the job's work.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::redirect;
use crate::claude::headless;
use crate::claude::host::env::CONFIG_DIR;
use crate::config::Settings;
use crate::queue::{Job, JobFolder, store};
use crate::storage::Store;

/// These say where the login and our records are, so the job would be another without them.
const KEPT: [&str; 4] = [CONFIG_DIR, "CLAUDE_HOOKS_STATE_DIR", "HOME", "XDG_CONFIG_HOME"];
/// Set inside a git hook, at times as relative paths.
const OF_GIT: [&str; 3] = ["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"];

pub fn is_within(path: &Path, checkouts: &[PathBuf]) -> bool {
    let is_inside = |path: &Path| checkouts.iter().any(|checkout| path.starts_with(checkout));
    let resolved = || path.ancestors().find_map(|above| above.canonicalize().ok());
    path.is_absolute() && (is_inside(path) || resolved().is_some_and(|path| is_inside(&path)))
}

/// This process's PATH: the folders outside the `checkouts`, and those inside.
pub fn split_path(checkouts: &[PathBuf]) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).partition(|folder| !is_within(folder, checkouts))
}

/// Keeps the checkouts of all open jobs from `command`. Its PATH starts with `first`.
pub fn clean(command: &mut Command, store: &Store, first: &[PathBuf]) -> Result<()> {
    let jobs = store::open(store).jobs;
    let checkouts: Vec<_> = jobs.into_iter().map(|job| job.source.checkout).collect();
    let points_in =
        |value: &OsStr| env::split_paths(value).any(|part| is_within(&part, &checkouts));
    for (name, value) in env::vars_os() {
        let is_in = |names: &[&str]| names.iter().any(|listed| name == *listed);
        if is_in(&OF_GIT) || (!is_in(&KEPT) && points_in(&value)) {
            command.env_remove(name);
        }
    }
    let (own, _) = split_path(&checkouts);
    let rest = own.iter().filter(|folder| !first.contains(folder));
    command.env("PATH", env::join_paths(first.iter().chain(rest))?);
    headless::detach(command);
    Ok(())
}

/// `inner` as the job runs it: inside `queue.wrapper`, in its folder of the worktree at `top`.
pub fn wrapped(
    store: &Store,
    job: &Job,
    settings: &Settings,
    top: &Path,
    inner: &Command,
) -> Result<Command> {
    let wrapper = settings.queue_wrapper.0.iter().map(OsStr::new);
    let mut words = wrapper.chain([inner.get_program()]).chain(inner.get_args());
    let mut command = Command::new(words.next().unwrap_or_default());
    let folder: PathBuf = top.iter().chain(&job.source.subfolder).collect();
    std::fs::create_dir_all(&folder)?;
    clean(command.args(words).current_dir(&folder), store, &job.launch.path)?;
    let redirects = JobFolder::of(store, &job.id).redirects();
    redirect::into_worktree(&mut command, job, top, &redirects)?;
    command.env("PWD", &folder);
    match &job.launch.claude_dir {
        Some(claude_dir) => command.env(CONFIG_DIR, claude_dir),
        None => command.env_remove(CONFIG_DIR),
    };
    Ok(command)
}
