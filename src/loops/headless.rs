//! One loop in a headless Claude Code that has nothing installed.

use std::io::{Read, Seek, Write};
use std::path::Path;
use std::process::{Child, ExitStatus};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::control::{self, Caller};
use super::record::Entry;
use super::syntax::marker;
use super::{Ending, Loop, LoopFiles, Pause, State};
use crate::claude::run_flags::{HOOKLESS, RunFlags};
use crate::claude::settings::{self, Scope, SettingsFile};
use crate::claude::{Source, env, headless, registration};
use crate::config::Settings;
use crate::hook::RUN_MARKER;
use crate::session::Store;
use crate::sys::process::Process;
use crate::sys::wait::Abort;
use crate::sys::{self, clock};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

pub struct Run<'a> {
    pub store: &'a Store,
    pub it: Loop,
    pub flags: RunFlags,
    pub settings: &'a Settings,
    pub claude_dir: Option<&'a Path>,
}

pub struct Outcome {
    /// The loop as it ended, or why it could not run.
    pub result: Result<Loop>,
    /// The final answer, unless Claude Code was asked to print another format itself.
    pub answer: String,
}

impl Run<'_> {
    /// Calls `progress` with each entry of the loop's log, as it is written.
    pub fn finish(self, progress: impl FnMut(&Entry)) -> Result<Outcome> {
        let hooks = registration::hooks(
            &std::env::current_exe()?,
            Source::Run,
            None,
            self.settings.stop_timeout.0,
        )?;
        // In a file, since the user's settings may hold secrets that `ps` would show.
        let mut settings = tempfile::Builder::new().suffix(".json").tempfile()?;
        write!(settings, "{}", self.flags.settings_with(hooks)?)?;
        // The lead-in keeps a task that starts with a slash from being read as a command.
        let prompt = format!("Work on this until it is done:\n\n{}", self.it.spec.task);
        let mut output = tempfile::tempfile()?;

        let mut claude = headless::command();
        claude.arg("--settings").arg(settings.path()).args(self.flags.args());
        claude.env(RUN_MARKER, "1").stdin(sys::child::as_stdin(prompt.as_bytes())?);
        if let Some(folder) = self.claude_dir {
            claude.env(env::CONFIG_DIR, folder);
        }
        if self.flags.prints_text() {
            claude.stdout(output.try_clone()?);
        }

        let abort = Abort::watch(None)?;
        control::start(self.store, &self.it, Caller::detect())?;
        let exit = claude
            .spawn()
            .context("cannot start `claude`")
            .and_then(|child| self.follow(child, &abort, progress));
        let result = self.conclude(exit, abort.is_requested());

        let mut answer = Vec::new();
        output.rewind()?;
        output.read_to_end(&mut answer)?;
        let answer = marker::split(&String::from_utf8_lossy(&answer)).0.trim_end().into();
        Ok(Outcome { result, answer })
    }

    fn files(&self) -> LoopFiles {
        LoopFiles::of(self.store, &self.it.session_id)
    }

    fn follow(
        &self,
        mut child: Child,
        abort: &Abort,
        mut progress: impl FnMut(&Entry),
    ) -> Result<ExitStatus> {
        let mut shown = 0;
        loop {
            let exit = child.try_wait()?;
            if let Ok(Some(it)) = self.files().load() {
                it.log.iter().skip(shown).for_each(&mut progress);
                shown = it.log.len();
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
        let _lock = self.store.lock(&self.it.session_id)?;
        let mut it = self.files().load()?.context("the loop's record is gone")?;
        if it.status == State::Active {
            match it.attached {
                true => it.pause(Pause::SessionEnded, None, clock::now()),
                false => it.end(Ending::Cancelled, Some("it never ran"), clock::now()),
            }
            self.files().save(&it)?;
        }
        let exit = exit?;
        if it.started_at != self.it.started_at {
            bail!("the loop was replaced by another, \"{}\"", it.name());
        }
        match it.status {
            _ if interrupted => bail!("interrupted in round {}", it.round()),
            _ if !it.attached && exit.success() => {
                bail!("no hook ran, so there was no loop: {}", self.why_no_hooks())
            }
            _ if !it.attached => bail!("Claude Code failed before the loop began ({exit})"),
            State::Paused(Pause::SessionEnded) if !exit.success() => {
                bail!("Claude Code failed in round {} ({exit})", it.round())
            }
            _ => Ok(it),
        }
    }

    fn why_no_hooks(&self) -> String {
        let claude_dir =
            self.claude_dir.map(Path::to_owned).or_else(env::config_dir).unwrap_or_default();
        let files: Vec<SettingsFile> = settings::locations(&claude_dir, &self.it.workspace_root)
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
