//! Reading a repository that may be a stranger's: no lock, no write, no network, and no
//! program that its config names.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::child::{self, Exit, Finished, Keep, Limits};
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

/// All the commands run through one `Git` share its time limit.
pub struct Git<'a> {
    folder: &'a Path,
    started: Instant,
    timeout: Duration,
    /// Its filters and remotes, as `key\nvalue\0`.
    config: Vec<u8>,
}

impl<'a> Git<'a> {
    pub fn open(folder: &'a Path, timeout: Duration) -> Result<Self> {
        let mut git = Self { folder, started: Instant::now(), timeout, config: Vec::new() };
        let query = ["config", "--null", "--get-regexp", r"^filter\.|^remote\..*\.url$"];
        let found = git.run(&query, MAX_CONFIG_BYTES)?;
        let none = matches!(found.exit, Exit::Exited(status) if status.code() == Some(1));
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
        let finished = self.run(args, max_bytes)?;
        ensure!(finished.succeeded(), "git {} {}", args.first().unwrap_or(&""), finished.failure());
        Ok(finished)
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
        let mut git = Command::new("git");
        git.arg("-C").arg(self.folder).args(["--no-optional-locks", "--no-pager"]);
        for setting in OVERRIDES {
            git.args(["-c", setting]);
        }
        for filter in self.filters() {
            for setting in [".clean=", ".smudge=", ".process=", ".required=false"] {
                git.arg("-c").arg(OsStr::from_bytes(&[filter, setting.as_bytes()].concat()));
            }
        }
        git.arg(verb).args(guards(verb)).args(rest);
        // A partial clone would fetch what it lacks, through a program of its config's choice.
        git.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
        // It would hide the repository's config from `git config` alone.
        git.env_remove("GIT_CONFIG").env("LC_ALL", "C");

        let timeout = self.timeout.saturating_sub(self.started.elapsed());
        let limits = Limits { timeout, keep: Keep::Start(max_bytes), abort: None };
        let finished = child::run(git, &[], &limits).context("cannot run git")?;
        let in_time = !matches!(finished.exit, Exit::TimedOut(_));
        ensure!(in_time, "git {verb} was cut off after {}", duration::show(self.timeout));
        Ok(finished)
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
