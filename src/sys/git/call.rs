//! Running one git command, with no hook, monitor or network, within a time limit.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fmt, io};

use signal_hook::consts::SIGPIPE;

use crate::sys::child::{self, Exit, Finished, Keep, Limits};
use crate::sys::watchdog::Watchdog;
use crate::text::duration;

const OVERRIDES: [&str; 7] = [
    // Empty, since a git before 2.35 would run `false` as the monitor.
    "core.fsmonitor=",
    "core.hooksPath=/dev/null",
    "core.quotePath=false",
    "color.status=false",
    "log.showSignature=false",
    // `diff` would rewrite the index, optional locks or not.
    "diff.autoRefreshIndex=false",
    "diff.submodule=short",
];
const MAX_OUTPUT_BYTES: usize = 512 << 20;

#[derive(Debug)]
pub enum GitError {
    NotStarted(io::Error),
    TimedOut { verb: String, limit: Duration },
    Failed { verb: String, how: String },
    TooMuchOutput { verb: String },
}

impl fmt::Display for GitError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotStarted(error) => write!(f, "cannot run git: {error}"),
            Self::TimedOut { verb, limit } => {
                write!(f, "git {verb} was cut off after {}", duration::show(*limit))
            }
            Self::Failed { verb, how } => write!(f, "git {verb} {how}"),
            Self::TooMuchOutput { verb } => write!(f, "git {verb} printed more than can be held"),
        }
    }
}

impl std::error::Error for GitError {}

/// One time limit for several steps.
#[derive(Clone, Copy, Debug)]
pub struct Deadline {
    started: Instant,
    pub limit: Duration,
}

impl Deadline {
    pub fn after(limit: Duration) -> Self {
        Self { started: Instant::now(), limit }
    }

    pub fn left(&self) -> Duration {
        self.limit.saturating_sub(self.started.elapsed())
    }
}

/// One git command. Filters are still on, so it is for commands that read no file's content,
/// and for a git folder of our own. Otherwise use [`super::Git`].
pub struct Call {
    command: Command,
}

impl Call {
    pub fn in_folder(folder: &Path) -> Self {
        let mut command = Command::new("git");
        // Inside a git hook, these would point at another repository than the folder's.
        for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"] {
            command.env_remove(name);
        }
        // It would hide the repository's config from `git config` alone.
        command.env_remove("GIT_CONFIG");
        Self::guarded(command, folder)
    }

    /// With no config but that in `git_dir`, and none of the user's variables for git.
    pub fn isolated(git_dir: &Path) -> Self {
        let mut command = Command::new("git");
        for (name, _) in std::env::vars_os() {
            if name.as_bytes().starts_with(b"GIT_") {
                command.env_remove(name);
            }
        }
        command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        command.env("GIT_DIR", git_dir);
        Self::guarded(command, git_dir)
    }

    fn guarded(mut command: Command, folder: &Path) -> Self {
        command.arg("-C").arg(folder).args(["--no-optional-locks", "--no-pager"]);
        // A partial clone would fetch what it lacks, through a program of its config's choice.
        command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "").env("LC_ALL", "C");
        OVERRIDES.iter().fold(Self { command }, Self::set)
    }

    /// `setting` is `key=value`.
    pub fn set(mut self, setting: impl AsRef<OsStr>) -> Self {
        self.command.arg("-c").arg(setting);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn on_work_tree(mut self, top: &Path) -> Self {
        self.command.arg("-C").arg(top);
        self.env("GIT_WORK_TREE", top)
    }

    pub fn with_index(self, index: &Path) -> Self {
        self.env("GIT_INDEX_FILE", index)
    }

    pub fn watched_by(mut self, watchdog: &Watchdog) -> Self {
        watchdog.watch(&mut self.command);
        self
    }

    /// Hands `read` the output as it comes, with no time limit, since a pager may be reading.
    pub fn stream<T>(
        mut self,
        args: &[&str],
        read: impl FnOnce(&mut dyn BufRead) -> T,
    ) -> Result<T, GitError> {
        let (output, writer) = io::pipe().map_err(GitError::NotStarted)?;
        let started = self.command.args(args).stdin(Stdio::null()).stdout(writer).spawn();
        // It holds the pipe's writing end.
        drop(self);
        let mut git = started.map_err(GitError::NotStarted)?;
        let result = read(&mut BufReader::new(output));
        match git.wait().map_err(GitError::NotStarted)? {
            // A reader that stops early has its own reason.
            status if status.success() || status.signal() == Some(SIGPIPE) => Ok(result),
            status => {
                Err(GitError::Failed { verb: verb(args), how: Exit::Exited(status).to_string() })
            }
        }
    }

    /// All that it prints, or an error: a list that was cut would pass for a shorter one.
    pub fn output(
        self,
        args: &[impl AsRef<OsStr>],
        input: &[u8],
        deadline: Deadline,
    ) -> Result<Vec<u8>, GitError> {
        let finished = succeeded(args, self.run(args, input, MAX_OUTPUT_BYTES, deadline)?)?;
        if finished.cut {
            return Err(GitError::TooMuchOutput { verb: verb(args) });
        }
        Ok(finished.stdout)
    }

    /// The first `max_bytes` that it prints.
    pub fn start_of_output(
        self,
        args: &[impl AsRef<OsStr>],
        max_bytes: usize,
        deadline: Deadline,
    ) -> Result<Finished, GitError> {
        succeeded(args, self.run(args, &[], max_bytes, deadline)?)
    }

    /// However it exits.
    pub fn run(
        mut self,
        args: &[impl AsRef<OsStr>],
        input: &[u8],
        max_bytes: usize,
        deadline: Deadline,
    ) -> Result<Finished, GitError> {
        self.command.args(args);
        let limits = Limits { timeout: deadline.left(), keep: Keep::Start(max_bytes), abort: None };
        let finished = child::run(self.command, input, &limits).map_err(GitError::NotStarted)?;
        if let Exit::TimedOut(_) = finished.exit {
            return Err(GitError::TimedOut { verb: verb(args), limit: deadline.limit });
        }
        Ok(finished)
    }
}

fn verb(args: &[impl AsRef<OsStr>]) -> String {
    args.first().map(|verb| verb.as_ref().to_string_lossy().into()).unwrap_or_default()
}

pub(super) fn succeeded(
    args: &[impl AsRef<OsStr>],
    finished: Finished,
) -> Result<Finished, GitError> {
    if !finished.succeeded() {
        return Err(GitError::Failed { verb: verb(args), how: finished.failure() });
    }
    Ok(finished)
}
