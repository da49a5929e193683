//! An index file of our own, and the git commands that read and edit it.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::entry::{Entry, TreeId};
use super::store::Store;
use crate::sys::git::{self, Call, GitError};

#[derive(Clone)]
pub struct Index<'a> {
    pub store: &'a Store,
    pub path: PathBuf,
    /// The folder that it is compared with.
    pub work_tree: &'a Path,
}

impl Index<'_> {
    pub fn call(&self) -> Call {
        self.store.git().on_work_tree(self.work_tree).with_index(&self.path)
    }

    pub fn git(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>, GitError> {
        self.call().output(args, input, self.store.deadline)
    }

    /// What `ls-files` lists with these options.
    pub fn list(&self, options: &[&str]) -> Result<Vec<PathBuf>, GitError> {
        let listed = self.git(&[&["ls-files", "-z"], options].concat(), &[])?;
        Ok(git::entries(&listed).map(git::path).collect())
    }

    /// Each entry, and whether it is plain: with no conflict, and no flag that hides its file.
    pub fn entries(&self) -> Result<Vec<(PathBuf, Entry, bool)>, GitError> {
        let listed = self.git(&["ls-files", "-z", "-v", "--stage"], &[])?;
        let parse = |(fields, path): (Vec<&str>, PathBuf)| match fields[..] {
            [tag, mode, id, _stage] => Some((path, Entry::parse(mode, id)?, tag == "H")),
            _ => None,
        };
        Ok(git::rows(&listed).filter_map(parse).collect())
    }

    pub fn read(&self, tree: &TreeId) -> Result<(), GitError> {
        self.git(&["read-tree", &tree.0], &[]).map(drop)
    }

    /// Sets or removes entries. One that is set has no times, so git reads its file anew.
    pub fn edit(
        &self,
        edits: impl IntoIterator<Item = (impl AsRef<Path>, Option<Entry>)>,
    ) -> Result<(), GitError> {
        let nothing = Entry { mode: 0, id: "0".repeat(self.store.id_length()) };
        let mut lines = Vec::new();
        for (path, entry) in edits {
            let Entry { mode, id } = entry.as_ref().unwrap_or(&nothing);
            lines.extend(format!("{mode:o} {id}\t").as_bytes());
            lines.extend([path.as_ref().as_os_str().as_bytes(), b"\0"].concat());
        }
        if !lines.is_empty() {
            self.git(&["update-index", "--add", "--replace", "-z", "--index-info"], &lines)?;
        }
        Ok(())
    }
}
