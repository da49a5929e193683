//! A job in the hands of one process.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::config::{Config, Loss};
use crate::loops::wording::user;
use crate::loops::{Loop, LoopId, find};
use crate::queue::{Job, JobFolder, store};
use crate::storage::Store;
use crate::sys::lock::InheritedLock;
use crate::sys::wait;
use crate::text;

/// The worker may have it for a moment, to note a notice.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct LockedJob<'a> {
    pub store: &'a Store,
    pub job: Job,
    pub folder: JobFolder,
    _lock: InheritedLock,
}

/// The open job with this name or id.
pub fn called(store: &Store, name: &str) -> Result<Job> {
    let open = store::open(store);
    if let Some(job) = open.jobs.into_iter().find(|job| job.answers_to(name)) {
        return Ok(job);
    }
    let unreadable: String =
        open.unreadable.iter().map(|error| format!(". Also, {error}")).collect();
    let name = text::one_line(name, 60);
    bail!("no open job is called \"{name}\"; `claude-hooks job list --all` lists them{unreadable}")
}

impl<'a> LockedJob<'a> {
    /// `None` if another process has it, or it is gone.
    pub fn try_open(store: &'a Store, id: &LoopId) -> Result<Option<Self>> {
        let folder = JobFolder::of(store, id);
        let Some(lock) = InheritedLock::try_acquire(&folder.path)? else { return Ok(None) };
        Ok(folder.load()?.map(|job| Self { store, job, folder, _lock: lock }))
    }

    /// For a person's command.
    pub fn open(store: &'a Store, job: &Job) -> Result<Self> {
        Self::within(store, job, PATIENCE)
    }

    pub fn within(store: &'a Store, job: &Job, patience: Duration) -> Result<Self> {
        let locked = wait::briefly_for(patience, || Self::try_open(store, &job.id).transpose());
        let locked = locked.with_context(|| match job.is_running() {
            true => format!("it is running; `claude-hooks loop cancel {}` stops it", job.name),
            false => "another claude-hooks process is working on it".into(),
        })??;
        ensure!(!locked.job.is_closed(), "it has just been accepted or dropped");
        let _ = std::fs::remove_file(locked.folder.stop_request());
        Ok(locked)
    }

    pub fn save(&self) -> Result<()> {
        store::save(self.store, &self.job)
    }

    /// `None` until it has first run.
    pub fn its_loop(&self) -> Result<Option<Loop>> {
        Ok(find::by_id(self.store, &self.job.id)?)
    }

    pub fn config(&self) -> Config {
        self.job.config()
    }
}

/// A session goes on in spite of a mistake in the config. A night would be lost to one.
pub fn ensure_sound(config: &Config) -> Result<()> {
    ensure!(config.settings.loop_enable, user::SWITCHED_OFF);
    let is_needed = |key: &str| key.starts_with("queue.") || key.starts_with("loop.");
    let is_grave = |loss: Loss| match loss {
        Loss::Value(key) => is_needed(key),
        loss => matches!(loss, Loss::HostFile | Loss::ProjectFile),
    };
    if let Some(problem) = config.problems.iter().find(|problem| is_grave(problem.loss)) {
        bail!("{problem}");
    }

    if let (Some(key), Some(file)) =
        (config.skipped_commands.iter().find(|key| is_needed(key)), &config.untrusted)
    {
        bail!(
            "{} sets {key}, and is not trusted. Read it, then run `claude-hooks trust`",
            file.display()
        );
    }
    Ok(())
}
