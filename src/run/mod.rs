//! `claude-hooks run`: one loop in a headless Claude Code that has nothing installed.

mod output;
pub mod prepare;
mod retry;
mod reviewer;
mod watch;

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitStatus;

use anyhow::{Context, Result, bail};
use tempfile::NamedTempFile;

use self::output::Output;
use self::reviewer::ReviewerService;
use self::watch::Watch;
use crate::claude::headless::run_flags::{HOOKLESS, RunFlags};
use crate::claude::host::env::{self, BACKGROUND_CEILING, FRESH_MARKER, RUN_MARKER};
use crate::claude::settings::{self, Scope, SettingsFile, registration};
use crate::claude::transcript::spending;
use crate::claude::{Source, headless};
use crate::config::Config;
use crate::loops::control::Control;
use crate::loops::history::HistoryEntry;
use crate::loops::rules::{Action, Effect};
use crate::loops::store::meter::Whose;
use crate::loops::store::{LoopFolder, link};
use crate::loops::{Ending, Loop, LoopStatus, Pause, Seat, find};
use crate::storage::Store;
use crate::sys;
use crate::sys::process::Process;
use crate::sys::wait::Abort;

pub struct Run<'a> {
    pub store: &'a Store,
    /// Stored and active, and waiting for its Claude Code.
    pub started: Loop,
    pub prompt: String,
    pub flags: RunFlags,
    /// Start a new context whenever the loop asks for one.
    pub is_fresh: bool,
    pub config: &'a Config,
    pub claude_dir: Option<&'a Path>,
}

pub struct RunOutcome {
    /// The loop as it ended, or why it could not run.
    pub result: Result<Loop>,
    /// The final answer, unless Claude Code was asked to print another format itself.
    pub answer: String,
}

impl Run<'_> {
    /// Calls `progress` with each new entry of the loop's history.
    pub fn finish(
        mut self,
        abort: &Abort,
        mut progress: impl FnMut(&HistoryEntry),
    ) -> Result<RunOutcome> {
        let mut watch = Watch::new(self.store, &self.started, abort, &mut progress);
        loop {
            let mut output =
                match Output::for_run(&self.flags).context("cannot make a temporary file") {
                    Ok(output) => output,
                    Err(error) => {
                        let result = self.conclude(Err(error), abort.is_requested());
                        return Ok(RunOutcome { result, answer: String::new() });
                    }
                };
            let cost_before = self.dollars_so_far().unwrap_or(0.0);
            let exit = self.supervise(&mut output, &mut watch);
            if let Some(cost) = self.dollars_so_far().filter(|&cost| cost > cost_before) {
                self.send(Action::Bill(((cost - cost_before) * 1e6).round() as u64))?;
            }
            let (answer, reports_dollar_limit) = output.finish()?;
            if reports_dollar_limit && exit.as_ref().is_ok_and(|exit| !exit.success()) {
                self.send(Action::RunOutOfDollars)?;
            }
            if exit.is_err()
                || abort.is_requested()
                || !(self.relay()? || self.retry(&mut watch)?)
            {
                return Ok(RunOutcome {
                    result: self.conclude(exit, abort.is_requested()),
                    answer,
                });
            }
        }
    }

    /// For the whole of the present session.
    fn dollars_so_far(&self) -> Option<f64> {
        spending::dollars(&prepare::transcript_of(&self.started, self.claude_dir)?)
    }

    fn send(&self, action: Action) -> Result<Vec<Effect>> {
        Ok(self.control().send_to(&self.started.id, action)?.response.effects)
    }

    fn control(&self) -> Control<'_> {
        Control::of_machine(self.store, self.config)
    }

    /// Moves the loop to a new session, if it is waiting for one.
    fn relay(&mut self) -> Result<bool> {
        let stored = LoopFolder::of(self.store, &self.started.id).load()?;
        Ok(stored.is_some_and(|stored| stored.is_between_contexts())
            && self.relaunch(
                self.flags.for_new_session()?,
                prepare::first_prompt(&self.started.spec.task),
            )?)
    }

    /// Gives the loop to the Claude Code that will be started next, if it is still to have one.
    fn relaunch(&mut self, flags: RunFlags, prompt: String) -> Result<bool> {
        let id = &self.started.id;
        let seat =
            Seat { session_id: flags.session_id.clone(), process: None, ..self.started.seat() };
        let _lock = self.store.lock(&seat.session_id)?;
        link::write(self.store, &seat.session_id, Some(id))?;
        let control = Control { seat: Some(seat.clone()), ..self.control() };
        let relayed = control.send_to(id, Action::Relay)?.current;
        let goes_on = relayed.runs_at(&seat);
        if goes_on {
            (self.started, self.flags, self.prompt) = (relayed, flags, prompt);
        }
        Ok(goes_on)
    }

    fn supervise(&self, output: &mut Output, watch: &mut Watch<'_>) -> Result<ExitStatus> {
        let hooks = registration::hooks(
            &std::env::current_exe()?,
            Source::Run,
            None,
            self.config.settings.stop_timeout.0,
        )?;
        let settings = settings_file(self.flags.settings_with(hooks)?)?;

        let mut claude = headless::command();
        claude.arg("--settings").arg(settings.path()).args(self.flags.args());
        let worktree = self.started.evidence().worktree().filter(|folder| folder.is_dir());
        claude.current_dir(worktree.unwrap_or(self.started.workspace_root()));
        claude.env(RUN_MARKER, "1").stdin(sys::child::as_stdin(self.prompt.as_bytes())?);
        match self.is_fresh {
            true => claude.env(FRESH_MARKER, std::process::id().to_string()),
            false => claude.env_remove(FRESH_MARKER),
        };
        if let Some(folder) = self.claude_dir {
            claude.env(env::CONFIG_DIR, folder);
        }
        // `watch` has limits of its own.
        if sys::var(BACKGROUND_CEILING).is_none() {
            claude.env(BACKGROUND_CEILING, "0");
        }
        claude.stdout(output.as_stdout()?);
        let root = self.started.workspace_root();
        let _reviewer = ReviewerService::start(&mut claude, root, &self.flags, self.claude_dir)?;
        let mut child = claude.spawn().context("cannot start `claude`")?;
        output.pass_on(&mut child);
        watch.until_exit(child, |current| self.must_stop(current))
    }

    /// Asked several times a second, so it locks the loop only if the answer may be yes.
    fn must_stop(&self, current: &Loop) -> bool {
        let lives = self.store.lives_of(current.session_id());
        let action = Action::Supervise { last_event_at: lives.map(|live| live.active_at).max() };
        self.control().would_answer(current, action.clone())
            && self.send(action).map_or(true, |effects| effects.contains(&Effect::StopClaude))
    }

    /// Claude Code has gone, so the loop must not be left active.
    fn conclude(&self, exit: Result<ExitStatus>, interrupted: bool) -> Result<Loop> {
        let (Self { store, started, .. }, control) = (self, self.control());
        let mut locked = control.lock_existing(&started.id)?;
        // A person may have opened the same session, and taken the loop there.
        let is_taken = |holder: &Process| holder.is_alive() && holder.pid != std::process::id();
        let is_here = locked.get().session_id() == started.session_id()
            && !locked.get().process().is_some_and(is_taken);
        let has_begun = locked.get().briefed_at().is_some();
        if is_here {
            // A Claude Code that was killed has sent no event to count its tokens at.
            if !exit.as_ref().is_ok_and(ExitStatus::success)
                && let Some(transcript) = prepare::transcript_of(started, self.claude_dir)
            {
                let _ = control.count(&mut locked, &transcript, Whose::All);
            }
            control.send(&mut locked, Action::Abandon(None))?;
        }
        let (current, exit) = (locked.into_inner(), exit?);
        match current.status() {
            _ if !is_here => bail!(
                "the loop was moved to another Claude Code, with session {}",
                current.session_id()
            ),
            LoopStatus::Ended(Ending::Superseded) => {
                let other =
                    find::in_session(store, current.session_id())?.map(|other| other.name());
                bail!("the loop was replaced by another, \"{}\"", other.unwrap_or_default())
            }
            _ if interrupted => bail!("interrupted in round {}", current.round()),
            _ if !has_begun && exit.success() => {
                bail!("no hook ran, so there was no loop: {}", self.why_no_hooks())
            }
            _ if !has_begun => bail!("Claude Code failed before the loop began ({exit})"),
            LoopStatus::Paused(Pause::SessionEnded) if !exit.success() => {
                bail!("Claude Code failed in round {} ({exit})", current.round())
            }
            _ => Ok(current),
        }
    }

    fn why_no_hooks(&self) -> String {
        let claude_dir =
            self.claude_dir.map(Path::to_owned).or_else(env::config_dir).unwrap_or_default();
        let files: Vec<SettingsFile> =
            settings::locations(&claude_dir, self.started.workspace_root())
                .into_iter()
                .filter_map(|(scope, path)| SettingsFile::read(scope, &path).ok()?)
                .collect();
        let by_file = settings::hidden_by(&files, Scope::User, false)
            .map(|(key, file)| format!("{key} is set in {}", file.display()));
        let flag = HOOKLESS.into_iter().find(|flag| self.flags.has(flag));
        let mode =
            flag.or_else(|| settings::HOOKLESS_MODES.into_iter().find(|name| sys::flag(name)));
        by_file.or(mode.map(|mode| format!("{mode} switches hooks off"))).unwrap_or_else(|| {
            "a policy such as allowManagedHooksOnly may hide them; run `claude-hooks doctor`".into()
        })
    }
}

/// For `--settings`. The user's may hold secrets, which `ps` would show in an argument.
fn settings_file(json: impl Display) -> io::Result<NamedTempFile> {
    let mut file = tempfile::Builder::new().suffix(".json").tempfile()?;
    write!(file, "{json}")?;
    Ok(file)
}
