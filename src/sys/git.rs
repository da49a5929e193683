//! Reading a repository without writing to it.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::child::{self, Finished, Keep, Limits};

/// The first `max_bytes` that `git args` prints in `folder`. `None` if git is missing,
/// fails or is too slow.
pub fn read(folder: &Path, args: &[&str], timeout: Duration, max_bytes: usize) -> Option<Finished> {
    let mut git = Command::new("git");
    git.args(["--no-optional-locks", "--no-pager"])
        .args(["-c", "core.fsmonitor=false", "-c", "core.quotePath=false"])
        .args(args)
        .current_dir(folder);
    let limits = Limits { timeout, keep: Keep::Start(max_bytes), abort: None };
    child::run(git, &[], &limits).ok().filter(Finished::succeeded)
}
