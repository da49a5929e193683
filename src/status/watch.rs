//! Sleeping until the view may have changed.

use std::collections::HashMap;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;
use std::{io, mem};

use anyhow::Result;

use super::look::{Inputs, Known, TICK};
use super::{Observer, StatusView};
use crate::sys::folder_watch::FolderWatch;
use crate::sys::process::Process;
use crate::sys::{descriptors, wait};

/// One hook event makes several writes. Waiting this long lets one look cover them all.
const BURST: Duration = Duration::from_millis(3);

pub struct Watcher {
    observer: Observer,
    /// `None` if the user has used up their inotify instances.
    folder_watch: Option<FolderWatch>,
    pidfds: HashMap<Process, OwnedFd>,
    good_for: Option<Duration>,
}

impl Watcher {
    pub fn new(observer: Observer) -> Self {
        let folder_watch = FolderWatch::new().ok();
        Self { observer, folder_watch, pidfds: HashMap::new(), good_for: None }
    }

    /// The view as it is now. Any later change ends the next [`Self::wait`].
    pub fn view(&mut self) -> Result<StatusView> {
        self.forget_ended_processes()?;
        let changed_files = self.folder_watch.as_mut().and_then(FolderWatch::take_changes);
        let known = Known { changed_files, running: Some(&self.pidfds), will_return: true };
        let (view, mut inputs) = self.observer.look(&known)?;
        self.watch_folders(&mut inputs);
        self.watch_processes(&mut inputs);
        self.good_for = inputs.good_for;
        Ok(view)
    }

    /// Also ends when one of `others` can be read, or after `at_most`.
    pub fn wait(&self, others: &[BorrowedFd<'_>], at_most: Option<Duration>) -> io::Result<()> {
        let folders = self.folder_watch.iter().map(AsFd::as_fd);
        let own = folders.chain(self.pidfds.values().map(AsFd::as_fd));
        let fds: Vec<_> = own.chain(others.iter().copied()).collect();
        wait::readable(&fds, self.good_for.into_iter().chain(at_most).min())?;
        std::thread::sleep(BURST);
        Ok(())
    }

    fn forget_ended_processes(&mut self) -> io::Result<()> {
        let fds: Vec<_> = self.pidfds.values().map(AsFd::as_fd).collect();
        let ended = self.pidfds.keys().zip(wait::readable(&fds, Some(Duration::ZERO))?);
        let ended: Vec<_> =
            ended.filter(|(_, ended)| *ended).map(|(process, _)| process.clone()).collect();
        for process in ended {
            self.pidfds.remove(&process);
        }
        Ok(())
    }

    fn watch_folders(&mut self, inputs: &mut Inputs) {
        let Some(folder_watch) = &mut self.folder_watch else {
            return inputs.expire_in(TICK);
        };
        let gaps = folder_watch.watch_only(mem::take(&mut inputs.folders));
        if gaps.has_unwatched_folder {
            inputs.expire_in(TICK);
        }
        if gaps.has_new_folder {
            // It may have changed between the look and the watch.
            inputs.expire_in(Duration::ZERO);
        }
    }

    fn watch_processes(&mut self, inputs: &mut Inputs) {
        let processes = mem::take(&mut inputs.processes);
        self.pidfds.retain(|process, _| processes.contains(process));
        // Any further processes are polled.
        let most = descriptors::spare() / 2;
        for process in processes {
            if self.pidfds.contains_key(&process) {
                continue;
            }
            match (self.pidfds.len() < most).then(|| process.pidfd()).flatten() {
                Some(pidfd) => drop(self.pidfds.insert(process, pidfd)),
                None => inputs.expire_in(TICK),
            }
        }
    }
}
