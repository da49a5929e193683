//! `claude-hooks run`: one loop in a headless Claude Code that has nothing installed.

pub mod prepare;
mod reviewer;

use std::io::{Read, Seek, Write};
use std::path::Path;
use std::process::{Child, ExitStatus};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use self::reviewer::ReviewerService;
use crate::claude::env::{self, FRESH_MARKER, RUN_MARKER};
use crate::claude::run_flags::{HOOKLESS, RunFlags};
use crate::claude::settings::{self, Scope, SettingsFile};
use crate::claude::{Source, headless, registration};
use crate::config::Config;
use crate::loops::control::Control;
use crate::loops::history::HistoryEntry;
use crate::loops::record::Seat;
use crate::loops::rules::{Action, Sender};
use crate::loops::store::{LoopFolder, link};
use crate::loops::syntax::marker;
use crate::loops::{Ending, Loop, LoopState, Pause, find};
use crate::session::Store;
use crate::sys::process::Process;
use crate::sys::wait::Abort;
use crate::sys::{self, clock};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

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
        let (mut output, exit) = loop {
            let output = tempfile::tempfile()?;
            let exit = self.supervise(&output, abort, &mut progress);
            if exit.is_err() || abort.is_requested() || !self.relay()? {
                break (output, exit);
            }
        };
        let result = self.conclude(exit, abort.is_requested());

        let mut answer = Vec::new();
        output.rewind()?;
        output.read_to_end(&mut answer)?;
        let answer = marker::split(&String::from_utf8_lossy(&answer)).0.trim_end().into();
        Ok(RunOutcome { result, answer })
    }

    fn control(&self, seat: Option<Seat>) -> Control<'_> {
        let Self { store, config, .. } = *self;
        Control { store, config, sender: Sender::Machine, seat, is_seen: false, now: clock::now() }
    }

    /// Moves the loop to a new session, if it is waiting for one.
    fn relay(&mut self) -> Result<bool> {
        let (id, flags) = (&self.started.id, self.flags.for_new_session()?);
        if !LoopFolder::of(self.store, id).load()?.is_some_and(|stored| stored.awaits_context) {
            return Ok(false);
        }
        let seat =
            Seat { session_id: flags.session_id.clone(), process: None, ..self.started.seat() };
        let _lock = self.store.lock(&seat.session_id)?;
        link::write(self.store, &seat.session_id, Some(id))?;
        let control = self.control(Some(seat));
        let mut locked = control.lock(id)?.context("the loop's record is gone")?;
        control.send(&mut locked, Action::Relay)?;
        let has_moved = locked.get().session_id == flags.session_id;
        if has_moved {
            (self.started, self.flags) = (locked.into_inner(), flags);
            self.prompt = prepare::first_prompt(&self.started.spec.task);
        }
        Ok(has_moved)
    }

    fn supervise(
        &self,
        output: &std::fs::File,
        abort: &Abort,
        progress: impl FnMut(&HistoryEntry),
    ) -> Result<ExitStatus> {
        let hooks = registration::hooks(
            &std::env::current_exe()?,
            Source::Run,
            None,
            self.config.settings.stop_timeout.0,
        )?;
        // In a file, since the user's settings may hold secrets that `ps` would show.
        let mut settings = tempfile::Builder::new().suffix(".json").tempfile()?;
        write!(settings, "{}", self.flags.settings_with(hooks)?)?;

        let mut claude = headless::command();
        claude.arg("--settings").arg(settings.path()).args(self.flags.args());
        let worktree = self.started.evidence.worktree().filter(|folder| folder.is_dir());
        claude.current_dir(worktree.unwrap_or(&self.started.workspace_root));
        claude.env(RUN_MARKER, "1").stdin(sys::child::as_stdin(self.prompt.as_bytes())?);
        match self.is_fresh {
            true => claude.env(FRESH_MARKER, std::process::id().to_string()),
            false => claude.env_remove(FRESH_MARKER),
        };
        if let Some(folder) = self.claude_dir {
            claude.env(env::CONFIG_DIR, folder);
        }
        if self.flags.prints_text() {
            claude.stdout(output.try_clone()?);
        }
        let root = &self.started.workspace_root;
        let _reviewer = ReviewerService::start(&mut claude, root, &self.flags, self.claude_dir)?;
        self.follow(claude.spawn().context("cannot start `claude`")?, abort, progress)
    }

    fn follow(
        &self,
        mut child: Child,
        abort: &Abort,
        mut progress: impl FnMut(&HistoryEntry),
    ) -> Result<ExitStatus> {
        let folder = LoopFolder::of(self.store, &self.started.id);
        let mut shown = self.started.history_bytes.unwrap_or_default();
        loop {
            let exit = child.try_wait()?;
            if let Ok(Some(current)) = folder.load()
                && let Ok(news) = folder.history(shown, &current)
            {
                news.entries.iter().for_each(&mut progress);
                shown = current.history_bytes.unwrap_or(shown);
            }
            if let Some(exit) = exit {
                return Ok(exit);
            }
            if !abort.sleep(PROGRESS_INTERVAL)? {
                Process::find(child.id()).inspect(|claude| claude.terminate());
                return Ok(child.wait()?);
            }
        }
    }

    /// Claude Code has gone, so the loop must not be left active.
    fn conclude(&self, exit: Result<ExitStatus>, interrupted: bool) -> Result<Loop> {
        let (Self { store, started, .. }, control) = (self, self.control(None));
        let mut locked = control.lock(&started.id)?.context("the loop's record is gone")?;
        // A person may have opened the same session, and taken the loop there.
        let is_taken = |holder: &Process| holder.is_alive() && holder.pid != std::process::id();
        let is_here = locked.get().session_id == started.session_id
            && !locked.get().process.as_ref().is_some_and(is_taken);
        let has_begun = locked.get().briefed_at.is_some();
        if is_here {
            control.send(&mut locked, Action::Abandon)?;
        }
        let (current, exit) = (locked.into_inner(), exit?);
        match current.state {
            _ if !is_here => bail!(
                "the loop was moved to another Claude Code, with session {}",
                current.session_id
            ),
            LoopState::Ended(Ending::Superseded) => {
                let other = find::in_session(store, &current.session_id)?.map(|other| other.name());
                bail!("the loop was replaced by another, \"{}\"", other.unwrap_or_default())
            }
            _ if interrupted => bail!("interrupted in round {}", current.round()),
            _ if !has_begun && exit.success() => {
                bail!("no hook ran, so there was no loop: {}", self.why_no_hooks())
            }
            _ if !has_begun => bail!("Claude Code failed before the loop began ({exit})"),
            LoopState::Paused(Pause::SessionEnded) if !exit.success() => {
                bail!("Claude Code failed in round {} ({exit})", current.round())
            }
            _ => Ok(current),
        }
    }

    fn why_no_hooks(&self) -> String {
        let claude_dir =
            self.claude_dir.map(Path::to_owned).or_else(env::config_dir).unwrap_or_default();
        let files: Vec<SettingsFile> =
            settings::locations(&claude_dir, &self.started.workspace_root)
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
