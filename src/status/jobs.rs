//! The queue as the status shows it. These fields are a promise.

use std::path::Path;

use serde::Serialize;

use super::look::{Inputs, TICK};
use crate::config::Config;
use crate::loops::store::LoopFolder;
use crate::queue::JobFolder;
use crate::queue::view::{JobRow, QueueView, Wait};
use crate::storage::{Store, own_files};
use crate::sys::file;

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Queue {
    /// `account`, `hours` or `worker`, if no job can start now.
    pub waits_for: Option<&'static str>,
    /// Our own words, which complete "The queue waits …".
    pub detail: Option<String>,
    /// How many records could not be read, so that their jobs may be missing.
    pub unreadable: usize,
    #[serde(skip)]
    pub is_held: bool,
}

pub(super) fn read(
    store: &Store,
    claude_dir: Option<&Path>,
    inputs: &mut Inputs,
) -> (Vec<JobRow>, Queue) {
    inputs.folders.extend([store.work_dir(), store.jobs_dir()]);
    // Nothing announces a new job's folder, a worker's death, or that a wait is over.
    if file::list(&store.work_dir()).next().is_some() {
        inputs.expire_in(TICK);
    }
    if own_files::job_folders(&store.jobs_dir()).next().is_none() {
        return Default::default();
    }
    let view = QueueView::of(store, &Config::load_host(claude_dir).settings);
    for JobRow { id, .. } in &view.rows {
        inputs.folders.extend([JobFolder::of(store, id).path, LoopFolder::of(store, id).path]);
    }
    let queue = Queue {
        waits_for: view.wait.as_ref().map(|wait| match wait {
            Wait::Held { .. } => "account",
            Wait::Hours(_) => "hours",
            Wait::NoWorker => "worker",
        }),
        detail: view.wait.as_ref().map(Wait::to_string),
        unreadable: view.unreadable.len(),
        is_held: view.is_held(),
    };
    (view.rows, queue)
}
