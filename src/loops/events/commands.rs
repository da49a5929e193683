//! Running a Stop's commands with no lock held, and finding the loop again afterwards.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::{control, linked_loop, seat, send};
use crate::claude::env;
use crate::claude::event::Stop;
use crate::loops::history::Happening;
use crate::loops::rules::{Action, Sender};
use crate::loops::store::{LockedLoop, LoopFolder};
use crate::loops::{Loop, LoopState, Pause, pre_continue};
use crate::proof::{self, CommandRun, Demands, Failure, Finding, Job, ProofOutcome, Subject};
use crate::session::Call;
use crate::sys::clock;
use crate::sys::process::Process;
use crate::sys::wait::Abort;

/// Kept back from the hook's timeout, to kill a command, save and answer.
const RESERVE: Duration = Duration::from_secs(2);

/// `None` if the loop was interrupted, cancelled, moved or replaced meanwhile.
type Undisturbed<T> = Option<(T, LockedLoop)>;

pub fn prove(call: &mut Call<'_>, locked: LockedLoop, stop: &Stop) -> Result<Undisturbed<Finding>> {
    run_unlocked(call, locked, stop, |job, current| {
        let spec = &current.spec;
        let demands = Demands {
            task: &spec.task,
            criteria: spec.criteria.as_deref(),
            check: spec.check.as_deref(),
            goal: spec.goal.as_deref(),
            model: spec.confirm_model.as_deref(),
            effort: spec.confirm_reasoning_effort,
            baseline: current.baseline.as_ref(),
        };
        let (finding, runs) = proof::run(job, &demands);
        let happening = |outcome| match outcome {
            ProofOutcome::Check(reason) => Happening::Check { reason },
            ProofOutcome::Review(reason) => Happening::Review { reason },
        };
        (finding, runs.into_iter().map(|run| run.map(happening)).collect())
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
    let me = Process::current();
    send(call, &mut locked, Sender::Machine, Action::BeginCommands(me.clone()))?;
    let current = locked.into_inner();

    let job = job(call, &current, stop, &abort);
    let (result, runs) = call.session.run_unlocked(|| commands(&job, &current))?;
    call.now = clock::now();
    call.session.live.active_at = call.now;

    let Some(mut locked) = control(call, Sender::Machine, false).lock(&current.id)? else {
        // It tells the user that the record is gone.
        return linked_loop(call).map(|_| None);
    };
    let is_undisturbed = locked.get().worker == me && locked.get().runs_at(&seat(call));
    let machine = control(call, Sender::Machine, false);
    machine.send(&mut locked, Action::EndCommands(me, runs))?;
    if is_undisturbed && !abort.is_requested() {
        return Ok(Some((result, locked)));
    }
    if is_undisturbed {
        machine.send(&mut locked, Action::Pause(Pause::Interrupted, None))?;
    }
    // After an Esc nothing that we print is shown, so the next prompt has to say it.
    let is_unseen =
        matches!(locked.get().state, LoopState::Paused(why) if why.needs_explicit_resume());
    if !is_unseen && locked.get().session_id == *call.session.id() {
        send(call, &mut locked, Sender::Machine, Action::Look)?;
    }
    Ok(None)
}

fn job<'a, 'call: 'a>(
    call: &Call<'call>,
    current: &'a Loop,
    stop: &'a Stop,
    abort: &'a Abort,
) -> Job<'a> {
    let (event, settings) = (call.event, &call.config.settings);
    let by_config = || Instant::now() + settings.stop_timeout.0;
    let killed_at = call.registered.killed_at.unwrap_or_else(by_config);
    let reserve = RESERVE.min(killed_at.saturating_duration_since(Instant::now()) / 2);
    Job {
        subject: Subject {
            session_id: &current.session_id,
            name: current.name(),
            slug: current.slug(),
            round: current.round(),
            folder: LoopFolder::of(&call.session.store, &current.id).path,
            runs_log: call.session.dir().join("runs.jsonl"),
        },
        root: env::working_copy(&current.workspace_root, &event.cwd),
        cwd: &event.cwd,
        message: &stop.message,
        settings,
        abort,
        cutoff: killed_at - reserve,
    }
}
