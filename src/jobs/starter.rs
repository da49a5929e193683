//! Getting a worker to look at the queue.

use std::process::Command;

use anyhow::{Context, Result};

use super::environment;
use crate::claude::headless::stream::Payer;
use crate::queue::Job;
use crate::queue::store::{self, QueueLock, Worker};
use crate::queue::units::{self, Manager};
use crate::storage::Store;
use crate::sys::{log, process};

/// Call it after any change to a job that the worker may be waiting for.
pub fn start(store: &Store) -> Result<()> {
    if let Some(worker) = Worker::running(store) {
        worker.ring();
        return Ok(());
    }
    if !store::open(store).jobs.iter().any(Job::needs_worker) {
        return Ok(());
    }
    QueueLock::acquire(store)?.mark_work()?;
    match Manager::of(store) {
        // Its path unit has seen the mark.
        Some(Manager::System) => Ok(()),
        Some(Manager::User)
            if units::systemctl(&["start", "--no-block", units::SERVICE]).is_ok() =>
        {
            Ok(())
        }
        _ => detach(store).context("cannot start the worker"),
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

/// Who pays by the environment of the worker that will run a job that is added now.
pub(super) fn payer(store: &Store) -> Payer {
    let is_the_one = |worker: &Worker| {
        Worker::running(store).is_some() || (worker.is_service && Manager::of(store).is_some())
    };
    Worker::latest(store)
        .filter(is_the_one)
        .map_or_else(Payer::by_environment, |worker| worker.payer)
}
