//! Sleeping until the view may have changed.

use std::collections::{HashMap, HashSet};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::io::Errno;

use super::observer::TICK;
use super::{Observer, View};
use crate::sys::process::Process;
use crate::sys::wait;

/// One event is several writes, and deserves one look.
const BURST: Duration = Duration::from_millis(3);
/// Half of the usual limit on descriptors. The deaths of any others are found by looking.
const MAX_PIDFDS: usize = 512;

pub struct Watcher {
    observer: Observer,
    /// `None` if the user has used up their inotify instances.
    inotify: Option<OwnedFd>,
    watches: HashSet<i32>,
    pidfds: HashMap<Process, OwnedFd>,
    good_for: Option<Duration>,
}

impl Watcher {
    pub fn new(observer: Observer) -> Self {
        let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
        let (watches, pidfds, good_for) = Default::default();
        Self { observer, inotify, watches, pidfds, good_for }
    }

    /// The view as it is now. Any later change ends the next [`Self::wait`].
    pub fn view(&mut self) -> View {
        if let Some(inotify) = &self.inotify {
            // What the events say does not matter, since everything is looked at again.
            while let Ok(1..) = rustix::io::read(inotify, &mut [0; 4096]) {}
        }
        let (view, inputs) = self.observer.look();
        self.good_for = inputs.good_for;
        self.watch_folders(&inputs.folders);
        self.watch_processes(inputs.processes);
        view
    }

    /// Also ends when one of `others` can be read, or after `at_most`.
    pub fn wait(&self, others: &[BorrowedFd<'_>], at_most: Option<Duration>) -> io::Result<()> {
        let own = self.inotify.iter().chain(self.pidfds.values()).map(AsFd::as_fd);
        let fds: Vec<_> = own.chain(others.iter().copied()).collect();
        wait::readable(&fds, self.good_for.into_iter().chain(at_most).min())?;
        std::thread::sleep(BURST);
        Ok(())
    }

    fn look_again_in(&mut self, time: Duration) {
        self.good_for = Some(self.good_for.map_or(time, |other| other.min(time)));
    }

    fn watch_folders(&mut self, folders: &[PathBuf]) {
        let Some(inotify) = &self.inotify else {
            return self.look_again_in(TICK);
        };
        let added: Vec<_> = folders.iter().map(|folder| watch(inotify, folder)).collect();
        let watches: HashSet<i32> = added.iter().flatten().copied().collect();
        for &unused in self.watches.difference(&watches) {
            let _ = inotify::remove_watch(inotify, unused);
        }
        if added.contains(&None) {
            self.look_again_in(TICK);
        }
        if !watches.is_subset(&self.watches) {
            // It may have changed between the look and the watch.
            self.look_again_in(Duration::ZERO);
        }
        self.watches = watches;
    }

    fn watch_processes(&mut self, processes: HashSet<Process>) {
        self.pidfds.retain(|process, _| processes.contains(process));
        for process in processes {
            if self.pidfds.contains_key(&process) {
                continue;
            }
            match (self.pidfds.len() < MAX_PIDFDS).then(|| process.pidfd()).flatten() {
                Some(pidfd) => drop(self.pidfds.insert(process, pidfd)),
                None => self.look_again_in(TICK),
            }
        }
    }
}

/// A folder that does not exist yet is watched for through the nearest one that does.
fn watch(inotify: &OwnedFd, folder: &Path) -> Option<i32> {
    let always = WatchFlags::MASK_ADD | WatchFlags::DELETE_SELF | WatchFlags::MOVE_SELF;
    let mut changes = WatchFlags::CLOSE_WRITE | WatchFlags::MOVE | WatchFlags::DELETE;
    for nearest in folder.ancestors() {
        match inotify::add_watch(inotify, nearest, always | changes) {
            Err(Errno::NOENT) => changes = WatchFlags::CREATE | WatchFlags::MOVED_TO,
            added => return added.ok(),
        }
    }
    None
}
