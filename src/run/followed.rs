//! The loop as `run` knows it: from its record while that can be kept, and else from memory.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, anyhow, bail};

use crate::claude::SessionId;
use crate::claude::headless::stream::Payer;
use crate::config::Config;
use crate::loops::control::Control;
use crate::loops::history::{Happening, HistoryEntry};
use crate::loops::rules::Action;
use crate::loops::store::meter::Whose;
use crate::loops::store::{LoopFolder, link, unrecorded};
use crate::loops::{Cause, Loop, Pause, Seat};
use crate::storage::Store;
use crate::sys::clock::{self, Timestamp};
use crate::sys::signals::Signal;

/// What the user is shown while the loop runs.
pub enum Progress<'a> {
    PaidBy(&'a Payer),
    Entry(&'a HistoryEntry),
}

pub struct Followed<'a> {
    store: &'a Store,
    config: &'a Config,
    current: Loop,
    show: &'a mut dyn FnMut(Progress<'_>),
    /// How many bytes of the history have been shown.
    shown: u64,
    payer: Option<Payer>,
    /// It has halted in the middle of a round, whose work no checkpoint holds yet.
    lacks_checkpoint: bool,
    began: (Timestamp, Instant),
    /// Why the record could not be kept. From then on the loop is only in memory.
    pub unsaved: Option<anyhow::Error>,
    /// The first signal that has asked `run` to end.
    pub signal: Option<Signal>,
}

impl<'a> Followed<'a> {
    pub fn new(
        store: &'a Store,
        config: &'a Config,
        current: Loop,
        show: &'a mut dyn FnMut(Progress<'_>),
    ) -> Self {
        Self {
            store,
            config,
            shown: current.history_bytes.unwrap_or_default(),
            current,
            show,
            payer: None,
            lacks_checkpoint: false,
            began: (clock::now(), Instant::now()),
            unsaved: None,
            signal: None,
        }
    }

    pub fn get(&self) -> &Loop {
        &self.current
    }

    pub fn into_loop(self) -> Loop {
        self.current
    }

    /// The time by a clock that cannot be set back.
    pub fn now(&self) -> Timestamp {
        clock::now().max(clock::after(self.began.0, self.began.1.elapsed()))
    }

    fn control(&self) -> Control<'a> {
        Control { now: self.now(), ..Control::of_machine(self.store, self.config) }
    }

    pub fn is_ours(&self) -> bool {
        self.current.supervisor().is_some_and(|run| run.pid == std::process::id())
    }

    /// A person may have taken the loop up in a terminal, or with another `run`.
    pub fn ensure_ours(&self) -> Result<()> {
        if !self.is_ours() {
            bail!(
                "the loop was moved to another Claude Code, with session {}",
                self.current.session_id()
            );
        }
        Ok(())
    }

    /// Takes in what the hooks and the user have done to the loop.
    pub fn refresh(&mut self) {
        if self.unsaved.is_some() {
            return;
        }
        match LoopFolder::of(self.store, &self.current.id).load() {
            Ok(Some(stored)) => self.take_in(stored),
            Ok(None) => self.lose_record(anyhow!("the loop's record is gone")),
            Err(unreadable) => self.lose_record(unreadable.into()),
        }
    }

    /// No hook can drive a loop that has no record.
    fn lose_record(&mut self, error: anyhow::Error) {
        let pause = Action::Pause(Pause::Fault, Cause::quote(&format!("{error:#}")));
        let control = Control { seat: Some(self.current.seat()), ..self.control() };
        self.current = control.foresee(&self.current, pause);
        self.unsaved = Some(error);
    }

    fn take_in(&mut self, stored: Loop) {
        self.current = stored;
        if self.current.history_bytes == Some(self.shown) {
            return;
        }
        let folder = LoopFolder::of(self.store, &self.current.id);
        let Ok(news) = folder.history(self.shown, &self.current) else { return };
        self.shown = self.current.history_bytes.unwrap_or(self.shown);
        for entry in &news.entries {
            let is_halt =
                matches!(entry.happening, Happening::Paused { .. } | Happening::Ended { .. });
            self.lacks_checkpoint =
                entry.checkpoint.is_none() && (is_halt || self.lacks_checkpoint);
            (self.show)(Progress::Entry(entry));
        }
    }

    pub fn show_payer(&mut self, payer: &Payer) {
        if self.payer.replace(payer.clone()).as_ref() != Some(payer) {
            (self.show)(Progress::PaidBy(payer));
        }
    }

    pub fn foresee(&self, action: Action) -> Loop {
        self.control().foresee(&self.current, action)
    }

    /// The loop obeys even if that cannot be stored, so that a limit holds on a full disk.
    pub fn send(&mut self, action: Action) {
        if self.unsaved.is_none() {
            match self.control().send_to(&self.current.id, action.clone()) {
                Ok(steered) => return self.take_in(steered.current),
                Err(error) => {
                    unrecorded::mark_unsaved_stop(self.store, &self.current.id, &error);
                    self.unsaved = Some(error);
                }
            }
        }
        self.current = self.foresee(action);
    }

    pub fn heed(&mut self, signal: Signal) {
        if self.signal.is_none() {
            self.signal = Some(signal);
            self.refresh();
            if self.is_ours() {
                self.send(Action::Signal(signal));
            }
        }
    }

    /// The transcripts also have the subagents' output, which the stream leaves out.
    pub fn count(&mut self, transcript: &Path, whose: Whose<'_>) {
        let control = self.control();
        if let Ok(mut locked) = control.lock_existing(&self.current.id) {
            let _ = control.count(&mut locked, transcript, whose).and_then(|()| locked.commit());
        }
    }

    /// `folder` is where Claude Code worked.
    pub fn record_work(&mut self, folder: Option<&Path>) {
        if self.lacks_checkpoint
            && self.unsaved.is_none()
            && let Some(taken) = self.control().checkpoint(&self.current, folder)
        {
            self.send(Action::NoteCheckpoint(taken));
        }
    }

    /// Gives the loop to the Claude Code that will be started next, if it is still to have one.
    pub fn relay(&mut self, session_id: &SessionId) -> Result<()> {
        let seat = Seat { session_id: session_id.clone(), process: None, ..self.current.seat() };
        let _lock = self.store.lock(session_id)?;
        link::write(self.store, session_id, Some(&self.current.id))?;
        let control = Control { seat: Some(seat), ..self.control() };
        self.take_in(control.send_to(&self.current.id, Action::Relay)?.current);
        Ok(())
    }
}
