//! A git folder of the loop's own, which holds files byte for byte.
//!
//! Git reads none of the repository's config here, so it can run no program named there.
//! What we have copied is in `copies/`. A reader also sees the repository's objects, but a
//! writer does not: git would skip a copy of whatever it finds there, which a prune may remove.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::entry::{Difference, Entry, TreeId};
use super::{Checkout, CheckpointError};
use crate::sys::file::{self, Durability};
use crate::sys::git::{self, Call, Deadline, GitError};
use crate::sys::record::{self, Record};

/// What decides which files git ignores, and is therefore taken over from the user's config.
const INHERITED: [&str; 2] = ["core.excludesfile", "core.ignorecase"];
/// Compressing is ten times as slow as copying, and most files fit in one block either way.
const CONFIG: &str = "[core]
bare = true
compression = 0
protectNTFS = false
sharedRepository = 0600
splitIndex = false
untrackedCache = false
[index]
skipHash = true
";
/// These outweigh the project's. A file marked `-diff` would be hidden from the reviewer.
const ATTRIBUTES: &str = "* -text -ident !filter !working-tree-encoding !diff\n";

/// What was looked up in the repository, once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Source {
    common_dir: PathBuf,
    /// As `key=value`.
    settings: Vec<String>,
    is_sha256: bool,
}

impl Record for Source {}

pub struct Store {
    pub folder: PathBuf,
    pub deadline: Deadline,
    source: Source,
}

impl Store {
    pub fn open(folder: &Path, deadline: Deadline) -> Result<Self, CheckpointError> {
        let source = record::load(&folder.join("source.json"))?;
        let gone = || CheckpointError::storage(folder)(io::ErrorKind::NotFound.into());
        Ok(Self { folder: folder.into(), deadline, source: source.ok_or_else(gone)? })
    }

    /// Makes it, unless it is ready to record `checkout`. The caller has the folder's lock.
    pub fn for_recording(
        folder: &Path,
        checkout: &Checkout,
        deadline: Deadline,
    ) -> Result<Self, CheckpointError> {
        let known = Self::open(folder, deadline).ok();
        let common_dir = checkout.common_dir();
        if known.as_ref().is_some_and(|known| known.source.common_dir != common_dir) {
            return Err(CheckpointError::OtherRepository(checkout.root.clone()));
        }
        if let Some(ready) = known.filter(|known| known.copies().is_dir()) {
            return Ok(ready);
        }
        let store =
            Self { folder: folder.into(), deadline, source: Source::of(checkout, deadline)? };
        store.lay_out().map_err(CheckpointError::storage(folder))?;
        Ok(store)
    }

    pub fn copies(&self) -> PathBuf {
        self.folder.join("copies")
    }

    pub fn git(&self) -> Call {
        self.source.settings.iter().fold(Call::isolated(&self.folder), Call::set)
    }

    /// How many hex digits an object's id has.
    pub fn id_length(&self) -> usize {
        if self.source.is_sha256 { 64 } else { 40 }
    }

    pub fn differences(&self, from: &TreeId, to: &TreeId) -> Result<Vec<Difference>, GitError> {
        let args = ["diff-tree", "-r", "-z", "--raw", "--no-renames", &from.0, &to.0];
        Ok(Difference::list(&self.git().output(&args, &[], self.deadline)?))
    }

    /// The ids of those entries whose content we have, or can still borrow.
    pub fn with_content<'a>(
        &self,
        entries: impl Iterator<Item = &'a Entry>,
    ) -> Result<HashSet<String>, GitError> {
        let ids: String = entries.map(|entry| format!("{}\n", entry.id)).collect();
        let found =
            self.git().output(&["cat-file", "--batch-check"], ids.as_bytes(), self.deadline)?;
        let found = String::from_utf8_lossy(&found);
        Ok(found.lines().filter_map(|line| Some(line.split_once(" blob ")?.0.into())).collect())
    }

    fn lay_out(&self) -> io::Result<()> {
        let write = |name: &str, content: &[u8]| {
            file::write_atomic(&self.folder.join(name), content, 0o600, Durability::Ordered)
        };
        let format = match self.source.is_sha256 {
            true => "[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n",
            false => "[core]\nrepositoryFormatVersion = 0\n",
        };
        write("config", [format, CONFIG].concat().as_bytes())?;
        write("HEAD", b"ref: refs/heads/none\n")?;
        // The state folder may lie inside the work tree, where the agent runs `git add`.
        write(".gitignore", b"*\n")?;
        let borrowed = self.source.common_dir.join("objects");
        write(
            "objects/info/alternates",
            &[b"../copies\n", borrowed.as_os_str().as_bytes()].concat(),
        )?;
        write("info/attributes", ATTRIBUTES.as_bytes())?;
        // A link, so that a secret that is excluded later on is not copied either.
        let exclude = self.folder.join("info/exclude");
        let _ = fs::remove_file(&exclude);
        std::os::unix::fs::symlink(self.source.common_dir.join("info/exclude"), exclude)?;
        file::create_private_dir(&self.folder.join("refs"))?;
        record::save(&self.folder.join("source.json"), &self.source).map_err(io::Error::other)?;
        // Last, so that without it the rest may be half made.
        file::create_private_dir(&self.copies())
    }
}

impl Source {
    fn of(checkout: &Checkout, deadline: Deadline) -> Result<Self, GitError> {
        let config = git::config(&checkout.root, deadline)?;
        let inherited = |key| Some(format!("{key}={}", config.get(key)?));
        Ok(Self {
            common_dir: checkout.common_dir(),
            settings: INHERITED.into_iter().filter_map(inherited).collect(),
            is_sha256: config.get("extensions.objectformat").is_some_and(|name| name == "sha256"),
        })
    }
}
