//! The environment of the agent's shell, for the check.
//!
//! The code that sets it up runs in a shell of its own, and only the variables are taken from
//! there. An `exit 0` in that code can then never stand in for the check's result.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use super::{Failure, Job};
use crate::claude::host::shell_env;
use crate::sys::child::Keep;

/// Is in the listing only if the shell got as far as making it.
const LOADED: &str = "CLAUDE_HOOKS_ENV_LOADED";
/// More than the kernel passes to a program.
const LISTING_BYTES: usize = 16 << 20;

/// The variables that the agent's commands have.
pub fn of_agent(job: &Job<'_>) -> Result<Vec<(OsString, OsString)>, Failure> {
    match shell_env::script(job.subject.session_id) {
        Some(script) => load(job, script).map_err(|cause| Failure::Environment(cause.into())),
        None => Ok(std::env::vars_os().collect()),
    }
}

fn load(job: &Job<'_>, mut script: Vec<u8>) -> Result<Vec<(OsString, OsString)>, Failure> {
    // As in the agent's shell, a last command that fails is no error.
    script.extend(b"\n:");
    // Found now, since the script may replace the PATH.
    let lister = which::which_global("env").unwrap_or_else(|_| "/usr/bin/env".into());
    let lister = lister.to_string_lossy();
    let lister = shlex::try_quote(&lister).unwrap_or_default();
    let mut shell = Command::new(shell_env::shell());
    shell.arg("-c").arg(format!("eval \"$(cat)\" >&2 && exec {lister} -0 {LOADED}=1"));
    shell.current_dir(&job.root);
    let (timeout, keep) = (job.settings.check_timeout.0, Keep::Start(LISTING_BYTES));
    let mut finished = job.run(shell, &script, timeout, keep)?;

    // It holds secrets, and must not be quoted as the shell's last words.
    let listing = std::mem::take(&mut finished.stdout);
    let mut variables: Vec<_> = listing.split(|&byte| byte == 0).filter_map(variable).collect();
    let is_complete = variables.extract_if(.., |(name, _)| name == LOADED).count() > 0;
    match finished.succeeded() && is_complete {
        true => Ok(variables),
        false => Err(Failure::of(&finished)),
    }
}

fn variable(entry: &[u8]) -> Option<(OsString, OsString)> {
    let (name, value) = entry.split_at(memchr::memchr(b'=', entry)?);
    Some((OsStr::from_bytes(name).into(), OsStr::from_bytes(&value[1..]).into()))
}
