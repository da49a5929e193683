//! Getting a worker to look at the queue.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};

use super::environment;
use crate::claude::headless::stream::Payer;
use crate::queue::Job;
use crate::queue::store::{self, QueueLock, Worker};
use crate::queue::units::{self, Manager};
use crate::storage::Store;
use crate::sys::{log, process, wait};

const TIME_TO_START: Duration = Duration::from_secs(10);

/// Call it after any change to a job that the worker may be waiting for.
pub fn start(store: &Store) -> Result<()> {
    if let Some(worker) = Worker::running(store).and_then(|worker| worker.process) {
        worker.ring();
        return Ok(());
    }
    if !store::open(store).jobs.iter().any(Job::needs_worker) {
        return Ok(());
    }
    QueueLock::acquire(store)?.mark_work()?;
    if ask_systemd(store) { Ok(()) } else { detach(store).context("cannot start the worker") }
}

/// Whether it will start the worker, once the work is marked.
fn ask_systemd(store: &Store) -> bool {
    match Manager::of(store) {
        // Its path unit sees the mark.
        Some(Manager::System) => true,
        Some(Manager::User) => units::systemctl(&["start", "--no-block", units::SERVICE]).is_ok(),
        None => false,
    }
}

/// For a command whose own work is done. It may have lifted a hold.
pub(super) fn wake(store: &Store) {
    if let Err(error) = start(store) {
        log::error(&format!("{error:#}"));
    }
}

fn detach(store: &Store) -> Result<()> {
    let mut worker: Command = process::own_daemon(&["job", "work", "--detached"]);
    environment::clean(&mut worker, store, &[])?;
    Ok(worker.spawn().map(drop)?)
}

/// Who pays by the environment of the worker that will run a job that is added now. Only a service
/// knows its own, which may have been edited since it last ran, so it is started to say.
pub(super) fn payer(store: &Store) -> Result<Payer> {
    // No worker can leave while this is held.
    let queue = QueueLock::acquire(store)?;
    let of_worker = || Worker::running(store).map(|worker| worker.payer);
    let mut payer = of_worker();
    if payer.is_none() && units::is_booted() && Manager::of(store).is_some() {
        queue.mark_work()?;
        if ask_systemd(store) {
            payer = wait::briefly_for(TIME_TO_START, of_worker);
        }
    }
    Ok(payer.unwrap_or_else(Payer::by_environment))
}
