//! A Stop: gather the facts, run what the loop asks for, and answer.

use std::path::Path;

use anyhow::{Context, Result};

use super::access::{count, own_loop, runs_here, send, silence};
use super::queue::{self, QueuedCommand};
use super::{answer, commands, cut_short, fresh, hold, usage};
use crate::claude::hooks::background::Background;
use crate::claude::hooks::event::{PermissionMode, Stop};
use crate::claude::host::env::{self, Host};
use crate::claude::transcript::conversation::{self, Prompt};
use crate::claude::transcript::{self};
use crate::loops::control::alarm;
use crate::loops::request::syntax::marker::{self, Marker};
use crate::loops::request::syntax::{self, Request};
use crate::loops::rules::{Action, Effect, News, Round};
use crate::loops::state::{NoProgress, RoundProgress};
use crate::loops::store::meter::Whose;
use crate::loops::store::{LockedLoop, LoopFolder, link, progress};
use crate::loops::wording::user;
use crate::loops::{Cause, Loop, Pause, Sender};
use crate::proof::Scope;
use crate::proof::survey::{PlanStanding, Survey};
use crate::session::Call;
use crate::session::turn::Compaction;
use crate::sys::{clock, wait};
use crate::{text, workspace};

/// Of the agent's last message, no more than this is ever kept.
const MAX_MESSAGE_BYTES: usize = 4000;
const CONTEXT_FULL_PERCENT: u64 = 95;

pub fn on_stop(call: &mut Call<'_>, stop: &Stop) -> Result<()> {
    queue::catch_up(call)?;
    let own = own_loop(call)?;
    let missed_start = std::mem::take(&mut call.session.live.missed_start);
    let Some(mut locked) = own else {
        if missed_start
            && !link::path(&call.session.store, call.session.id()).exists()
            && had_loop(call, stop)
        {
            let why = user::records_gone(call.session.store.root());
            call.session.live.pending_lines.push(why.clone());
            call.why_round_failed = Some(why);
        }
        return Ok(());
    };
    // A loop that was halted during this round has had all of it.
    let current = locked.get();
    if runs_here(call, &locked) || current.owes_announcement() || current.limits_outlast_halt() {
        count(call, &mut locked, Whose::All);
    }
    let (sender, action) = if !runs_here(call, &locked) {
        (Sender::Machine, Action::Announce)
    } else if let Some(cause) = why_it_cannot_go_on(call, locked.get()) {
        let reason = if cause == Cause::Rewound { Pause::Interrupted } else { Pause::Fault };
        (Sender::Machine, Action::Pause(reason, Some(cause)))
    } else {
        match queue::command(call, locked.get()) {
            Some(QueuedCommand::Done) => (Sender::Person, Action::Finish),
            Some(QueuedCommand::Cancel) => (Sender::Person, Action::Cancel),
            queued => {
                let awaits_successor = queued == Some(QueuedCommand::Replace);
                let round = Round { awaits_successor, ..observe(call, locked.get(), stop) };
                return end_round(call, locked, stop, round);
            }
        }
    };
    send(call, &mut locked, sender, action)?;
    drop(locked);
    cut_short::take_checkpoint(call)
}

/// With every record lost, the signs are that the agent was sent back, or that this turn began
/// with a request for a loop.
fn had_loop(call: &Call<'_>, stop: &Stop) -> bool {
    // The skill's text follows what was typed, as a prompt that does not stand.
    let last_prompt = || {
        let prompts = conversation::recent_prompts(call.event.transcript.as_deref()?);
        prompts.into_iter().rfind(|prompt| prompt.stands)
    };
    let request = |prompt: Prompt| Some(syntax::parse(&prompt.text)?.1.ok()?.request);
    stop.was_continued || matches!(last_prompt().and_then(request), Some(Request::Start(_)))
}

fn why_it_cannot_go_on(call: &mut Call<'_>, current: &Loop) -> Option<Cause> {
    env::version_too_old()
        .map(Cause::ClaudeTooOld)
        .or(call.registered.is_bare.then_some(Cause::BareRegistration))
        .or_else(|| was_rewound_past(call, current).then_some(Cause::Rewound))
}

fn was_rewound_past(call: &mut Call<'_>, current: &Loop) -> bool {
    let bookmark = &mut call.session.live.turn.bookmark;
    let verdict =
        || (*bookmark)?.went_back_before(current.briefed_at()?, call.event.transcript.as_deref()?);
    // With no verdict yet, the next Stop looks again.
    let verdict = verdict();
    bookmark.take_if(|_| verdict.is_some());
    verdict == Some(true)
}

fn observe(call: &Call<'_>, current: &Loop, stop: &Stop) -> Round {
    let turn = &call.session.live.turn;
    let has_working_teammate = !call.session.live.working_teammates.is_empty();
    let (message, marker) = marker::split(&stop.message);
    Round {
        marker,
        message: text::clip(&message, MAX_MESSAGE_BYTES).into(),
        // Neither the last check nor a dialog that was declined is the agent's time.
        length: clock::between(call.rounds_began_at.current.max(current.updated_at()), call.now),
        background: Background::of(&stop.background, stop.wake_up, has_working_teammate),
        can_be_woken: alarm::can_wake(&call.session.live),
        can_hold: Host::current() == Host::Print,
        silence: silence(call, current),
        context_full: is_context_full(call),
        at_host_cap: env::continuation_cap().is_some_and(|cap| turn.bare_continuations >= cap),
        ..Round::default()
    }
}

fn is_context_full(call: &Call<'_>) -> bool {
    let (event, live) = (call.event, &call.session.live);
    let used = || transcript::context_size(event.transcript.as_deref()?);
    event.context_window.is_some_and(|window| used() >= Some(window / 100 * CONTEXT_FULL_PERCENT))
        && (live.turn.compaction == Compaction::Failed || !env::auto_compacts(&live.workspace_root))
}

fn end_round(call: &mut Call<'_>, locked: LockedLoop, stop: &Stop, mut round: Round) -> Result<()> {
    let stopped_at = call.now;
    answer::warn_if_untrusted(call);
    warn_if_uncounted(call, locked.get());
    let Some((usage, locked)) = commands::learn_usage(call, locked)? else { return Ok(()) };
    round.usage = usage;
    let Some((survey, mut locked)) = commands::survey(call, locked)? else { return Ok(()) };
    // If the loop cannot go on, its count is still worth keeping.
    round.progress =
        judge_progress(call, locked.get(), &survey).inspect_err(|_| drop(locked.commit()))?;
    round.survey = survey;
    loop {
        round.plan_with_question = plan_with_question(call, locked.get(), &round);
        let effects =
            send(call, &mut locked, Sender::Agent, Action::EndRound(round.clone().into()))?;
        let scope = match effects
            .iter()
            .find(|effect| matches!(effect, Effect::Prove(_) | Effect::SendBack(_)))
        {
            Some(Effect::Prove(scope)) => *scope,
            Some(Effect::SendBack(news)) => return send_back(call, locked, stop, &round, news),
            _ if locked.get().is_active() => {
                return hold::if_needed(call, &locked.into_inner(), stop, stopped_at);
            }
            _ => {
                usage::forget(call, locked.get());
                return count_final_answer(call, locked);
            }
        };
        let Some((mut finding, relocked)) = commands::prove(call, locked, stop, scope, &round)?
        else {
            return Ok(());
        };
        locked = relocked;
        // A check may write files, and it runs the agent's code, which could swap a test.
        if locked.get().spec.check.is_some() || locked.get().spec.is_protected() {
            let Some((survey, relocked)) = commands::survey(call, locked)? else { return Ok(()) };
            (round.survey, locked) = (survey, relocked);
            let folder = workspace::working_folder(locked.get().workspace_root(), &call.event.cwd);
            finding.rejection =
                finding.rejection.and_then(|rejection| rejection.of_work(&folder, &round.survey));
        }
        match scope {
            Scope::All => round.finding = Some(finding),
            Scope::Check => round.trial = Some(finding),
        }
    }
}

fn plan_with_question(call: &Call<'_>, current: &Loop, round: &Round) -> Option<PlanStanding> {
    let Some(Marker::Blocked(question)) = &round.marker else { return None };
    let evidence = LoopFolder::of(&call.session.store, &current.id).evidence();
    let (last, now) = (current.evidence().latest.plan.as_ref()?, round.survey.plan.as_ref()?);
    evidence.plan().with_question(question, last, now)
}

fn warn_if_uncounted(call: &mut Call<'_>, current: &Loop) {
    // In the first round it may only be late.
    let is_missing = || !call.event.transcript.as_deref().is_some_and(Path::exists);
    if current.limits().budget.is_some() && current.continuations() > 0 && is_missing() {
        call.warn_once(user::UNCOUNTED);
    }
}

fn judge_progress(call: &Call<'_>, current: &Loop, survey: &Survey) -> Result<RoundProgress> {
    let folder = LoopFolder::of(&call.session.store, &current.id);
    let mut progress = progress::end_round(&folder, current.evidence(), survey)
        .with_context(|| format!("cannot write in {}", folder.path.display()))
        .context(user::CANNOT_GO_ON)?;
    if !progress.was_made() && call.event.permission_mode == PermissionMode::Plan {
        progress.lack = Some(NoProgress::PlanMode);
    }
    Ok(progress)
}

/// The transcript lags, and for a loop that has halted no later round makes up for that.
fn count_final_answer(call: &mut Call<'_>, halted: LockedLoop) -> Result<()> {
    let Some(path) =
        call.event.transcript.as_deref().filter(|path| transcript::may_be_written(path))
    else {
        return Ok(());
    };
    drop(halted);
    let since = call.rounds_began_at.current;
    let is_written = || transcript::has_final_answer(path, since).then_some(());
    call.session.run_unlocked(|| wait::briefly_for(transcript::LAG, is_written))?;
    let Some(mut locked) = own_loop(call)? else { return Ok(()) };
    count(call, &mut locked, Whose::All);
    locked.commit()
}

fn send_back(
    call: &mut Call<'_>,
    mut locked: LockedLoop,
    stop: &Stop,
    round: &Round,
    news: &News,
) -> Result<()> {
    let mut output = None;
    if !call.config.settings.pre_loop_command.is_empty() {
        let continuation =
            answer::brief(call, locked.get(), |brief| brief.continuation(news, None));
        let ran = commands::pre_continue(call, locked, stop, &continuation)?;
        let Some((result, relocked)) = ran else { return Ok(()) };
        locked = relocked;
        output = Some(result.unwrap_or_else(|failure| {
            call.reply.tell(format!("claude-hooks: pre_loop_continue failed: {failure}"));
            format!("Warning: pre_loop_continue failed: {failure}")
        }));
    }
    if fresh::is_wanted_after(news) || locked.get().needs_restart_for_limit() {
        return fresh::hand_over(call, locked, round, news, output.as_deref());
    }
    let continuation =
        answer::brief(call, locked.get(), |brief| brief.continuation(news, output.as_deref()));
    call.reply.tell(user::round(locked.get(), news, call.now));
    call.reply.continue_turn(continuation);
    Ok(())
}
