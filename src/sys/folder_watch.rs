//! Learning that something changed in a set of folders, through inotify.

use std::collections::HashSet;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::io::Errno;

/// Its descriptor becomes readable at a change.
pub struct FolderWatch {
    inotify: OwnedFd,
    watches: HashSet<i32>,
}

/// What [`FolderWatch::watch_only`] cannot promise.
pub struct Gaps {
    /// A folder was not watched before, so it may have changed unseen.
    pub has_new_folder: bool,
    pub has_unwatched_folder: bool,
}

impl FolderWatch {
    /// Fails if the user has used up their inotify instances.
    pub fn new() -> io::Result<Self> {
        let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
        Ok(Self { inotify, watches: HashSet::new() })
    }

    pub fn forget_changes(&self) {
        while let Ok(1..) = rustix::io::read(&self.inotify, &mut [0; 4096]) {}
    }

    /// Watches `folders`, and stops watching any others.
    pub fn watch_only(&mut self, folders: &[PathBuf]) -> Gaps {
        let added: Vec<_> = folders.iter().map(|folder| self.add(folder)).collect();
        let watches: HashSet<i32> = added.iter().flatten().copied().collect();
        for &unused in self.watches.difference(&watches) {
            let _ = inotify::remove_watch(&self.inotify, unused);
        }
        let has_new_folder = !watches.is_subset(&self.watches);
        self.watches = watches;
        Gaps { has_new_folder, has_unwatched_folder: added.contains(&None) }
    }

    /// For a folder that does not exist yet, watches the nearest parent that does.
    fn add(&self, folder: &Path) -> Option<i32> {
        let always = WatchFlags::MASK_ADD | WatchFlags::DELETE_SELF | WatchFlags::MOVE_SELF;
        let mut changes = WatchFlags::CLOSE_WRITE | WatchFlags::MOVE | WatchFlags::DELETE;
        for nearest in folder.ancestors() {
            match inotify::add_watch(&self.inotify, nearest, always | changes) {
                Err(Errno::NOENT) => changes = WatchFlags::CREATE | WatchFlags::MOVED_TO,
                added => return added.ok(),
            }
        }
        None
    }
}

impl AsFd for FolderWatch {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.inotify.as_fd()
    }
}
