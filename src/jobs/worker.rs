//! The worker: one for each user, and one job at a time.

use std::time::Duration;

use anyhow::Result;

use super::locked::LockedJob;
use super::{notices, recover, turn};
use crate::claude::headless::stream::Payer;
use crate::claude::host::env;
use crate::config::Config;
use crate::queue::Job;
use crate::queue::store::{self, QueueLock, Worker};
use crate::queue::view::Wait;
use crate::storage::Store;
use crate::sys::lock::Lock;
use crate::sys::process::Process;
use crate::sys::wait::{Abort, Bell};
use crate::sys::{self, clock};

/// A change of the config or of the clock is noticed within this time.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);
/// Between tries at a lock.
const MOMENT: Duration = Duration::from_millis(100);

enum Next {
    Run(Box<Job>),
    Sleep(Duration),
    Leave,
}

/// Returns when all that is left waits for a person, or at a signal. `report` gets a line for each
/// step. One that `is_spare` leaves at once if there is another worker.
pub fn work(store: &Store, is_spare: bool, report: impl Fn(&str)) -> Result<()> {
    let (abort, bell) = (Abort::watch(None)?, Bell::install()?);
    // An upgrade may replace the file while we sleep.
    let binary = std::env::current_exe()?;
    let Some(lock) = await_lock(store, is_spare, &abort, &report)? else { return Ok(()) };
    let worker = Worker { process: Process::current(), payer: Payer::by_environment() };
    worker.save(store)?;
    recover::all(store, None).iter().for_each(|line| report(line));

    while !abort.is_requested() {
        bell.has_rung();
        let config = Config::load_host(env::config_dir().as_deref());
        let jobs = store::open(store).jobs;
        match next(&jobs, &config) {
            Next::Run(job) => match LockedJob::try_open(store, &job.id)? {
                Some(locked) if locked.job.needs_worker() => {
                    turn::take(locked, &binary, &abort, &report)?
                }
                Some(_) => {}
                // A person has it, or the programs of a worker that was killed are still ending.
                None => _ = abort.sleep(MOMENT)?,
            },
            Next::Sleep(time) => {
                notices::send(store, &jobs, &config.settings, &report);
                abort.sleep_unless(time.min(LONGEST_SLEEP), Some(&bell))?;
            }
            Next::Leave => {
                notices::send(store, &jobs, &config.settings, &report);
                let queue = QueueLock::acquire(store)?;
                if let Next::Leave = next(&store::open(store).jobs, &config) {
                    queue.unmark_work();
                    Worker { process: None, ..worker }.save(store)?;
                    // Before the queue's, so that the worker of the next job finds it free.
                    drop(lock);
                    return Ok(());
                }
            }
        }
    }
    Ok(())
}

/// A service that left at once would be started again and again by its path unit.
fn await_lock(
    store: &Store,
    is_spare: bool,
    abort: &Abort,
    report: impl Fn(&str),
) -> Result<Option<Lock>> {
    sys::file::create_private_dir(&store.worker_dir())?;
    let try_lock = || Lock::acquire(&store.worker_dir(), Duration::ZERO).ok();
    let mut lock = try_lock();
    if lock.is_none() && !is_spare {
        report("Another worker is running. This one waits until it has left.");
        while lock.is_none() && abort.sleep(MOMENT * 10)? {
            lock = try_lock();
        }
    }
    Ok(lock)
}

fn next(jobs: &[Job], config: &Config) -> Next {
    let now = clock::now();
    // One that was cut off has work to commit, whether or not it may go on.
    if let Some(job) = jobs.iter().find(|job| job.is_running()) {
        return Next::Run(job.clone().into());
    }
    let Some(first) = jobs.iter().find(|job| job.needs_worker()) else { return Next::Leave };
    match Wait::of(jobs, &config.settings, now) {
        None => Next::Run(first.clone().into()),
        Some(Wait::Hours(at) | Wait::Held { until: Some(at), .. }) => {
            Next::Sleep(clock::between(now, at))
        }
        Some(_) => Next::Leave,
    }
}
