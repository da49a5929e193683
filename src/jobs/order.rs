//! What `run --job` is to do. It reads that from the job's record, inside `queue.wrapper`.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::claude::headless::outlook::Outlook;
use crate::claude::headless::run_flags::GivenFlags;
use crate::claude::headless::stream::Payer;
use crate::loops::history::Happening;
use crate::loops::store::LoopFolder;
use crate::loops::{Cause, Ending, Loop, LoopId, LoopStatus, Pause, Spec, find};
use crate::queue::job::Reply;
use crate::queue::{Job, JobFolder, Stage};
use crate::storage::Store;
use crate::sys::clock;

pub const FLAG: &str = "--job";

pub struct Order {
    /// For a loop that goes on: how much more it may use, and the user's message as its task.
    pub spec: Spec,
    pub flags: GivenFlags,
    pub stored: Option<Loop>,
}

pub fn of(store: &Store, id: &LoopId) -> Result<Order> {
    let folder = JobFolder::of(store, id);
    let job = folder.load()?.context("there is no such job")?;
    let stored = find::by_id(store, id)?;
    let Stage::Running(Some(shift)) = job.stage else { bail!("only the worker runs a job") };
    ensure!(has_work(store, &job, stored.as_ref())?, "the job's loop has ended");
    ensure_same_payer(&job, &folder)?;

    let seconds = clock::between(clock::now(), shift.until).as_secs() + 1;
    let (spec, limits) = match &stored {
        None => {
            let min_seconds = job.spec.min_seconds.map(|min| min.min(seconds));
            (
                Spec { min_seconds, job_of: Some(job.project()), ..job.spec.clone() },
                job.launch.limits,
            )
        }
        Some(stored) => {
            let untaken = untaken_reply(store, &job, stored)?.cloned().unwrap_or_default();
            let unread = job.reply.as_ref().filter(|reply| !reply.was_read_in(stored));
            let task = unread.map(|reply| reply.text.clone()).unwrap_or_default();
            (Spec { task, ..untaken.settings }, untaken.limits)
        }
    };
    let flags = GivenFlags { flags: job.launch.flags, limits, ..GivenFlags::default() };
    Ok(Order { spec: Spec { deadline_seconds: Some(seconds), ..spec }, flags, stored })
}

fn ensure_same_payer(job: &Job, folder: &JobFolder) -> Result<()> {
    let launch = &job.launch;
    let outlook = Outlook::of(&launch.flags, launch.claude_dir.as_deref(), &job.source.checkout)?;
    let payer = outlook.payer(Payer::by_environment());
    if payer != launch.payer {
        fs::write(folder.changed_payer(), serde_json::to_vec(&payer)?)?;
        bail!("the job was to be paid for by {}, and not by {payer}", launch.payer);
    }
    Ok(())
}

/// Who would pay, if `run` has refused for that reason.
pub(super) fn take_changed_payer(folder: &JobFolder) -> Option<Payer> {
    let noted = fs::read(folder.changed_payer()).ok()?;
    let _ = fs::remove_file(folder.changed_payer());
    serde_json::from_slice(&noted).ok()
}

/// Whether its loop has yet to reach a result of its own.
pub(super) fn has_work(store: &Store, job: &Job, its_loop: Option<&Loop>) -> Result<bool> {
    let Some(its_loop) = its_loop else { return Ok(true) };
    let is_cut_off = match its_loop.status() {
        LoopStatus::Active => true,
        // `run` would have tried again after these.
        LoopStatus::Paused(
            Pause::ApiError | Pause::Usage | Pause::ContextFull | Pause::ReviewFailed,
        ) => true,
        LoopStatus::Paused(pause) => pause.needs_explicit_resume(),
        LoopStatus::Ended(Ending::Deadline) => {
            job.allowance.left(clock::now()) >= Duration::from_secs(1)
        }
        LoopStatus::Ended(_) => its_loop.causes() == [Cause::NeverRan],
    };
    Ok(is_cut_off || untaken_reply(store, job, its_loop)?.is_some())
}

/// A reply's limits count from the moment that the loop takes them, so it must take them once.
pub(super) fn untaken_reply<'a>(
    store: &Store,
    job: &'a Job,
    its_loop: &Loop,
) -> Result<Option<&'a Reply>> {
    let Some(reply) = &job.reply else { return Ok(None) };
    let since = LoopFolder::of(store, &job.id).history(reply.history_bytes, its_loop)?.entries;
    Ok(since.iter().all(|entry| entry.happening == Happening::Checkpoint).then_some(reply))
}
