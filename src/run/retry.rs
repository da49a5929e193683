//! `run --away`: waiting out an API error, and starting Claude Code again.

use anyhow::{Result, bail};

use super::watch::Watch;
use super::{Run, prepare};
use crate::claude::transcript;
use crate::loops::Loop;
use crate::loops::rules::Action;
use crate::sys::clock;
use crate::sys::process::Process;

impl Run<'_> {
    /// Whether the loop has been resumed for another Claude Code.
    pub(super) fn retry(&mut self, watch: &mut Watch<'_>) -> Result<bool> {
        let is_ours = |halted: &Loop| halted.session_id() == self.started.session_id();
        if !watch.look().is_some_and(|halted| is_ours(&halted) && !halted.is_active()) {
            return Ok(false);
        }
        let error = prepare::transcript_of(&self.started, self.claude_dir)
            .and_then(|path| transcript::final_error(&path));
        self.send(Action::Retry { error, by: Process::current(), claude_waits_for_reset: false })?;
        let due = loop {
            let Some(current) = watch.look() else { return Ok(false) };
            match current.wake() {
                Some(wake) if wake.at <= clock::now() => break current,
                None if current.is_active() => {
                    bail!(
                        "the loop was taken up by another Claude Code, with session {}",
                        current.session_id()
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
}
