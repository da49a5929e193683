//! Reading a repository that may be a stranger's: no lock, no write, no network, and no
//! program that its config names.

mod call;
mod listing;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::child::{Exit, Finished};
pub use call::{Call, Deadline, GitError};
pub use listing::{Config, config, entries, path, path_list, rows};

const MAX_CONFIG_BYTES: usize = 64 << 10;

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
        Ok(call::succeeded(args, self.run(args, max_bytes)?)?)
    }

    /// Each remote's name and URL.
    pub fn remotes(&self) -> impl Iterator<Item = (String, String)> {
        entries(&self.config).filter_map(|entry| {
            let entry = String::from_utf8_lossy(entry);
            let (name, url) = entry.strip_prefix("remote.")?.split_once(".url\n")?;
            Some((name.into(), url.into()))
        })
    }

    /// The `filter.<name>` of each filter setting.
    fn filters(&self) -> impl Iterator<Item = &[u8]> {
        entries(&self.config).filter_map(|entry| {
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
