//! Running a Stop's commands with no lock held, and finding the loop again afterwards.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::access::{linked_loop, machine, note_time_passed, runs_here, send};
use super::{pre_continue, usage};
use crate::claude::hooks::event::Stop;
use crate::claude::usage::Usage;
use crate::loops::control::{self, Control};
use crate::loops::history::Happening;
use crate::loops::rules::{Action, Round};
use crate::loops::state::Evidence;
use crate::loops::store::{LockedLoop, LoopFolder, unrecorded};
use crate::loops::wording::user;
use crate::loops::{Loop, LoopStatus, Pause, Sender};
use crate::proof::survey::{Survey, Surveyor};
use crate::proof::{
    self, CommandRun, Exhibits, Failure, Finding, Job, ProofOutcome, Scope, Subject,
};
use crate::session::Call;
use crate::sys::log;
use crate::sys::process::Process;
use crate::sys::wait::Abort;
use crate::workspace;

/// For each part of a survey.
const SURVEY_TIME: Duration = Duration::from_secs(120);

/// `None` if the loop was interrupted, cancelled, moved or replaced meanwhile.
type Undisturbed<T> = Option<(T, LockedLoop)>;

/// Looks at the work. No command of the user's runs, so nothing needs to be stopped.
pub fn survey(call: &mut Call<'_>, mut locked: LockedLoop) -> Result<Undisturbed<Survey>> {
    if locked.get().evidence().start.is_empty() {
        return Ok(Some((Survey::default(), locked)));
    }
    locked.commit().context(user::CANNOT_GO_ON)?;
    let current = locked.into_inner();
    let time_limit = SURVEY_TIME.min(call.time_left(call.config.settings.stop_timeout.0) / 4);
    let surveyor = surveyor(call, &current, time_limit);
    let Evidence { start, latest, .. } = current.evidence();
    let survey =
        call.session.run_unlocked(|| surveyor.survey(start, latest)).context(user::CANNOT_GO_ON)?;
    if survey.is_store_full() && !start.is_store_full() {
        call.warn_once_per(current.id.as_str(), user::STORE_IS_FULL);
    }
    if_still_running(call, &current, survey)
}

/// Learns nothing for a loop that no usage would stop.
pub fn learn_usage(
    call: &mut Call<'_>,
    mut locked: LockedLoop,
) -> Result<Undisturbed<Option<Usage>>> {
    if !usage::matters(call, locked.get()) {
        return Ok(Some((None, locked)));
    }
    locked.commit().context(user::CANNOT_GO_ON)?;
    let current = locked.into_inner();
    let usage = usage::learn(call, &current).context(user::CANNOT_GO_ON)?;
    if_still_running(call, &current, Some(usage))
}

fn if_still_running<T>(call: &mut Call<'_>, before: &Loop, found: T) -> Result<Undisturbed<T>> {
    let Some(locked) = relock(call, before)? else { return Ok(None) };
    if runs_here(call, &locked) {
        return Ok(Some((found, locked)));
    }
    announce(call, locked).map(|()| None)
}

pub fn surveyor<'a>(call: &Call<'_>, current: &'a Loop, time_limit: Duration) -> Surveyor<'a> {
    control::surveyor(&call.session.store, current, &call.event.cwd, time_limit)
}

pub fn prove(
    call: &mut Call<'_>,
    locked: LockedLoop,
    stop: &Stop,
    scope: Scope,
    round: &Round,
) -> Result<Undisturbed<Finding>> {
    let (store, config) = (call.session.store.clone(), call.config);
    run_unlocked(call, locked, stop, |job, current| {
        let evidence = current.evidence();
        let exhibits = Exhibits {
            survey: &round.survey,
            answer: if evidence.awaits_answer {
                Some(&round.message)
            } else {
                evidence.answer.as_deref()
            },
            last_rejection: evidence.rejection.as_ref(),
        };
        let progress = |run| {
            let action = Action::NoteCommand(for_history(run));
            if let Err(error) = Control::of_machine(&store, config).send_to(&current.id, action) {
                log::error(&format!("{error:#}"));
            }
        };
        let (finding, runs) = proof::run(job, scope, &current.spec.demands(), &exhibits, &progress);
        (finding, runs.into_iter().map(for_history).collect())
    })
}

fn for_history(run: CommandRun<ProofOutcome>) -> CommandRun<Happening> {
    run.map(|outcome| match outcome {
        ProofOutcome::Check(reason) => Happening::Check { reason },
        ProofOutcome::Replay(tree, reason) => Happening::Replay { tree, reason },
        ProofOutcome::Review(reason) => Happening::Review { reason },
    })
}

pub fn pre_continue(
    call: &mut Call<'_>,
    locked: LockedLoop,
    stop: &Stop,
    continuation: &str,
) -> Result<Undisturbed<Result<String, Failure>>> {
    let event = call.event;
    run_unlocked(call, locked, stop, |job, current| {
        let (output, run) = pre_continue::run(job, current, event, continuation);
        (output, vec![run.map(|reason| Happening::PreLoopContinue { reason })])
    })
}

fn run_unlocked<T>(
    call: &mut Call<'_>,
    mut locked: LockedLoop,
    stop: &Stop,
    commands: impl FnOnce(&Job<'_>, &Loop) -> (T, Vec<CommandRun<Happening>>),
) -> Result<Undisturbed<T>> {
    // Before naming ourselves in the record, since a cancel then sends SIGTERM.
    let abort = Abort::watch(call.session.live.process.as_ref())?;
    let me = Process::current().context("the hook cannot find its own process")?;
    send(call, &mut locked, Sender::Machine, Action::BeginCommands(me.clone()))?;
    let current = locked.into_inner();

    let job = job(call, &current, stop, &abort);
    let (result, runs) = call.session.run_unlocked(|| commands(&job, &current))?;
    let Some(mut locked) = relock(call, &current)? else { return Ok(None) };
    let is_undisturbed = locked.get().worker() == Some(&me) && runs_here(call, &locked);
    let machine = machine(call);
    if is_undisturbed && abort.is_requested() {
        machine.send(&mut locked, Action::Pause(Pause::Interrupted, None))?;
    }
    machine.send(&mut locked, Action::EndCommands(me, runs))?;
    if is_undisturbed && locked.get().is_active() {
        return Ok(Some((result, locked)));
    }
    announce(call, locked).map(|()| None)
}

fn relock(call: &mut Call<'_>, before: &Loop) -> Result<Option<LockedLoop>> {
    note_time_passed(call);
    let Some(mut locked) = LockedLoop::open(&call.session.store, &before.id)? else {
        // It tells the user that the record is gone.
        return linked_loop(call).map(|_| None);
    };
    // Only for a kill. An earlier Stop that was not saved has evidently not ended the turn.
    if unrecorded::is_orphaned(locked.get()) {
        locked.catch_up(&call.config.settings);
    }
    Ok(Some(locked))
}

fn announce(call: &mut Call<'_>, mut locked: LockedLoop) -> Result<()> {
    // After an Esc nothing that we print is shown, so the next prompt has to say it.
    let is_unseen =
        matches!(locked.get().status(), LoopStatus::Paused(why) if why.needs_explicit_resume());
    if !is_unseen && locked.get().session_id() == call.session.id() {
        send(call, &mut locked, Sender::Machine, Action::Announce)?;
    }
    Ok(())
}

fn job<'a, 'call: 'a>(
    call: &Call<'call>,
    current: &'a Loop,
    stop: &'a Stop,
    abort: &'a Abort,
) -> Job<'a> {
    let (event, settings) = (call.event, &call.config.settings);
    Job {
        subject: Subject {
            session_id: current.session_id(),
            name: current.name(),
            slug: current.slug(),
            round: current.round(),
            folder: LoopFolder::of(&call.session.store, &current.id).path,
            runs_log: call.session.dir().join("runs.jsonl"),
        },
        root: workspace::working_folder(current.workspace_root(), &event.cwd),
        cwd: &event.cwd,
        message: &stop.message,
        settings,
        abort,
        tokens_left: current.tokens_left(),
        cutoff: Instant::now() + call.time_left(settings.stop_timeout.0),
    }
}
