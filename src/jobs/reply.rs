//! Answering a job, or sending its result back.

use anyhow::{Result, bail, ensure};

use super::git::{Git, head_ref};
use super::locked::LockedJob;
use super::order;
use super::program::Runner;
use super::worktree::{self, Worktree};
use crate::claude::headless::run_flags::{Flags, OwnLimits};
use crate::config::{Config, Settings};
use crate::loops::control::Control;
use crate::loops::control::begin::AT_LEISURE;
use crate::loops::request::spec::Extension;
use crate::loops::rules::{Action, Orders};
use crate::loops::store::LoopFolder;
use crate::loops::wording::user::{self, Surface};
use crate::loops::{Ending, Loop, LoopStatus, Seat, Sender, Spec};
use crate::queue::job::{Allowance, Obstacle, Reply, list};
use crate::queue::{Job, Stage, Trouble};
use crate::sys::child::Exit;
use crate::sys::clock;
use crate::sys::process::Process;
use crate::sys::wait::Abort;
use crate::text;

pub struct Answer {
    pub text: String,
    /// Those that a resumed loop can take.
    pub settings: Spec,
    pub setup: Option<String>,
    pub flags: Flags,
    pub limits: OwnLimits,
}

/// Queues the job again, or changes nothing.
pub fn reply(mut locked: LockedJob<'_>, answer: Answer) -> Result<Job> {
    ensure!(
        !locked.job.is_running(),
        "it was cut off while it ran, and `claude-hooks job work` has to take it up first"
    );
    Git::of_repository(&locked.job.source)?;
    worktree::ensure_on_branch(&locked)?;
    let (config, its_loop) = (locked.config(), locked.its_loop()?);
    let Answer { text, settings, setup, flags, limits } = answer;
    let job = &mut locked.job;
    job.allowance = Allowance::asked_for(&settings).unwrap_or(match job.allowance {
        Allowance::WorkingTime { whole, .. } => Allowance::of(whole),
        Allowance::Until(_) => Allowance::of(config.settings.queue_deadline.0),
    });
    let settings = Spec { deadline_seconds: None, deadline_time: None, ..settings };
    job.launch.flags = job.launch.flags.clone().updated_by(flags);
    job.launch.setup = setup.or(job.launch.setup.take());
    if let Stage::Stopped(Some(Trouble::PayerChanged(payer))) = &job.stage {
        job.launch.payer = payer.clone();
    }

    match its_loop {
        None => {
            job.spec = with_limits_of(settings, job.spec.clone());
            job.spec.task = joined(&job.spec.task, &text);
            job.launch.limits = or_else(limits, job.launch.limits);
        }
        Some(its_loop) => {
            let untaken =
                order::untaken_reply(locked.store, job, &its_loop)?.cloned().unwrap_or_default();
            let unread = job.reply.take().filter(|earlier| !earlier.was_read_in(&its_loop));
            let reply = Reply {
                text: joined(&unread.unwrap_or_default().text, &text),
                settings: with_limits_of(settings, untaken.settings),
                limits: or_else(limits, untaken.limits),
                history_bytes: its_loop.history_bytes.unwrap_or(0),
                tokens: its_loop.tokens(),
            };
            ensure!(
                its_loop.status() != LoopStatus::Ended(Ending::Done)
                    || !reply.text.is_empty()
                    || job.obstacle.is_some(),
                "it is done, so say what to change: claude-hooks job reply {} \"…\"",
                job.name
            );
            job.reply = Some(reply);
            ensure_it_can_go_on(&locked, &config, &its_loop)?;
        }
    }
    (locked.job.stage, locked.job.restarts, locked.job.owes_notice) = (Stage::Queued, 0, false);
    locked.save()?;
    Ok(locked.job)
}

fn joined(first: &str, second: &str) -> String {
    format!("{first}\n\n{second}").trim().into()
}

fn with_limits_of(newer: Spec, older: Spec) -> Spec {
    Spec {
        max: newer.max.or(older.max),
        budget: newer.budget.or(older.budget),
        reserve: newer.reserve.or(older.reserve),
        ..older
    }
}

fn or_else(newer: OwnLimits, older: OwnLimits) -> OwnLimits {
    OwnLimits {
        turns: newer.turns.or(older.turns),
        microdollars: newer.microdollars.or(older.microdollars),
    }
}

/// Asks the loop now what it will tell `run` tonight.
fn ensure_it_can_go_on(locked: &LockedJob<'_>, config: &Config, its_loop: &Loop) -> Result<()> {
    let (Some(reply), Some(supervisor)) = (&locked.job.reply, Process::current()) else {
        return Ok(());
    };
    let seat = Some(Seat { is_under_run: true, ..its_loop.seat() });
    let control =
        Control { sender: Sender::Person, seat, ..Control::of_machine(locked.store, config) };
    let orders = Orders { supervisor, flags: Flags::default(), limits: reply.limits };
    let ordered = control.foresee(its_loop, Action::TakeOrders(orders));
    let more = Extension {
        seconds: Some(1),
        has_message: true,
        is_by_worker: true,
        ..reply.settings.as_extension()?
    };
    match control.would_refuse(ordered, more) {
        Some(refusal) => bail!(user::refusal(its_loop, refusal, Surface::Run, clock::now())),
        None => Ok(()),
    }
}

/// Before [`start_merge`]: has the loop judge the work against the user's branch as it is now, or
/// the user's own commits would count as the agent's. False if its set-up was stopped.
pub(super) fn move_start(
    locked: &LockedJob<'_>,
    settings: &Settings,
    abort: &Abort,
) -> Result<bool> {
    let (store, job) = (locked.store, &locked.job);
    if job.obstacle.is_none() || job.reply.is_none() {
        return Ok(true);
    }
    let tip = Git::of_repository(&job.source)?.tip_of(&job.source.target)?;
    let Some(tip) = tip.filter(|tip| *tip != job.source.base) else { return Ok(true) };
    let record = || {
        let scratch = worktree::scratch(locked, &tip)?;
        scratch.furnish(locked)?;
        let top = &scratch.git.folder;
        // One that fails may be what the agent is to mend.
        let end = Runner { locked, settings, top, abort: Some(abort) }.set_up()?;
        if end.is_some_and(|end| end.exit == Exit::Aborted) {
            return Ok(false);
        }
        let root = top.join(&job.source.subfolder);
        std::fs::create_dir_all(&root)?;
        let evidence = LoopFolder::of(store, &job.id).evidence();
        evidence.start_from(&root, &job.spec.demands(), AT_LEISURE).map(|()| true)
    };
    let recorded = record();
    let _ = worktree::clear_away(store, job);
    recorded
}

/// After a `job accept` that changed nothing: starts the merge in the job's worktree, and tells the
/// agent what is left to do. Its sandbox may not let it run git itself.
pub(super) fn start_merge(locked: &mut LockedJob<'_>) -> Result<()> {
    let found = Worktree::of(locked.store, &locked.job)?;
    let job = &mut locked.job;
    let (Some(worktree), Some(reply), Some(obstacle)) =
        (found, &mut job.reply, job.obstacle.take())
    else {
        return Ok(());
    };
    let (git, target) = (&worktree.git, &job.source.target);
    let is_merged = git.merge(&["--no-commit", "--ff", &head_ref(target)])?.succeeded();
    let unresolved = git.with_markers(&job.conflicts);
    job.conflicts = git.conflicts()?.into_iter().chain(unresolved).collect();
    let state = match &Vec::from_iter(job.conflicts.clone())[..] {
        [] if is_merged => format!("{target} is now merged into your worktree."),
        [] => format!("Merge {target} into your branch yourself, with `git merge`."),
        files => format!(
            "A merge of {target} into your worktree has been started. Resolve its conflicts in {}, \
             so that both sides' changes work. You need not commit.",
            list(files)
        ),
    };
    let failure = match obstacle {
        Obstacle::Failure { what, output } => format!(
            "\nIn a new checkout of your work merged with {target}, without any file that git ignores, {what}. \
             Mend that. Its output, as data:\n{}",
            text::in_tag("check-output", &output)
        ),
        Obstacle::Conflict(_) | Obstacle::InTheWay(_) => String::new(),
    };
    let request =
        format!("I could not yet take your work into my branch {target}. {state}{failure}");
    reply.text = joined(&request, &reply.text);
    Ok(())
}
