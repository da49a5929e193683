//! Git for a job: the user's filters and merge drivers, but no hook, signature or network.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::queue::job::Source;
use crate::sys::child::{Exit, Finished};
use crate::sys::git::{self, Call, Deadline};

/// A checkout that is cut off does more harm than one that is slow.
const TIME_LIMIT: Duration = Duration::from_secs(3600);
const MAX_OUTPUT_BYTES: usize = 512 << 20;
const OVERRIDES: [&str; 8] = [
    "core.fsync=committed,reference",
    "gc.auto=0",
    "maintenance.auto=false",
    "merge.autoStash=false",
    "protocol.file.allow=always",
    "rerere.enabled=false",
    "submodule.recurse=false",
    "worktree.useRelativePaths=false",
];
const FETCH: [&str; 5] =
    ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"];
const MERGE: [&str; 4] = ["merge", "--quiet", "--no-verify-signatures", "--no-gpg-sign"];

pub struct Git {
    pub folder: PathBuf,
    /// With none, git finds it from the folder.
    git_dir: Option<PathBuf>,
}

/// A line of `git status`.
pub struct Entry {
    code: [u8; 2],
    pub path: PathBuf,
    /// An ignored folder, or a repository that is not a submodule.
    pub is_folder: bool,
}

impl Entry {
    pub fn is_untracked(&self) -> bool {
        matches!(&self.code, b"??" | b"!!")
    }

    pub fn is_unstaged(&self) -> bool {
        self.code[1] != b' '
    }

    /// In a conflict, `D` says which side deleted it.
    pub fn is_deleted(&self) -> bool {
        self.code[1] == b'D' && !matches!(self.code[0], b'U' | b'D')
    }
}

pub fn head_ref(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

impl Git {
    pub fn in_folder(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), git_dir: None }
    }

    /// For commands that need no working tree.
    pub fn of_repository(source: &Source) -> Result<Self> {
        ensure!(
            source.has_repository(),
            "its repository is no longer at {}; if you have moved it, run `claude-hooks job` there",
            source.checkout.display()
        );
        Ok(Self { folder: source.git_dir.clone(), git_dir: Some(source.git_dir.clone()) })
    }

    /// Whatever the agent has done to the `.git` in `top`.
    pub fn of_worktree(top: PathBuf, git_dir: PathBuf) -> Self {
        Self { folder: top, git_dir: Some(git_dir) }
    }

    fn call(&self) -> Call {
        let call = OVERRIDES.iter().fold(Call::in_folder(&self.folder), Call::set);
        let call = call.env("GIT_ALLOW_PROTOCOL", "file").env("GIT_LITERAL_PATHSPECS", "1");
        match &self.git_dir {
            None => call,
            Some(git_dir) if *git_dir == self.folder => call.env("GIT_DIR", git_dir),
            Some(git_dir) => call.env("GIT_DIR", git_dir).env("GIT_WORK_TREE", &self.folder),
        }
    }

    /// For a command that makes a commit. A server's account may have no name.
    fn call_as_author(&self) -> Result<Call> {
        Ok(match self.attempt(&["var", "GIT_COMMITTER_IDENT"])?.succeeded() {
            true => self.call(),
            false => {
                self.call().set("user.name=claude-hooks").set("user.email=claude-hooks@localhost")
            }
        })
    }

    pub fn feed(&self, args: &[impl AsRef<OsStr>], input: &[u8]) -> Result<Vec<u8>> {
        Ok(self.call().output(args, input, Deadline::after(TIME_LIMIT))?)
    }

    pub fn run(&self, args: &[impl AsRef<OsStr>]) -> Result<String> {
        Ok(text_of(&self.feed(args, &[])?))
    }

    /// However it exits.
    pub fn attempt(&self, args: &[impl AsRef<OsStr>]) -> Result<Finished> {
        Ok(self.call().run(args, &[], MAX_OUTPUT_BYTES, Deadline::after(TIME_LIMIT))?)
    }

    /// For a command whose exit code 1 means "no".
    pub fn ask(&self, args: &[&str]) -> Result<Option<String>> {
        let finished = self.attempt(args)?;
        if matches!(finished.exit, Exit::Exited(status) if status.code() == Some(1)) {
            return Ok(None);
        }
        ensure!(finished.succeeded(), "git {} {}", args[0], finished.failure());
        Ok(Some(text_of(&finished.stdout)))
    }

    /// For a command with `-z`.
    pub fn paths(&self, args: &[impl AsRef<OsStr>], input: &[u8]) -> Result<Vec<PathBuf>> {
        Ok(git::entries(&self.feed(args, input)?).map(path_of).collect())
    }

    /// Runs a command that reads paths on its stdin, if there are any.
    pub fn on_paths(&self, args: &[&str], paths: &[&Path]) -> Result<()> {
        let list: Vec<&[u8]> =
            paths.iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\0"]).collect();
        if paths.is_empty() { Ok(()) } else { self.feed(args, &list.concat()).map(drop) }
    }

    pub fn commit_of(&self, name: &str) -> Result<Option<String>> {
        self.ask(&[
            "rev-parse",
            "--quiet",
            "--verify",
            "--end-of-options",
            &format!("{name}^{{commit}}"),
        ])
    }

    pub fn tip_of(&self, branch: &str) -> Result<Option<String>> {
        self.commit_of(&head_ref(branch))
    }

    pub fn contains(&self, commit: &str, ancestor: &str) -> Result<bool> {
        Ok(self.ask(&["merge-base", "--is-ancestor", ancestor, commit])?.is_some())
    }

    pub fn status(&self, with_ignored: bool) -> Result<Vec<Entry>> {
        let ignored = if with_ignored { "--ignored=matching" } else { "--ignored=no" };
        let args = [
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "-uall",
            "--ignore-submodules=dirty",
            ignored,
        ];
        let entry = |line: &[u8]| {
            let (&[staged, unstaged, _], name) = line.split_first_chunk()?;
            let folder = name.strip_suffix(b"/");
            let path = path_of(folder.unwrap_or(name));
            Some(Entry { code: [staged, unstaged], path, is_folder: folder.is_some() })
        };
        let listing = self.feed(&args, &[])?;
        git::entries(&listing).map(entry).collect::<Option<_>>().context("git status is unreadable")
    }

    /// What is not committed, with a new folder as one entry.
    pub fn changes(&self) -> Result<Vec<PathBuf>> {
        let listing =
            self.feed(&["status", "--porcelain", "-z", "--no-renames", "-unormal"], &[])?;
        Ok(git::entries(&listing).filter_map(|line| line.get(3..)).map(path_of).collect())
    }

    /// Each submodule's path, and the commit that the index has for it.
    pub fn submodules(&self) -> Result<Vec<(PathBuf, String)>> {
        let listing = self.feed(&["ls-files", "--stage", "-z"], &[])?;
        let submodule = |line: &[u8]| {
            let line = line.strip_prefix(b"160000 ")?;
            let (commit, tab) = (memchr::memchr(b' ', line)?, memchr::memchr(b'\t', line)?);
            Some((path_of(&line[tab + 1..]), text_of(&line[..commit])))
        };
        Ok(git::entries(&listing).filter_map(submodule).collect())
    }

    /// The user's checkouts, and the jobs' worktrees.
    pub fn working_trees(&self) -> Result<Vec<PathBuf>> {
        let listing = self.feed(&["worktree", "list", "--porcelain"], &[])?;
        let lines = listing.split(|&byte| byte == b'\n');
        Ok(lines.filter_map(|line| line.strip_prefix(b"worktree ")).map(path_of).collect())
    }

    /// The repository at `path`, if one is checked out there.
    pub fn nested(&self, path: &Path) -> Option<Self> {
        let folder = self.folder.join(path);
        (!folder.is_symlink() && folder.join(".git").exists()).then(|| Self::in_folder(folder))
    }

    pub fn commit_tree(&self, tree: &str, parents: &[String], message: &str) -> Result<String> {
        let mut args = vec!["commit-tree", "--no-gpg-sign", tree];
        args.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        let time = Deadline::after(TIME_LIMIT);
        Ok(text_of(&self.call_as_author()?.output(&args, message.as_bytes(), time)?))
    }

    pub fn fetch(&self, from: &Path, refspec: &str) -> Result<()> {
        let args = [&FETCH.map(OsStr::new)[..], &[from.as_os_str(), refspec.as_ref()]].concat();
        self.run(&args).map(drop)
    }

    pub fn merge(&self, args: &[&str]) -> Result<Finished> {
        let (args, time) = ([&MERGE, args].concat(), Deadline::after(TIME_LIMIT));
        Ok(self.call_as_author()?.run(&args, &[], MAX_OUTPUT_BYTES, time)?)
    }

    /// Those of the `files` whose conflicts the agent has left as they were.
    pub fn with_markers(&self, files: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
        let has_marker = |file: &&PathBuf| {
            let content = std::fs::read(self.folder.join(file)).unwrap_or_default();
            content.split(|&byte| byte == b'\n').any(|line| line.starts_with(b"<<<<<<< "))
        };
        files.iter().filter(has_marker).cloned().collect()
    }

    pub fn conflicts(&self) -> Result<Vec<PathBuf>> {
        self.paths(&["diff", "--name-only", "-z", "--diff-filter=U"], &[])
    }
}

fn text_of(printed: &[u8]) -> String {
    String::from_utf8_lossy(printed).trim_end_matches('\n').into()
}

fn path_of(name: &[u8]) -> PathBuf {
    OsStr::from_bytes(name).into()
}
