//! `claude-hooks run`: the one supervisor of a headless Claude Code.
//!
//! It `launch`es a Claude Code in a `conversation`, and `watch`es its `output` until it has gone.
//! The loop's rules decide when to stop it, and whether to start another.

pub mod conversation;
mod followed;
pub mod last_words;
mod launch;
mod no_hooks;
mod output;
mod reviewer;
mod watch;

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use serde_json::{Map, Value};

use self::conversation::Conversation;
use self::followed::Followed;
pub use self::followed::Progress;
use self::watch::{Outcome, Watch};
use crate::claude::headless::run_flags::{Flags, Printing, microdollars};
use crate::config::Config;
use crate::loops::control::Control;
use crate::loops::rules::{Action, Departure};
use crate::loops::state::WaitStatus;
use crate::loops::store::meter::Whose;
use crate::loops::{Ending, Loop, LoopStatus, find};
use crate::notify;
use crate::storage::Store;
use crate::sys::signals::{Signal, Signals};

/// How often the loop's record is read.
const TICK: Duration = Duration::from_millis(200);

pub struct Run<'a> {
    pub store: &'a Store,
    pub config: &'a Config,
    pub claude_dir: Option<&'a Path>,
    pub flags: Flags,
    /// What the user's `--settings` held at the start.
    pub settings: Map<String, Value>,
    pub printing: Printing,
    /// Start a new context whenever the loop asks for one.
    pub is_fresh: bool,
    /// What the user has said in taking the loop up.
    pub message: String,
    pub signals: &'a Signals,
}

pub struct RunOutcome {
    /// The loop as it was left.
    pub last: Loop,
    /// Why the loop has no result.
    pub failure: Option<anyhow::Error>,
    /// What `run` is to die of.
    pub signal: Option<Signal>,
    /// The agent's last words.
    pub answer: String,
}

impl Run<'_> {
    /// `started` is stored and active, and waits for its first Claude Code.
    pub fn finish(
        &self,
        started: Loop,
        first: Conversation,
        show: &mut dyn FnMut(Progress<'_>),
    ) -> RunOutcome {
        let mut followed = Followed::new(self.store, self.config, started, show);
        let mut answer = String::new();
        let failure = self.drive(&mut followed, first, &mut answer).err();
        if failure.is_some() && followed.is_ours() {
            followed
                .send(Action::SeeOff(Departure { microdollars: Some(0), ..Default::default() }));
        }
        let (signal, failure) = (followed.signal, failure.or(followed.unsaved.take()));
        let last = followed.into_loop();
        notify::from_run(self.store, self.config, &last, failure.as_ref());
        RunOutcome { last, failure, signal, answer }
    }

    fn drive(
        &self,
        followed: &mut Followed<'_>,
        mut conversation: Conversation,
        answer: &mut String,
    ) -> Result<()> {
        loop {
            let (has_heard_user, said) = self.converse(followed, &conversation)?;
            if !said.is_empty() {
                *answer = said;
            }
            if !self.wait_for_next_start(followed)? {
                return Ok(());
            }
            let unheard = if has_heard_user { "" } else { &self.message };
            conversation = Conversation::after(followed.get(), self.store, self.claude_dir);
            conversation.prompt = conversation.prompt_for(followed.get(), &self.message, unheard);
            followed.relay(&conversation.session_id)?;
            if !followed.get().is_active() {
                return Ok(());
            }
        }
    }

    /// Runs one Claude Code to its end. Gives whether the model answered, and its last words.
    fn converse(
        &self,
        followed: &mut Followed<'_>,
        conversation: &Conversation,
    ) -> Result<(bool, String)> {
        let cost_before = conversation.dollars_so_far(self.claude_dir).unwrap_or(0.0);
        let claude = launch::start(self, followed.get(), conversation)?;
        let Outcome { stream, used, exit, has_hooks } =
            Watch::new(followed, self.signals).until_gone(claude)?;
        followed.ensure_ours()?;

        // One that we have stopped prints no result, but notes its cost in the transcript.
        let noted = || conversation.dollars_at_end(self.claude_dir).filter(|&it| it > cost_before);
        let cost = match stream.answers() {
            0 => Some(cost_before),
            _ => stream.dollars.or_else(noted),
        };
        if let Some(transcript) = conversation.transcript(self.claude_dir) {
            followed.count(&transcript, Whose::All);
        }
        let never_ran = followed.get().has_never_run();
        let why_no_hooks = (!has_hooks && (stream.answers() > 0 || exit.success()))
            .then(|| no_hooks::cause(self, followed.get().workspace_root()));
        if why_no_hooks.is_some() {
            followed.send(Action::LoseHooks);
        }
        followed.send(Action::SeeOff(Departure {
            used,
            microdollars: cost.map(|cost| microdollars((cost - cost_before).max(0.0))),
            exit: Some(exit.into()),
            own_limit: stream.own_limit,
            error: stream.error.clone(),
        }));
        followed.record_work(stream.folder.as_deref());
        self.see_off_successor(followed.get(), exit.into())?;
        match why_no_hooks {
            _ if followed.signal.is_some() => {}
            Some(cause) => bail!("no hook ran, so there was no loop: {cause}"),
            None if never_ran => bail!("Claude Code failed before the loop began ({exit})"),
            None => {}
        }
        Ok((stream.answers() > 0, stream.answer))
    }

    /// The agent may have started a loop of its own, which nothing drives now.
    fn see_off_successor(&self, ours: &Loop, exit: WaitStatus) -> Result<()> {
        let found = find::in_session(self.store, ours.session_id()).ok().flatten();
        let Some(other) = found.filter(|other| other.id != ours.id) else { return Ok(()) };
        if other.is_active() {
            let gone = Departure { exit: Some(exit), ..Departure::default() };
            let control = Control::of_machine(self.store, self.config);
            control.send_to(&other.id, Action::SeeOff(gone))?;
        }
        match ours.status() {
            LoopStatus::Ended(Ending::Superseded) => {
                Err(anyhow!("the loop was replaced by another, \"{}\"", other.name()))
            }
            _ => Ok(()),
        }
    }

    /// False if there will be none.
    fn wait_for_next_start(&self, followed: &mut Followed<'_>) -> Result<bool> {
        if followed.get().wake().is_some() && followed.get().owes_notice() {
            notify::from_run(self.store, self.config, followed.get(), None);
        }
        loop {
            match self.signals.take() {
                Some(Signal::SUSPEND) => Signal::SUSPEND.obey(),
                Some(signal) => followed.heed(signal),
                None => {}
            }
            let current = followed.get();
            if followed.signal.is_some() || followed.unsaved.is_some() {
                return Ok(false);
            }
            match current.wake() {
                None => return Ok(current.is_between_contexts()),
                Some(wake) if wake.at <= followed.now() => return Ok(true),
                Some(_) => std::thread::sleep(TICK),
            }
            followed.refresh();
            followed.ensure_ours()?;
        }
    }
}
