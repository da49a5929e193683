//! What one look at the sessions starts from, and what it ends up depending on.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::time::Duration;

use crate::sys::process::Process;

/// How often to look at what announces no change: tmux, transcripts and the clock.
pub(super) const TICK: Duration = Duration::from_secs(1);

/// What a watcher knows before a look, and so spares it. By default, nothing.
#[derive(Default)]
pub(super) struct Known<'a> {
    /// If set, no other file in the last look's folders has changed.
    pub changed_files: Option<HashSet<OsString>>,
    pub running: Option<&'a HashMap<Process, OwnedFd>>,
    /// Another look follows when this one expires.
    pub will_return: bool,
}

impl Known<'_> {
    pub fn is_alive(&self, process: &Process) -> bool {
        self.running.is_some_and(|running| running.contains_key(process)) || process.is_alive()
    }
}

/// What a view was made from, and so what can make it untrue.
#[derive(Default)]
pub struct Inputs {
    pub folders: Vec<PathBuf>,
    pub processes: HashSet<Process>,
    /// Set if it can also change with no sign.
    pub good_for: Option<Duration>,
}

impl Inputs {
    pub(super) fn expire_in(&mut self, time: Duration) {
        self.good_for = Some(self.good_for.map_or(time, |other| other.min(time)));
    }
}
