//! A Stop: gather the facts, run what the decision asks for, and answer.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::decide::{Decision, Round, decide};
use super::job::Job;
use super::proof::{self, Finding};
use super::queue::Wish;
use super::syntax::marker::{self, Marker};
use super::wording::model::News;
use super::wording::user;
use super::{
    Loop, Pause, State, announce, brief, current, files, pre_continue, queue, save, silence,
    warn_if_untrusted,
};
use crate::claude::env;
use crate::claude::event::{BackgroundTask, Stop};
use crate::claude::transcript::Usage;
use crate::session::Call;
use crate::session::turn::Compaction;
use crate::sys::clock;
use crate::sys::process::Process;
use crate::sys::wait::Abort;

const CONTEXT_FULL_PERCENT: u8 = 95;
/// Kept back from the hook's timeout, to kill a command, save and answer.
const RESERVE: Duration = Duration::from_secs(2);

pub fn on_stop(call: &mut Call<'_>, stop: &Stop) -> Result<()> {
    queue::catch_up(call)?;
    let Some(mut it) = current(call)? else { return Ok(()) };
    if !it.holds(&call.session.live) {
        return announce(call, &mut it);
    }
    it.attach(&call.session.live);
    let wish = queue::wish(call, &it);
    if let Some(Wish::End(reason)) = wish {
        it.end(reason, None, call.now);
        return conclude(call, it);
    }
    warn_if_untrusted(call);

    let settings = &call.config.settings;
    let marker = marker::split(&stop.message).1;
    let mut round = observe(call, &it, stop, marker.as_ref());
    round.awaits_more |= wish == Some(Wish::Replace);
    let mut finding = None;
    if decide(&it, &round, settings, call.now) == Decision::Prove {
        let Some(found) = work(call, &mut it, stop, proof::run)? else { return Ok(()) };
        round.proof = Some(found.proof);
        finding = Some(found);
    }

    let decision = decide(&it, &round, settings, call.now);
    let too_early = round.claimed && !it.floors_met(call.now);
    let detail = match &marker {
        Some(Marker::Blocked(why)) => Some(why.as_str()),
        _ => finding.as_ref().map(|finding| finding.summary.as_str()),
    };
    it.apply(decision, &round, detail, settings, call.now);
    if decision.continues() {
        let news = News { nudge: decision == Decision::Nudge, too_early, ..News::default() };
        send_back(call, it, stop, finding, news)
    } else if decision == Decision::Wait {
        if stop.background.iter().any(BackgroundTask::is_subagent) {
            call.reply.tell(user::waiting(&it));
        }
        save(call, &it)
    } else {
        conclude(call, it)
    }
}

fn observe(call: &Call<'_>, it: &Loop, stop: &Stop, marker: Option<&Marker>) -> Round {
    let turn = &call.session.live.turn;
    Round {
        claimed: it.claimed || marker == Some(&Marker::Done),
        blocked: matches!(marker, Some(Marker::Blocked(_))),
        used_tool: turn.used_tool,
        // Not shells: a dev server never ends.
        awaits_more: stop.background.iter().any(BackgroundTask::is_subagent),
        silence: silence(call, it),
        context_full: is_context_full(call),
        at_host_cap: env::continuation_cap().is_some_and(|cap| turn.bare_continuations >= cap),
        proof: None,
    }
}

fn is_context_full(call: &Call<'_>) -> bool {
    let (event, live) = (call.event, &call.session.live);
    let percent = event
        .context_window
        .and_then(|window| Some(Usage::read(event.transcript.as_deref()?)?.percent_of(window)));
    percent >= Some(CONTEXT_FULL_PERCENT)
        && (live.turn.compaction == Compaction::Failed || !env::auto_compacts(&live.workspace_root))
}

fn conclude(call: &mut Call<'_>, mut it: Loop) -> Result<()> {
    it.announced = true;
    call.reply.tell(user::state(&it, call.now));
    save(call, &it)
}

fn send_back(
    call: &mut Call<'_>,
    mut it: Loop,
    stop: &Stop,
    finding: Option<Finding>,
    mut news: News,
) -> Result<()> {
    // Before the reply: a round that cannot be counted must not be run.
    save(call, &it)?;
    let why = match finding {
        Some(Finding { summary, feedback, .. }) => {
            news.feedback = feedback;
            Some(summary)
        }
        None => news.nudge.then(|| "nudged: no tool was used".into()),
    };
    let mut continuation = brief(call, &it, |brief| brief.continuation(&news));

    if !call.config.settings.pre_loop_command.is_empty() {
        let run = |job: &mut Job<'_>| pre_continue::run(job, &continuation);
        let Some(result) = work(call, &mut it, stop, run)? else { return Ok(()) };
        files(call).save_quietly(&it)?;
        news.command_output = Some(result.unwrap_or_else(|why| {
            call.reply.tell(format!("claude-hooks: {why}"));
            format!("Warning: {why}")
        }));
        continuation = brief(call, &it, |brief| brief.continuation(&news));
    }
    call.reply.tell(user::round(&it, why.as_deref(), call.now));
    call.reply.instruct(continuation);
    Ok(())
}

/// Runs commands with the lock released, and then brings `it` up to date.
/// `None` if the loop was interrupted, cancelled or replaced meanwhile.
fn work<T>(
    call: &mut Call<'_>,
    it: &mut Loop,
    stop: &Stop,
    commands: impl FnOnce(&mut Job<'_>) -> T,
) -> Result<Option<T>> {
    let (files, settings) = (files(call), &call.config.settings);
    // Before naming ourselves in the record, since a cancel then sends SIGTERM.
    let abort = Abort::watch(call.session.live.process.as_ref())?;
    it.worker = Process::current();
    files.save_quietly(it)?;

    let killed_at = call.killed_at.unwrap_or_else(|| Instant::now() + settings.stop_timeout.0);
    let reserve = RESERVE.min(killed_at.saturating_duration_since(Instant::now()) / 2);
    let (event, message, cutoff) = (call.event, &stop.message, killed_at - reserve);
    let mut job = Job {
        root: env::working_copy(&it.workspace_root, &event.cwd),
        it,
        event,
        message,
        settings,
        files: &files,
        abort: &abort,
        cutoff,
        steps: Vec::new(),
    };
    let result = call.session.unlocked(|| commands(&mut job))?;
    let steps = job.steps;
    call.now = clock::now();
    call.session.live.active_at = call.now;

    let Some(latest) = current(call)?.filter(|latest| latest.started_at == it.started_at) else {
        return Ok(None);
    };
    *it = latest;
    it.worker = None;
    for step in steps {
        let at = step.at;
        it.note(step, at);
    }
    let live = &call.session.live;
    if it.holds(live) && !abort.is_requested() {
        return Ok(Some(result));
    }
    if it.holds(live) {
        let gone = live.process.as_ref().is_some_and(|process| !process.is_alive());
        it.pause(if gone { Pause::SessionEnded } else { Pause::Interrupted }, None, call.now);
    }
    // After an Esc nothing that we print is shown, so the next prompt has to say it.
    if !it.announced
        && !matches!(it.status, State::Paused(reason) if reason.needs_explicit_resume())
    {
        it.announced = true;
        call.reply.tell(user::state(it, call.now));
    }
    save(call, it).map(|()| None)
}
