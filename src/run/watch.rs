//! Following a loop from outside: showing its history while its Claude Code runs.

use std::process::{Child, ExitStatus};
use std::time::Duration;

use anyhow::Result;

use crate::loops::Loop;
use crate::loops::history::HistoryEntry;
use crate::loops::store::LoopFolder;
use crate::storage::Store;
use crate::sys::process::Process;
use crate::sys::wait::Abort;

const INTERVAL: Duration = Duration::from_millis(200);

pub struct Watch<'a> {
    folder: LoopFolder,
    /// How many bytes of the history have been shown.
    shown: u64,
    abort: &'a Abort,
    show: &'a mut dyn FnMut(&HistoryEntry),
}

impl<'a> Watch<'a> {
    pub fn new(
        store: &Store,
        started: &Loop,
        abort: &'a Abort,
        show: &'a mut dyn FnMut(&HistoryEntry),
    ) -> Self {
        Self {
            folder: LoopFolder::of(store, &started.id),
            shown: started.history_bytes.unwrap_or_default(),
            abort,
            show,
        }
    }

    /// Shows what is new, and gives the loop as it stands.
    pub fn look(&mut self) -> Option<Loop> {
        let current = self.folder.load().ok()??;
        if current.history_bytes != Some(self.shown)
            && let Ok(news) = self.folder.history(self.shown, &current)
        {
            news.entries.iter().for_each(&mut *self.show);
            self.shown = current.history_bytes.unwrap_or(self.shown);
        }
        Some(current)
    }

    /// False if `run` is to end.
    pub fn rest(&self) -> Result<bool> {
        Ok(self.abort.sleep(INTERVAL)?)
    }

    pub fn until_exit(
        &mut self,
        mut child: Child,
        must_stop: impl Fn(&Loop) -> bool,
    ) -> Result<ExitStatus> {
        loop {
            let (exit, current) = (child.try_wait()?, self.look());
            if let Some(exit) = exit {
                return Ok(exit);
            }
            if current.is_some_and(|current| must_stop(&current)) || !self.rest()? {
                Process::find(child.id()).inspect(|claude| claude.terminate());
                return Ok(child.wait()?);
            }
        }
    }
}
