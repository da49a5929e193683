//! Learning which files changed in a set of folders, through inotify.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::io::Errno;

/// A watch says nothing when a folder above its own is replaced.
const TRUSTED_FOR: Duration = Duration::from_secs(120);

/// Its descriptor becomes readable at a change.
pub struct FolderWatch {
    inotify: OwnedFd,
    /// The paths of each watched folder. `None` stands for one below it that does not exist yet.
    watches: HashMap<i32, Vec<Option<PathBuf>>>,
    folders: HashSet<OsString>,
    /// Since when every change in `folders` has been named.
    complete_since: Option<Instant>,
}

/// What [`FolderWatch::watch_only`] cannot promise.
#[derive(Default)]
pub struct Gaps {
    /// A folder was not watched before, so it may have changed unseen.
    pub has_new_folder: bool,
    pub has_unwatched_folder: bool,
}

impl FolderWatch {
    /// Fails if the user has used up their inotify instances.
    pub fn new() -> io::Result<Self> {
        let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
        Ok(Self { inotify, watches: HashMap::new(), folders: HashSet::new(), complete_since: None })
    }

    /// The paths that have changed since the last call, or `None` if others may have too.
    pub fn take_changes(&mut self) -> Option<HashSet<OsString>> {
        let mut is_complete = self.complete_since.is_some_and(|at| at.elapsed() < TRUSTED_FOR);
        let (mut changed, mut buffer) = (HashSet::new(), [MaybeUninit::uninit(); 4096]);
        let mut events = inotify::Reader::new(&self.inotify, &mut buffer);
        while let Ok(event) = events.next() {
            // An overflow has no name, nor has an event about the folder itself.
            let name = event.file_name().map(|name| OsStr::from_bytes(name.to_bytes()));
            is_complete &= name.is_some();
            for folder in self.watches.get(&event.wd()).into_iter().flatten() {
                is_complete &= folder.is_some();
                changed.extend(folder.as_ref().zip(name).map(|(to, name)| to.join(name).into()));
            }
        }
        self.complete_since = self.complete_since.filter(|_| is_complete);
        is_complete.then_some(changed)
    }

    /// Watches `folders`, and stops watching any others.
    pub fn watch_only(&mut self, folders: Vec<PathBuf>) -> Gaps {
        let folders: HashSet<OsString> = folders.into_iter().map(Into::into).collect();
        if self.complete_since.is_some() && folders == self.folders {
            return Gaps::default();
        }
        let (mut watches, mut gaps) = (HashMap::<_, Vec<_>>::new(), Gaps::default());
        for folder in &folders {
            let Some((watch, path)) = self.add(folder.as_ref()) else {
                gaps.has_unwatched_folder = true;
                continue;
            };
            gaps.has_new_folder |= self.watches.get(&watch).is_none_or(|old| !old.contains(&path));
            watches.entry(watch).or_default().push(path);
        }
        for &unused in self.watches.keys().filter(|watch| !watches.contains_key(watch)) {
            let _ = inotify::remove_watch(&self.inotify, unused);
        }
        let has_gap = gaps.has_new_folder || gaps.has_unwatched_folder;
        self.complete_since = (!has_gap).then(|| self.complete_since.unwrap_or_else(Instant::now));
        (self.watches, self.folders) = (watches, folders);
        gaps
    }

    /// For a folder that does not exist yet, watches the nearest parent that does.
    fn add(&self, folder: &Path) -> Option<(i32, Option<PathBuf>)> {
        let always = WatchFlags::MASK_ADD | WatchFlags::DELETE_SELF | WatchFlags::MOVE_SELF;
        let mut changes = WatchFlags::CLOSE_WRITE | WatchFlags::MOVE | WatchFlags::DELETE;
        for nearest in folder.ancestors() {
            match inotify::add_watch(&self.inotify, nearest, always | changes) {
                Err(Errno::NOENT) => changes = WatchFlags::CREATE | WatchFlags::MOVED_TO,
                added => return Some((added.ok()?, (nearest == folder).then(|| folder.into()))),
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
