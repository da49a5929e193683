//! Guessing at a Claude Code that has no hook record and reports nothing about itself.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use super::{Detail, Phase, SessionState};
use crate::claude::host::traces;
use crate::session::activity::Pane;
use crate::sys::clock::{self, Timestamp};
use crate::sys::file;
use crate::sys::process::Process;

/// A transcript that was written this recently means work.
const RECENT: Duration = Duration::from_secs(45);

/// The last guess for each process, kept so that `since` changes only with the state.
#[derive(Default)]
pub struct Guesses(HashMap<Process, Phase>);

impl Guesses {
    pub fn phase(
        &mut self,
        process: &Process,
        pane: Option<&Pane>,
        transcript: Option<&Path>,
        now: Timestamp,
    ) -> Phase {
        let written_at = transcript.and_then(file::modified_at);
        let screen = pane.and_then(Pane::screen).unwrap_or_default();
        let is_busy = written_at.is_some_and(|at| clock::between(at, now) < RECENT)
            || traces::shows_spinner(&screen);
        let guess = if traces::asks_for_trust(&screen) {
            Phase { state: SessionState::Waiting, detail: Some(Detail::Dialog), since: now }
        } else if is_busy {
            Phase { state: SessionState::Busy, detail: None, since: now }
        } else {
            Phase::idle(written_at.unwrap_or(now))
        };
        let known = self.0.entry(process.clone()).or_insert(guess);
        if known.state != guess.state {
            *known = guess;
        }
        *known
    }

    pub fn forget_the_dead(&mut self) {
        self.0.retain(|process, _| process.is_alive());
    }
}

/// The Claude Code that has the keyboard in the pane whose first process is `pane_pid`.
pub fn claude_code_in_front_of(pane_pid: u32) -> Option<Process> {
    let front = Process::in_foreground_of(pane_pid)?;
    traces::is_program(&front.name()?).then_some(front)
}
