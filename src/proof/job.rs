//! What the commands of one Stop share: the loop, the clock, and the way to be stopped.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::template::Placeholders;
use super::{CommandRun, Failure};
use crate::claude::host::env::{self, REVIEWER_MARKER};
use crate::claude::{SessionId, headless};
use crate::config::Settings;
use crate::sys::child::{self, Finished, Keep, Limits};
use crate::sys::clock;
use crate::sys::file::{self, Durability};
use crate::sys::wait::Abort;

pub struct Job<'a> {
    pub subject: Subject<'a>,
    /// The workspace root, in the worktree that the agent is using.
    pub root: PathBuf,
    pub cwd: &'a Path,
    /// The agent's last message.
    pub message: &'a str,
    pub settings: &'a Settings,
    pub abort: &'a Abort,
    /// When all commands must be over, for the hook to answer before it is killed.
    pub cutoff: Instant,
    /// Of the loop's budget.
    pub tokens_left: Option<u64>,
}

/// The loop that a job is for.
pub struct Subject<'a> {
    pub session_id: &'a SessionId,
    pub name: String,
    pub slug: String,
    pub round: u32,
    /// Its own, private folder.
    pub folder: PathBuf,
    pub runs_log: PathBuf,
}

impl<T> CommandRun<T> {
    pub fn since(started: Instant, outcome: T, detail: Option<String>) -> Self {
        let duration_ms = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        Self { outcome, detail, ended_at: clock::now(), duration_ms, cost_usd: None, tokens: 0 }
    }

    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> CommandRun<U> {
        let Self { outcome, detail, ended_at, duration_ms, cost_usd, tokens } = self;
        CommandRun { outcome: convert(outcome), detail, ended_at, duration_ms, cost_usd, tokens }
    }
}

impl Job<'_> {
    /// `timeout`, or the time that the hook has left if that is less.
    pub fn time_for(&self, timeout: Duration) -> Result<Duration, Failure> {
        match self.cutoff.saturating_duration_since(Instant::now()) {
            Duration::ZERO => Err(Failure::NoTimeLeft),
            left => Ok(timeout.min(left)),
        }
    }

    pub fn run(
        &self,
        command: Command,
        input: &[u8],
        timeout: Duration,
        keep: Keep,
    ) -> Result<Finished, Failure> {
        self.run_while(command, input, timeout, keep, &mut |_| true)
    }

    pub fn run_while(
        &self,
        command: Command,
        input: &[u8],
        timeout: Duration,
        keep: Keep,
        goes_on: &mut dyn FnMut(&[u8]) -> bool,
    ) -> Result<Finished, Failure> {
        let program = command.get_program().display().to_string();
        let limits = Limits { timeout: self.time_for(timeout)?, keep, abort: Some(self.abort) };
        child::adopt_orphans();
        let finished = child::run_watched_while(command, input, &limits, goes_on)
            .map_err(|error| Failure::NotStarted { program, error })?;
        if !finished.exit.is_voluntary() {
            child::kill_orphans();
        }
        Ok(finished)
    }

    /// As [`Self::run`], for a command that may start a Claude Code of its own.
    pub fn ask(
        &self,
        mut command: Command,
        input: &str,
        timeout: Duration,
        keep: Keep,
    ) -> Result<Finished, Failure> {
        headless::detach(&mut command);
        command.env(REVIEWER_MARKER, "1");
        self.run(command, input.as_bytes(), timeout, keep)
    }

    /// A private folder that holds `content` under `name`, until it is dropped.
    pub fn scratch_file(&self, name: &str, content: &str) -> Result<(TempDir, PathBuf), Failure> {
        let write = || {
            let private = std::fs::Permissions::from_mode(0o700);
            let folder =
                tempfile::Builder::new().permissions(private).tempdir_in(&self.subject.folder)?;
            let path = folder.path().join(name);
            file::write_atomic(&path, content.as_bytes(), 0o600, Durability::Volatile)?;
            std::io::Result::Ok((folder, path))
        };
        write().map_err(Failure::NoInput)
    }

    /// The placeholders that every configured command has, and `more`.
    pub fn placeholders(
        &self,
        prefix: &'static str,
        more: Vec<(&'static str, String)>,
    ) -> Placeholders {
        let mut values = vec![
            ("WORKSPACE_ROOT", self.root.display().to_string()),
            ("CWD", self.cwd.display().to_string()),
            ("SESSION_ID", self.subject.session_id.to_string()),
            ("LOOP_NAME", self.subject.name.clone()),
            ("LOOP_SLUG", self.subject.slug.clone()),
            ("RUNS_LOG_PATH", self.subject.runs_log.display().to_string()),
            ("CLAUDE_CONFIG_DIR", env::config_dir().unwrap_or_default().display().to_string()),
        ];
        values.extend(more);
        Placeholders { prefix, values, lists: Vec::new() }
    }
}
