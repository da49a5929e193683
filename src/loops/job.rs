//! What the commands of one Stop share: the loop, the clock, and the way to be stopped.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::record::Entry;
use super::template::Placeholders;
use super::{Loop, LoopFiles};
use crate::claude::event::Event;
use crate::claude::{env, headless};
use crate::config::Settings;
use crate::hook::REVIEWER_MARKER;
use crate::sys::child::{self, Ending, Finished, Keep, Limits};
use crate::sys::clock;
use crate::sys::file::{self, Durability};
use crate::sys::wait::Abort;

pub struct Job<'a> {
    pub it: &'a Loop,
    /// The workspace root, in the worktree that the agent is using.
    pub root: PathBuf,
    pub event: &'a Event,
    /// The agent's last message.
    pub message: &'a str,
    pub settings: &'a Settings,
    pub files: &'a LoopFiles,
    pub abort: &'a Abort,
    /// When all commands must be over, for the hook to answer before it is killed.
    pub cutoff: Instant,
    /// What ran, for the loop's log.
    pub steps: Vec<Entry>,
}

impl Job<'_> {
    /// Runs `command` for `timeout`, or for the time that the hook has left if that is less.
    /// An error says why it could not be started.
    pub fn run(
        &self,
        command: Command,
        input: &str,
        timeout: Duration,
        keep: Keep,
    ) -> Result<Finished, String> {
        let left = self.cutoff.saturating_duration_since(Instant::now());
        if left.is_zero() {
            return Err(
                "had no time left: raise hooks.stop_timeout_seconds, and install again".into()
            );
        }
        let program = command.get_program().display().to_string();
        let limits = Limits { timeout: timeout.min(left), keep, abort: Some(self.abort) };
        child::adopt_orphans();
        let finished = child::run(command, input.as_bytes(), &limits)
            .map_err(|error| format!("could not start {program}: {error}"))?;
        // A command that exits by itself may mean to leave a daemon, such as a build server.
        if !matches!(finished.ending, Ending::Exited(status) if status.code().is_some()) {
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
    ) -> Result<Finished, String> {
        headless::detach(&mut command);
        command.env(REVIEWER_MARKER, "1");
        self.run(command, input, timeout, keep)
    }

    pub fn record(&mut self, step: Entry, started: Instant) {
        let duration_ms = started.elapsed().as_millis().try_into().ok();
        self.steps.push(Entry { at: clock::now(), duration_ms, ..step });
    }

    /// A private folder that holds `content` under `name`, until it is dropped.
    pub fn scratch_file(&self, name: &str, content: &str) -> Result<(TempDir, PathBuf), String> {
        let write = || {
            let private = std::fs::Permissions::from_mode(0o700);
            let folder =
                tempfile::Builder::new().permissions(private).tempdir_in(&self.files.folder)?;
            let path = folder.path().join(name);
            file::write_atomic(&path, content.as_bytes(), 0o600, Durability::Volatile)?;
            std::io::Result::Ok((folder, path))
        };
        write().map_err(|error| format!("could not be given its input: {error}"))
    }

    /// The placeholders that every configured command has, and `more`.
    pub fn placeholders(
        &self,
        prefix: &'static str,
        more: Vec<(&'static str, String)>,
    ) -> Placeholders {
        let mut values = vec![
            ("WORKSPACE_ROOT", self.root.display().to_string()),
            ("CWD", self.event.cwd.display().to_string()),
            ("SESSION_ID", self.it.session_id.to_string()),
            ("LOOP_NAME", self.it.name()),
            ("LOOP_SLUG", self.it.slug()),
            ("RUNS_LOG_PATH", self.files.runs_log().display().to_string()),
            ("CLAUDE_CONFIG_DIR", env::config_dir().unwrap_or_default().display().to_string()),
        ];
        values.extend(more);
        Placeholders { prefix, values, lists: Vec::new() }
    }
}
