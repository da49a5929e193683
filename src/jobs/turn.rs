//! One job's turn: prepare its worktree, give it to `run`, commit the work, and say what is next.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::close::close;
use super::locked::{LockedJob, ensure_sound};
use super::program::Runner;
use super::worktree::{self, Worktree};
use super::{order, reply};
use crate::claude::transcript::api_error::ApiError;
use crate::config::Settings;
use crate::loops::history::{Happening, RetryCause};
use crate::loops::{Cause, Loop, LoopStatus, Pause, Verdict, find};
use crate::queue::job::{Closure, Readiness, Shift};
use crate::queue::view::JobRow;
use crate::queue::{Stage, Trouble, store};
use crate::storage::Store;
use crate::sys::awake::Awake;
use crate::sys::child::{Exit, Finished};
use crate::sys::clock::{self, Timestamp};
use crate::sys::wait::Abort;
use crate::text::redact::Redacted;

/// A job that takes the machine down would otherwise do so for ever.
const MOST_RESTARTS: u32 = 10;

/// An error means that not even the job's record could be written.
pub fn take(
    mut locked: LockedJob<'_>,
    binary: &Path,
    abort: &Abort,
    report: impl Fn(&str),
) -> Result<()> {
    let next = match locked.job.is_running() {
        true => after_kill(&mut locked),
        false => {
            report(&format!("{} is running", locked.job.name));
            run(&mut locked, binary, abort)
        }
    };
    let next = next.unwrap_or_else(|error| Stage::Stopped(Some(Trouble::failed(&error))));
    finish(&mut locked, next)?;
    report(&JobRow::of_job(locked.store, &locked.job).summary());

    let job = &locked.job;
    let is_unchanged =
        locked.its_loop().ok().flatten().and_then(|it| it.verdict()) == Some(Verdict::Unchanged);
    if job.recurring_as.is_some()
        && job.stage == Stage::Stopped(None)
        && is_unchanged
        && job.tip == job.source.base
        && let Err(error) = close(locked, Closure::Dropped)
    {
        report(&format!("{error:#}"));
    }
    Ok(())
}

/// The time since its last sign of life was not working time.
fn after_kill(locked: &mut LockedJob<'_>) -> Result<Stage> {
    if let (Stage::Running(Some(shift)), Some(its_loop)) = (&locked.job.stage, locked.its_loop()?) {
        let last_seen = its_loop.spending().grew_at.unwrap_or_default().max(its_loop.updated_at());
        locked.job.allowance.charge(clock::between(shift.from, last_seen));
    }
    restart(locked)
}

fn run(locked: &mut LockedJob<'_>, binary: &Path, abort: &Abort) -> Result<Stage> {
    locked.job.stage = Stage::Running(None);
    locked.save()?;
    if !has_work(locked)? {
        return Ok(Stage::Stopped(None));
    }
    if locked.job.allowance.left(clock::now()).is_zero() {
        return Ok(Stage::Stopped(Some(Trouble::Deadline)));
    }
    let (config, _awake) = (locked.config(), Awake::hold("claude-hooks is running a job"));
    let settings = &config.settings;
    ensure_sound(&config)?;
    // What a person has changed meanwhile gets a commit of its own.
    worktree::ensure_on_branch(locked)?;
    if !is_merging(locked) {
        worktree::commit(locked)?;
    }
    match worktree::prepare(locked, settings, abort)? {
        Some(end) if end.exit == Exit::Aborted => return Ok(after_stop(locked)),
        Some(end) => {
            return Ok(Stage::Stopped(Some(Trouble::SetupFailed(Redacted::new(&end.failure())))));
        }
        None => {}
    }
    if !reply::move_start(locked, settings, abort)? {
        return Ok(after_stop(locked));
    }
    let Some(shift) = shift_from_now(locked, settings) else { return Ok(Stage::Queued) };
    reply::start_merge(locked)?;
    locked.job.stage = Stage::Running(Some(shift));
    locked.save()?;

    let (store, id) = (locked.store, locked.job.id.clone());
    let mut command = Command::new(binary);
    command.args(["run", order::FLAG, id.as_str()]);
    let mut reset = None;
    let top = store::worktree_of(store, &locked.job);
    let end = Runner { locked, settings, top: &top, abort: Some(abort) }.run(&command, || {
        reset = find::by_id(store, &id).ok().flatten().and_then(|it| awaited_reset(store, &it));
        reset.is_some()
    })?;
    locked.job.allowance.charge(clock::between(shift.from, clock::now()));
    match reset {
        Some(until) => Ok(Stage::Holding { until: Some(until) }),
        None => after_run(locked, &end, shift),
    }
}

/// `None` if `queue.hours` have ended during the set-up.
fn shift_from_now(locked: &LockedJob<'_>, settings: &Settings) -> Option<Shift> {
    let from = clock::now();
    let until = clock::after(from, locked.job.allowance.left(from));
    match settings.queue_hours {
        Some(hours) if hours.opens_at(from).is_some() => None,
        Some(hours) => Some(Shift { from, until: until.min(hours.closes_at(from)?) }),
        None => Some(Shift { from, until }),
    }
}

/// When the account may be used again, if the loop waits for that. The worker does that waiting,
/// as it is no working time, and may last into the day.
fn awaited_reset(store: &Store, its_loop: &Loop) -> Option<Timestamp> {
    let at = its_loop.retry_at()?;
    let is_usage_limit = || {
        let history = find::history(store, its_loop).ok()?.entries;
        history.into_iter().rev().find_map(|entry| match entry.happening {
            Happening::Retry { cause, .. } => Some(cause == Some(RetryCause::UsageLimit)),
            _ => None,
        })
    };
    (its_loop.status() == LoopStatus::Paused(Pause::Usage) || is_usage_limit()?).then_some(at)
}

fn after_run(locked: &mut LockedJob<'_>, end: &Finished, shift: Shift) -> Result<Stage> {
    if let Some(payer) = order::take_changed_payer(&locked.folder) {
        return Ok(Stage::Stopped(Some(Trouble::PayerChanged(payer))));
    }
    if !has_work(locked)? {
        return Ok(Stage::Stopped(None));
    }
    match end.exit {
        Exit::Aborted => return Ok(after_stop(locked)),
        exit if !exit.is_voluntary() => return restart(locked),
        _ => {}
    }
    let failed = || Stage::Stopped(Some(Trouble::Failed(Redacted::line(&last_line(end), 600))));
    let Some(its_loop) = locked.its_loop()? else { return Ok(failed()) };
    Ok(match its_loop.status() {
        _ if its_loop.updated_at() < shift.from || its_loop.causes() == [Cause::NeverRan] => {
            failed()
        }
        // At the end of `queue.hours`.
        LoopStatus::Ended(_) if clock::now() >= shift.until => Stage::Queued,
        _ if is_accounts_trouble(&its_loop) => Stage::Holding { until: None },
        LoopStatus::Active => failed(),
        _ => Stage::Stopped(None),
    })
}

/// After a signal to the worker, or a `job drop`.
fn after_stop(locked: &LockedJob<'_>) -> Stage {
    match std::fs::remove_file(locked.folder.stop_request()) {
        Ok(()) => Stage::Stopped(Some(Trouble::Interrupted)),
        Err(_) => Stage::Queued,
    }
}

fn restart(locked: &mut LockedJob<'_>) -> Result<Stage> {
    if !has_work(locked)? {
        return Ok(Stage::Stopped(None));
    }
    locked.job.restarts += 1;
    Ok(match locked.job.restarts {
        ..MOST_RESTARTS => Stage::Queued,
        times => Stage::Stopped(Some(Trouble::Restarts(times))),
    })
}

fn has_work(locked: &LockedJob<'_>) -> Result<bool> {
    order::has_work(locked.store, &locked.job, locked.its_loop()?.as_ref())
}

/// Whether the next job would fail in the same way.
fn is_accounts_trouble(its_loop: &Loop) -> bool {
    let is_about_account = |cause: &Cause| matches!(cause, Cause::ApiError { code } if ApiError::of_code(code).is_about_account());
    its_loop.status() == LoopStatus::Paused(Pause::Usage)
        || its_loop.causes().iter().any(is_about_account)
}

/// Why `run`, or the wrapper around it, gave up.
fn last_line(end: &Finished) -> String {
    let output = end.stdout_text();
    let ours = output.lines().last().and_then(|line| line.strip_prefix("claude-hooks: "));
    let claudes = output.lines().rfind(|line| line.to_lowercase().starts_with("error"));
    match (ours, claudes) {
        (Some(ours), Some(claudes)) => format!("{ours}: {claudes}"),
        (Some(ours), None) => ours.into(),
        (None, _) => format!("`run` {}", end.failure()),
    }
}

/// The stage changes only once the work is committed, so a kill before that leads here again.
fn finish(locked: &mut LockedJob<'_>, mut next: Stage) -> Result<()> {
    worktree::remove_stale_locks(locked);
    let goes_on = matches!(next, Stage::Queued | Stage::Holding { until: Some(_) });
    let has_changes = locked.job.has_shift() || locked.job.readiness == Readiness::SettingUp;
    if has_changes
        && !(goes_on && is_merging(locked))
        && let Err(error) = worktree::commit(locked)
        && !matches!(next, Stage::Stopped(Some(_)))
    {
        next = Stage::Stopped(Some(Trouble::failed(&error)));
    }
    if let Ok(Some(its_loop)) = locked.its_loop() {
        locked.job.reply.take_if(|reply| reply.was_read_in(&its_loop));
    }
    locked.job.owes_notice = next != Stage::Queued;
    locked.job.stage = next;
    locked.save()
}

/// To commit half of a merge would put its conflict markers into the history.
fn is_merging(locked: &LockedJob<'_>) -> bool {
    let found = Worktree::of(locked.store, &locked.job).ok().flatten();
    found.is_some_and(|found| worktree::is_merging(&found))
}
