//! `run --away`: waiting out an API error, and starting Claude Code again.

use anyhow::{Result, bail};

use super::watch::Watch;
use super::{Run, prepare};
use crate::claude::api_error::ApiError;
use crate::claude::transcript;
use crate::loops::rules::{Action, Prospect};
use crate::loops::{Loop, LoopState, Pause};
use crate::sys::clock;
use crate::sys::process::Process;

impl Run<'_> {
    /// Whether the loop has been resumed for another Claude Code.
    pub(super) fn retry(&mut self, watch: &mut Watch<'_>) -> Result<bool> {
        let Some(prospect) = watch.look().and_then(|paused| self.prospect_of(&paused)) else {
            return Ok(false);
        };
        self.send_at(None, Action::Retry(prospect))?;
        let due = loop {
            let Some(current) = watch.look() else { return Ok(false) };
            match &current.wake {
                Some(wake) if wake.at <= clock::now() => break current,
                None if current.state == LoopState::Active => {
                    bail!(
                        "the loop was taken up by another Claude Code, with session {}",
                        current.session_id
                    )
                }
                Some(_) if watch.rest()? => {}
                _ => return Ok(false),
            }
        };
        let mut flags = self.flags.for_new_session()?;
        prepare::choose_conversation(&mut flags, &due, self.store, self.claude_dir);
        self.relaunch(flags, prepare::resuming_prompt(""))
    }

    fn prospect_of(&self, paused: &Loop) -> Option<Prospect> {
        (paused.away && paused.session_id == self.started.session_id).then_some(())?;
        let resets_at = match paused.state {
            LoopState::Paused(Pause::ApiError) => {
                let written = prepare::transcript_of(paused, self.claude_dir)
                    .and_then(|path| transcript::final_error(&path));
                let error = written.or_else(|| paused.detail.as_deref().map(ApiError::of_code));
                error.filter(ApiError::is_passing)?.resets_at
            }
            LoopState::Paused(Pause::ReviewFailed) => None,
            _ => return None,
        };
        Some(Prospect { resets_at, own_resume_ends_at: None, by: Process::current() })
    }
}
