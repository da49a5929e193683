//! What a checkpoint holds at one path. Paths start at the worktree's top.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::sys::git;
use crate::text;

/// What is only noted is stored as a submodule would be: an id with no object behind it.
const NOTE: u32 = 0o160000;
const LINK: u32 = 0o120000;
const EXECUTABLE: u32 = 0o100755;

/// Names a checkpoint. Equal content has an equal id.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TreeId(pub(super) String);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub mode: u32,
    pub id: String,
}

impl Entry {
    /// `None` for git's way of saying that there is nothing.
    pub fn parse(mode: &str, id: &str) -> Option<Self> {
        let mode = u32::from_str_radix(mode, 8).ok().filter(|&mode| mode != 0)?;
        Some(Self { mode, id: id.into() })
    }

    /// Stands for something that is not copied, and changes whenever `facts` do.
    pub fn note(facts: impl AsRef<[u8]>, id_length: usize) -> Self {
        let mut id = text::fingerprint(facts);
        id.truncate(id_length);
        Self { mode: NOTE, id }
    }

    pub fn is_note(&self) -> bool {
        self.mode == NOTE
    }

    pub fn is_link(&self) -> bool {
        self.mode == LINK
    }

    pub fn is_executable(&self) -> bool {
        self.mode == EXECUTABLE
    }
}

/// A path at which two checkpoints differ.
#[derive(Clone, Debug)]
pub struct Difference {
    pub path: PathBuf,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl Difference {
    /// Reads the output of `--raw -z`.
    pub fn list(raw: &[u8]) -> Vec<Self> {
        let mut parts = git::entries(raw);
        let next = || {
            let fields = str::from_utf8(parts.next()?).ok()?.strip_prefix(':')?;
            let [old_mode, new_mode, old_id, new_id, _status] =
                fields.split(' ').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let (old, new) = (Entry::parse(old_mode, old_id), Entry::parse(new_mode, new_id));
            Some(Self { path: git::path(parts.next()?), old, new })
        };
        std::iter::from_fn(next).collect()
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.old.iter().chain(&self.new)
    }
}

/// What is at `path` under `top`. As for git, nothing lies beyond a link.
pub fn look_at(top: &Path, path: &Path) -> Option<Metadata> {
    let is_folder = |above: &Path| top.join(above).symlink_metadata().is_ok_and(|is| is.is_dir());
    let found = top.join(path).symlink_metadata().ok()?;
    path.ancestors().skip(1).all(is_folder).then_some(found)
}

/// What tells that a file has changed, without reading it.
pub fn size_and_time(found: &Metadata) -> String {
    format!("{} {} {}", found.len(), found.mtime(), found.mtime_nsec())
}
