//! Following a loop from outside: showing its history, and seeing that no wait is endless.

use std::process::{Child, ExitStatus};
use std::time::Duration;

use anyhow::Result;

use super::Run;
use crate::loops::history::HistoryEntry;
use crate::loops::rules::Action;
use crate::loops::store::LoopFolder;
use crate::loops::wording::night;
use crate::loops::{Loop, LoopState, Pause};
use crate::session::Store;
use crate::sys::clock;
use crate::sys::process::Process;
use crate::sys::wait::Abort;

const INTERVAL: Duration = Duration::from_millis(200);
/// How long Claude Code may go on once the loop has halted. It is Claude Code's own default.
const AFTER_HALT: Duration = Duration::from_secs(600);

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

    pub fn until_exit(&mut self, mut child: Child, run: &Run<'_>) -> Result<ExitStatus> {
        loop {
            let (exit, current) = (child.try_wait()?, self.look());
            if let Some(exit) = exit {
                return Ok(exit);
            }
            if current.is_some_and(|current| run.gives_up_on(&current)) || !self.rest()? {
                Process::find(child.id()).inspect(|claude| claude.terminate());
                return Ok(child.wait()?);
            }
        }
    }
}

impl Run<'_> {
    /// Whether Claude Code is held up only by background agents that nobody waits for any more.
    fn gives_up_on(&self, current: &Loop) -> bool {
        let now = clock::now();
        if current.state != LoopState::Active {
            return clock::between(current.updated_at, now) > AFTER_HALT;
        }
        let Some(awaited) = current.awaited().filter(|awaited| awaited.is_agent()) else {
            return false;
        };
        let settings = &self.config.settings;
        // One that is at work is told to wind up at its next tool call.
        let limit = match current.is_overdue(now) {
            true => settings.retry_after.0.min(settings.stale_after.0),
            false => settings.stale_after.0,
        };
        let is_silent = clock::between(current.updated_at, now) > limit && {
            let mut lives =
                self.store.live_records(|session, _| session == current.session_id.as_str());
            lives.all(|(_, live)| clock::between(live.active_at, now) > limit)
        };
        let pause = Action::Pause(Pause::Stalled, Some(night::silent_for(awaited, limit)));
        is_silent && self.send_at(Some(current.seat()), pause).is_ok()
    }
}
