//! `claude-hooks run`: one loop in a headless Claude Code that has nothing installed.

pub mod prepare;
mod reviewer;

use std::io::{Read, Seek, Write};
use std::path::Path;
use std::process::{Child, ExitStatus};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use self::reviewer::ReviewerService;
use crate::claude::env::{self, RUN_MARKER};
use crate::claude::run_flags::{HOOKLESS, RunFlags};
use crate::claude::settings::{self, Scope, SettingsFile};
use crate::claude::{Source, headless, registration};
use crate::config::Config;
use crate::loops::control::Control;
use crate::loops::history::HistoryEntry;
use crate::loops::rules::{Action, Sender};
use crate::loops::store::LoopFolder;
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
    pub fn finish(self, abort: &Abort, progress: impl FnMut(&HistoryEntry)) -> Result<RunOutcome> {
        let mut output = tempfile::tempfile()?;
        let exit = self.supervise(&output, abort, progress);
        let result = self.conclude(exit, abort.is_requested());

        let mut answer = Vec::new();
        output.rewind()?;
        output.read_to_end(&mut answer)?;
        let answer = marker::split(&String::from_utf8_lossy(&answer)).0.trim_end().into();
        Ok(RunOutcome { result, answer })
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
        claude.current_dir(&self.started.workspace_root);
        claude.env(RUN_MARKER, "1").stdin(sys::child::as_stdin(self.prompt.as_bytes())?);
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
        let Self { store, config, started, .. } = self;
        let (sender, now) = (Sender::Machine, clock::now());
        let control = Control { store, config, sender, seat: None, is_seen: false, now };
        let mut locked = control.lock(&started.id)?.context("the loop's record is gone")?;
        let is_here = locked.get().session_id == started.session_id;
        let has_begun = locked.get().briefed_at.is_some();
        if is_here {
            control.send(&mut locked, Action::Abandon)?;
        }
        let (current, exit) = (locked.into_inner(), exit?);
        match current.state {
            _ if !is_here => bail!("the loop was moved to session {}", current.session_id),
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
