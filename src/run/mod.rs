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
mod printer;
mod reviewer;
mod watch;

use std::path::Path;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use serde_json::{Map, Value};

use self::conversation::Conversation;
use self::followed::Followed;
pub use self::followed::Progress;
use self::printer::Printer;
use self::watch::{Outcome, Watch};
use crate::claude::headless::run_flags::{Flags, Printing, microdollars};
use crate::config::Config;
use crate::loops::control::Control;
use crate::loops::rules::{Action, Departure};
use crate::loops::state::WaitStatus;
use crate::loops::store::meter::Whose;
use crate::loops::{Cause, Ending, Loop, LoopStatus, find};
use crate::notify;
use crate::storage::Store;
use crate::sys::signals::{Signal, Signals};

/// How often the loop's record is read.
const TICK: Duration = Duration::from_millis(200);
/// After a signal, how long the reader of our output is waited for.
const TIME_TO_READ: Duration = Duration::from_secs(1);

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
        let (printer, printing) = Printer::start();
        let failure = self.drive(&mut followed, first, printer, &mut answer).err();
        if let Some(error) = failure.as_ref().or(followed.unsaved.as_ref())
            && followed.is_ours()
        {
            let fault = Cause::quote(&format!("{error:#}"));
            followed.send(Action::SeeOff(Departure {
                microdollars: Some(0),
                fault,
                ..Departure::default()
            }));
        }
        let (signal, failure) = (followed.signal, failure.or(followed.unsaved.take()));
        let last = followed.into_loop();
        notify::from_run(self.store, self.config, &last, failure.as_ref());
        RunOutcome { last, failure, signal: self.wait_for_reader(&printing, signal), answer }
    }

    /// Gives the signal that `run` is to die of, which may come only now.
    fn wait_for_reader(
        &self,
        printing: &JoinHandle<()>,
        mut signal: Option<Signal>,
    ) -> Option<Signal> {
        let began = Instant::now();
        while !printing.is_finished() && (signal.is_none() || began.elapsed() < TIME_TO_READ) {
            std::thread::sleep(TICK / 20);
            signal = signal.or(self.next_signal());
        }
        signal
    }

    /// For when no Claude Code is running.
    fn next_signal(&self) -> Option<Signal> {
        match self.signals.take()? {
            Signal::SUSPEND => Signal::SUSPEND.obey(),
            signal => return Some(signal),
        }
        None
    }

    fn drive(
        &self,
        followed: &mut Followed<'_>,
        mut conversation: Conversation,
        printer: Printer,
        answer: &mut String,
    ) -> Result<()> {
        // After an upgrade, the kernel would name a deleted file.
        let binary = std::env::current_exe()?;
        let mut unheard = self.message.as_str();
        loop {
            let cost_before = conversation.dollars_so_far(self.claude_dir).unwrap_or(0.0);
            let claude = launch::start(self, followed.get(), &conversation, &binary, &printer)?;
            let outcome = Watch::new(followed, self).until_gone(claude)?;
            self.see_off(followed, &conversation, &outcome, cost_before)?;
            if outcome.stream.answers() > 0 {
                unheard = "";
            }
            *answer = outcome.stream.answer;
            if !self.wait_for_next_start(followed)? {
                return Ok(());
            }
            conversation = Conversation::after(followed.get(), self.store, self.claude_dir);
            conversation.prompt = conversation.prompt_for(followed.get(), &self.message, unheard);
            followed.relay(&conversation.session_id)?;
            if !followed.get().is_active() {
                return Ok(());
            }
        }
    }

    /// Tells the loop how one Claude Code has ended.
    fn see_off(
        &self,
        followed: &mut Followed<'_>,
        conversation: &Conversation,
        outcome: &Outcome,
        cost_before: f64,
    ) -> Result<()> {
        let Outcome { ref stream, used, exit, has_hooks } = *outcome;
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
        // A loop that was cancelled before its prompt has heard from no hook either.
        let lacks_hooks = !has_hooks && followed.get().is_active();
        let why_no_hooks = (lacks_hooks && (stream.answers() > 0 || exit.success()))
            .then(|| no_hooks::cause(self, followed.get().workspace_root()));
        if why_no_hooks.is_some() {
            followed.send(Action::LoseHooks);
        }
        followed.send(Action::SeeOff(Departure {
            used,
            microdollars: cost.map(|cost| microdollars((cost - cost_before).max(0.0))),
            exit: exit.into(),
            own_limit: stream.own_limit,
            error: stream.error.clone(),
            fault: None,
        }));
        followed.record_work(stream.folder.as_deref());
        self.see_off_successor(followed.get(), exit.into())?;
        match why_no_hooks {
            _ if followed.signal.is_some() => Ok(()),
            Some(cause) => bail!("no hook ran, so there was no loop: {cause}"),
            None if never_ran => bail!("Claude Code failed before the loop began ({exit})"),
            None => Ok(()),
        }
    }

    /// The agent may have started a loop of its own, which nothing drives now.
    fn see_off_successor(&self, ours: &Loop, exit: WaitStatus) -> Result<()> {
        let found = find::in_session(self.store, ours.session_id()).ok().flatten();
        let Some(other) = found.filter(|other| other.id != ours.id) else { return Ok(()) };
        if other.is_active() {
            let gone = Departure { exit, ..Departure::default() };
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
            // An earlier one has to call off what was planned since.
            if let Some(signal) = followed.signal.take().or_else(|| self.next_signal()) {
                followed.heed(signal);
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
