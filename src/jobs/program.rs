//! Running a job's set-up, `run` or check, with its output in the job's log.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::environment;
use super::locked::LockedJob;
use crate::config::Settings;
use crate::proof::check;
use crate::sys::child::{Exit, Finished};
use crate::sys::keeper::Kept;
use crate::sys::wait::Abort;

const TICK: Duration = Duration::from_millis(50);
const LAST_WORDS_BYTES: u64 = 4000;

pub struct Runner<'a> {
    pub locked: &'a LockedJob<'a>,
    pub settings: &'a Settings,
    /// Of the worktree to run in.
    pub top: &'a Path,
    /// With none, a signal ends this process, and the keeper then ends the program.
    pub abort: Option<&'a Abort>,
}

impl Runner<'_> {
    /// `None` if the job has no set-up.
    pub fn set_up(&self) -> Result<Option<Finished>> {
        let line = self.locked.job.setup(self.settings);
        line.map(|line| self.shell(line, self.settings.queue_deadline.0)).transpose()
    }

    pub fn shell(&self, line: &str, time_limit: Duration) -> Result<Finished> {
        let started = Instant::now();
        let is_late = || started.elapsed() > time_limit;
        let mut finished = self.run(&check::shell(line), is_late)?;
        if finished.exit == Exit::Aborted && is_late() {
            finished.exit = Exit::TimedOut(time_limit);
        }
        Ok(finished)
    }

    /// Nothing that it has started is left on return. Only the end of its output is given.
    pub fn run(&self, inner: &Command, mut must_stop: impl FnMut() -> bool) -> Result<Finished> {
        let Self { locked, settings, top, abort } = *self;
        let command = environment::wrapped(locked.store, &locked.job, settings, top, inner)?;
        let path = locked.folder.log();
        let mut log = File::options()
            .create(true)
            .read(true)
            .append(true)
            .open(&path)
            .with_context(|| format!("cannot write {}", path.display()))?;
        writeln!(log, "--- {}", crate::sys::clock::local(crate::sys::clock::now()))?;
        let start = log.stream_position()?;

        let mut kept = Kept::start_logged(&command, &log).context("cannot start a program")?;
        let exit = loop {
            if let Some(status) = kept.exit()? {
                break Exit::Exited(status);
            }
            std::thread::sleep(TICK);
            if abort.is_some_and(Abort::is_requested)
                || locked.folder.stop_request().exists()
                || must_stop()
            {
                break Exit::Aborted;
            }
        };
        drop(kept);

        let mut finished = Finished::silently(exit);
        let end = log.seek(SeekFrom::End(0))?;
        log.seek(SeekFrom::Start(start.max(end.saturating_sub(LAST_WORDS_BYTES))))?;
        log.read_to_end(&mut finished.stdout)?;
        Ok(finished)
    }
}
