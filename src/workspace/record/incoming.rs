//! Where a checkpoint's copies wait until it is whole. If it fails or we are killed, they go.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fs, io};

use tempfile::TempDir;

use crate::sys::file;
use crate::sys::git::{self, GitError};
use crate::sys::watchdog::Watchdog;
use crate::workspace::TreeId;
use crate::workspace::index::Index;
use crate::workspace::store::Store;

const PREFIX: &str = "incoming-";

pub struct Incoming<'a> {
    store: &'a Store,
    folder: TempDir,
    watchdog: Watchdog,
}

impl<'a> Incoming<'a> {
    pub fn open(store: &'a Store) -> io::Result<Self> {
        // We hold the store's lock, so these are from a kill that took the watchdog too.
        for path in file::list(&store.folder) {
            if path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PREFIX)) {
                let _ = fs::remove_dir_all(path);
            }
        }
        let folder = TempDir::with_prefix_in(PREFIX, &store.folder)?;
        let watchdog = Watchdog::start(Some(folder.path()))?;
        file::create_private_dir(&folder.path().join("objects/info"))?;
        fs::write(folder.path().join("objects/info/alternates"), "../../copies\n")?;
        Ok(Self { store, folder, watchdog })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Copies these files of the index's work tree, and enters them in it.
    pub fn copy(&self, index: &Index<'_>, paths: &[impl AsRef<Path>]) -> Result<(), GitError> {
        if !paths.is_empty() {
            let add = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
            self.write(index, &add, &git::path_list(paths))?;
        }
        Ok(())
    }

    pub fn write_tree(&self, index: &Index<'_>) -> Result<TreeId, GitError> {
        // What is borrowed is out of a writer's sight.
        let id = self.write(index, &["write-tree", "--missing-ok"], &[])?;
        Ok(TreeId(String::from_utf8_lossy(&id).trim().into()))
    }

    fn write(&self, index: &Index<'_>, args: &[&str], input: &[u8]) -> Result<Vec<u8>, GitError> {
        let call = index.call().env("GIT_OBJECT_DIRECTORY", self.path().join("objects"));
        call.watched_by(&self.watchdog).output(args, input, self.store.deadline)
    }

    /// Moves the objects into the store, and gives the room that they take.
    pub fn keep(&self) -> io::Result<u64> {
        let objects = self.path().join("objects");
        let mut bytes = 0;
        for folder in fs::read_dir(objects)? {
            let folder = folder?;
            if folder.file_name() == "info" {
                continue;
            }
            let destination = self.store.copies().join(folder.file_name());
            file::create_private_dir(&destination)?;
            for object in fs::read_dir(folder.path())? {
                let object = object?;
                bytes += on_disk(object.metadata()?.size());
                fs::rename(object.path(), destination.join(object.file_name()))?;
            }
        }
        Ok(bytes)
    }
}

/// The room that a copy takes: whole blocks, with git's header.
pub fn on_disk(bytes: u64) -> u64 {
    (bytes + 64).next_multiple_of(4096)
}
