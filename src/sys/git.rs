//! Reading a repository that may be a stranger's: no lock, no write, no network, and no
//! program that its config names.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fmt, io};

use anyhow::{Context, Result, ensure};

use super::child::{self, Ending, Finished, Keep, Limits};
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
const MAX_CONFIG_BYTES: usize = 64 << 10;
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
/// and for a git folder of our own. Otherwise use [`Git`].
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

    pub fn on_work_tree(mut self, top: &Path, index: &Path) -> Self {
        self.command.arg("-C").arg(top).env("GIT_WORK_TREE", top).env("GIT_INDEX_FILE", index);
        self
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

    fn run(
        mut self,
        args: &[impl AsRef<OsStr>],
        input: &[u8],
        max_bytes: usize,
        deadline: Deadline,
    ) -> Result<Finished, GitError> {
        self.command.args(args);
        let limits = Limits { timeout: deadline.left(), keep: Keep::Start(max_bytes), abort: None };
        let finished = child::run(self.command, input, &limits).map_err(GitError::NotStarted)?;
        if let Ending::TimedOut(_) = finished.ending {
            return Err(GitError::TimedOut { verb: verb(args), limit: deadline.limit });
        }
        Ok(finished)
    }
}

fn verb(args: &[impl AsRef<OsStr>]) -> String {
    args.first().map(|verb| verb.as_ref().to_string_lossy().into()).unwrap_or_default()
}

fn succeeded(args: &[impl AsRef<OsStr>], finished: Finished) -> Result<Finished, GitError> {
    if !finished.succeeded() {
        return Err(GitError::Failed { verb: verb(args), how: finished.failure() });
    }
    Ok(finished)
}

/// The entries of a list that `-z` asked for.
pub fn entries(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split(|&byte| byte == 0).filter(|entry| !entry.is_empty())
}

/// All the commands run through one `Git` share its time limit.
pub struct Git<'a> {
    folder: &'a Path,
    deadline: Deadline,
    /// Its filters and remotes, as `key\nvalue\0`.
    config: Vec<u8>,
}

impl<'a> Git<'a> {
    pub fn open(folder: &'a Path, timeout: Duration) -> Result<Self> {
        let mut git = Self { folder, deadline: Deadline::after(timeout), config: Vec::new() };
        let query = ["config", "--null", "--get-regexp", r"^filter\.|^remote\..*\.url$"];
        let found = git.run(&query, MAX_CONFIG_BYTES)?;
        let none = matches!(found.ending, Ending::Exited(status) if status.code() == Some(1));
        ensure!(found.succeeded() || none, "git config {}", found.failure());
        let cut = found.cut;
        git.config = found.stdout;
        // `-c` ends a key at its first `=`.
        let unreachable = cut || git.filters().any(|filter| filter.contains(&b'='));
        ensure!(!unreachable, "git was not run, as its config has filters that cannot be disabled");
        Ok(git)
    }

    /// The first `max_bytes` that `git args` prints.
    pub fn read(&self, args: &[&str], max_bytes: usize) -> Result<Finished> {
        Ok(succeeded(args, self.run(args, max_bytes)?)?)
    }

    /// Each remote's name and URL.
    pub fn remotes(&self) -> impl Iterator<Item = (String, String)> {
        self.config.split(|&byte| byte == 0).filter_map(|entry| {
            let entry = String::from_utf8_lossy(entry);
            let (name, url) = entry.strip_prefix("remote.")?.split_once(".url\n")?;
            Some((name.into(), url.into()))
        })
    }

    /// The `filter.<name>` of each filter setting.
    fn filters(&self) -> impl Iterator<Item = &[u8]> {
        self.config.split(|&byte| byte == 0).filter_map(|entry| {
            let key = entry.split(|&byte| byte == b'\n').next()?;
            key.starts_with(b"filter.").then_some(&key[..memchr::memrchr(b'.', key)?])
        })
    }

    fn run(&self, args: &[&str], max_bytes: usize) -> Result<Finished> {
        let (verb, rest) = args.split_first().context("no git command was given")?;
        let mut call = Call::in_folder(self.folder);
        for filter in self.filters() {
            for setting in [".clean=", ".smudge=", ".process=", ".required=false"] {
                call = call.set(OsStr::from_bytes(&[filter, setting.as_bytes()].concat()));
            }
        }
        Ok(call.run(&[&[*verb], guards(verb), rest].concat(), &[], max_bytes, self.deadline)?)
    }
}

/// A look inside a submodule would run git under that submodule's own config.
fn guards(verb: &str) -> &'static [&'static str] {
    match verb {
        "status" => &["--ignore-submodules=dirty"],
        "diff" => &["--ignore-submodules=dirty", "--no-ext-diff", "--no-textconv", "--no-color"],
        _ => &[],
    }
}
