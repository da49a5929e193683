//! A Stop: gather the facts, run what the loop asks for, and answer.

use anyhow::Result;

use super::queue::{self, QueuedCommand};
use super::{answer, commands, own_loop, seat, send, silence};
use crate::claude::env;
use crate::claude::event::{BackgroundTask, Stop};
use crate::claude::transcript::{self, Usage};
use crate::loops::rules::{Action, Effect, News, Round, Sender};
use crate::loops::store::{LockedLoop, link};
use crate::loops::syntax::marker;
use crate::loops::wording::user;
use crate::loops::{Loop, Pause};
use crate::session::Call;
use crate::session::turn::Compaction;

const CONTEXT_FULL_PERCENT: u8 = 95;

pub fn on_stop(call: &mut Call<'_>, stop: &Stop) -> Result<()> {
    queue::catch_up(call)?;
    let own = own_loop(call)?;
    let missed_start = std::mem::take(&mut call.session.live.missed_start);
    let Some(mut locked) = own else {
        if missed_start
            && !link::path(&call.session.store, call.session.id()).exists()
            && had_loop(call, stop)
        {
            call.session.live.pending_lines.push(user::records_gone(call.session.store.root()));
        }
        return Ok(());
    };
    let (sender, action) = if !locked.get().runs_at(&seat(call)) {
        (Sender::Machine, Action::Look)
    } else if was_rewound_past(call, locked.get()) {
        (Sender::Machine, Action::Pause(Pause::Interrupted, Some(user::REWOUND.into())))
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
    send(call, &mut locked, sender, action).map(drop)
}

/// With every record lost, only Claude Code still knows.
fn had_loop(call: &Call<'_>, stop: &Stop) -> bool {
    let transcript = call.event.transcript.as_deref();
    match transcript.and_then(|path| transcript::last_hook_message(path, user::TITLE_OPENING)) {
        Some(message) => message.contains(user::HOW_TO_STOP),
        None => stop.was_continued,
    }
}

fn was_rewound_past(call: &mut Call<'_>, current: &Loop) -> bool {
    let bookmark = &mut call.session.live.turn.bookmark;
    let verdict =
        || (*bookmark)?.went_back_before(current.briefed_at?, call.event.transcript.as_deref()?);
    // With no verdict yet, the next Stop looks again.
    let verdict = verdict();
    bookmark.take_if(|_| verdict.is_some());
    verdict == Some(true)
}

fn observe(call: &Call<'_>, current: &Loop, stop: &Stop) -> Round {
    let turn = &call.session.live.turn;
    Round {
        marker: marker::split(&stop.message).1,
        used_tool: turn.used_tool,
        // Not shells: a dev server never ends.
        awaits_subagent: stop.background.iter().any(BackgroundTask::is_subagent),
        silence: silence(call, current),
        context_full: is_context_full(call),
        at_host_cap: env::continuation_cap().is_some_and(|cap| turn.bare_continuations >= cap),
        ..Round::default()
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

fn end_round(
    call: &mut Call<'_>,
    mut locked: LockedLoop,
    stop: &Stop,
    mut round: Round,
) -> Result<()> {
    answer::warn_if_untrusted(call);
    let mut effects = send(call, &mut locked, Sender::Agent, Action::EndRound(round.clone()))?;
    if effects.contains(&Effect::Prove) {
        let Some((finding, relocked)) = commands::prove(call, locked, stop)? else { return Ok(()) };
        (round.finding, locked) = (Some(finding), relocked);
        effects = send(call, &mut locked, Sender::Agent, Action::EndRound(round))?;
    }
    match effects.into_iter().find(|effect| matches!(effect, Effect::SendBack(_))) {
        Some(Effect::SendBack(news)) => send_back(call, locked, stop, &news),
        _ => Ok(()),
    }
}

fn send_back(call: &mut Call<'_>, mut locked: LockedLoop, stop: &Stop, news: &News) -> Result<()> {
    let mut continuation =
        answer::brief(call, locked.get(), |brief| brief.continuation(news, None));
    if !call.config.settings.pre_loop_command.is_empty() {
        let ran = commands::pre_continue(call, locked, stop, &continuation)?;
        let Some((result, relocked)) = ran else { return Ok(()) };
        locked = relocked;
        let output = result.unwrap_or_else(|failure| {
            call.reply.tell(format!("claude-hooks: pre_loop_continue failed: {failure}"));
            format!("Warning: pre_loop_continue failed: {failure}")
        });
        continuation =
            answer::brief(call, locked.get(), |brief| brief.continuation(news, Some(&output)));
    }
    call.reply.tell(user::round(locked.get(), Some(news), call.now));
    call.reply.continue_turn(continuation);
    Ok(())
}
