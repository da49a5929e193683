//! What a prompt does to a loop: start it, steer it, resume it, or nothing.

use anyhow::{Context, Result};

use super::access::{control, linked_loop, own_loop, runs_here, send, silence};
use super::start::{self, present_seat};
use super::{answer, failsafe, queue};
use crate::claude::hooks::event::Author;
use crate::claude::host::env;
use crate::claude::transcript::rewind::Bookmark;
use crate::config::{self, trust};
use crate::loops::control::{Control, Steered, alarm};
use crate::loops::find::Search;
use crate::loops::request::syntax::{self, Request, Resumption};
use crate::loops::rules::{Action, Briefing, Cue, Effect};
use crate::loops::wording::help;
use crate::loops::wording::user::{self, Surface};
use crate::loops::{Cause, Loop, LoopId, LoopStatus, Pause, Sender, Spec};
use crate::proof::evidence::Unprovable;
use crate::session::turn::Position;
use crate::session::{BlockedPrompts, Call};

pub fn on_prompt(call: &mut Call<'_>, text: &str, author: Author) -> Result<()> {
    let cue = match author {
        Author::Person => {
            let result = on_typed_prompt(call, text);
            call.session.live.blocked_prompts.take_if(|_| !call.reply.is_refusal());
            return result;
        }
        Author::Wake => return Ok(()),
        Author::LoopWake => Cue::Alarm,
        Author::FinishedWork => Cue::WorkFinished,
        Author::LimitReset => Cue::LimitReset,
        Author::Scheduler | Author::OtherAgent => Cue::Other,
    };
    // The user may have typed just what was scheduled, and has to know why it does nothing.
    if author == Author::Scheduler && (syntax::parse(text).is_some() || syntax::says_go_on(text)) {
        call.warn_once_per(text, user::ONLY_TEXT);
    }
    match why_unwanted(call, cue)? {
        Some(reason) => call.reply.refuse(reason),
        None => on_ordinary_prompt(call, Sender::Machine, cue)?,
    }
    Ok(())
}

/// Why a machine's prompt is kept from the model, before any loop has heard of it.
fn why_unwanted(call: &mut Call<'_>, cue: Cue) -> Result<Option<&'static str>> {
    let has_tripped = failsafe::has_tripped(call.event);
    if call.session.live.blocked_prompts.is_none() && cue != Cue::Alarm && !has_tripped {
        return Ok(None);
    }
    let state = own_loop(call)?.map(|locked| locked.get().status());
    if has_tripped && cue != Cue::Alarm {
        return Ok(Some(user::NO_WAKES_AFTER_FAULT));
    }
    let blocked = &mut call.session.live.blocked_prompts;
    // A person has allowed more.
    blocked.take_if(|it| *it == BlockedPrompts::Everything && state == Some(LoopStatus::Active));
    let awaits_reset = state == Some(LoopStatus::Paused(Pause::ApiError));
    Ok(match (*blocked, cue) {
        (Some(BlockedPrompts::Everything), _) => Some(user::NO_WAKES_AT_LIMIT),
        (Some(BlockedPrompts::LimitReset), Cue::LimitReset) if !awaits_reset => {
            Some(user::NEEDLESS_WAKE)
        }
        (_, Cue::Alarm) if state.is_none() => Some(user::NEEDLESS_WAKE),
        _ => None,
    })
}

fn on_typed_prompt(call: &mut Call<'_>, text: &str) -> Result<()> {
    let Some((spelling, request)) = syntax::parse(text) else {
        call.session.live.prompt_queued |= call.position == Position::Within;
        let cue = if syntax::says_go_on(text) { Cue::GoOn } else { Cue::Other };
        return on_ordinary_prompt(call, Sender::Person, cue);
    };
    let root = &call.session.live.workspace_root;
    let answer = match request.and_then(|request| request.validated(&call.config.settings, root)) {
        Ok(Request::Start(_)) if let Some(old) = env::version_too_old() => {
            Ok(format!("No loop was started: {}", Cause::ClaudeTooOld(old)))
        }
        Ok(Request::Start(spec)) => match start(call, *spec) {
            // The work must not go ahead with less proof than was asked for.
            Err(error) if error.is::<Unprovable>() => Ok(user::not_started(&error)),
            started => return started.context("the loop was not started"),
        },
        Err(invalid) => Ok(user::invalid(spelling, &invalid)),
        Ok(Request::Trust) => trust_project(call),
        Ok(Request::Status) => status(call),
        Ok(Request::Help) => Ok(help::text(spelling)),
        // `report` answers that.
        Ok(Request::Report) => return Ok(()),
        Ok(Request::Resume(resumption)) => resume(call, resumption),
        Ok(Request::Done) => end(call, Action::Finish),
        Ok(Request::Cancel) => end(call, Action::Cancel),
    };
    // Refusing the prompt is how a hook answers with no model call.
    call.reply.refuse(answer.unwrap_or_else(|error| format!("claude-hooks: {error:#}")));
    Ok(())
}

fn on_ordinary_prompt(call: &mut Call<'_>, sender: Sender, cue: Cue) -> Result<()> {
    let Some(mut locked) = own_loop(call)? else { return Ok(()) };
    let action = Action::Prompt { cue, silence: silence(call, locked.get()) };
    let effects = send(call, &mut locked, sender, action)?;
    let restates_task = |effect: &Effect| match effect {
        Effect::Brief(kind) => !matches!(kind, Briefing::Reminder | Briefing::IdleWaits),
        _ => false,
    };
    if call.position.begins_turn() && runs_here(call, &locked) && !effects.iter().any(restates_task)
    {
        call.session.live.turn.bookmark =
            call.event.transcript.as_deref().and_then(Bookmark::at_end_of);
    }
    Ok(())
}

fn start(call: &mut Call<'_>, spec: Spec) -> Result<()> {
    let id = LoopId::random();
    if call.position == Position::Within {
        return queue::hold(call, id, spec);
    }
    let Steered { current, response, superseded } = start::now(call, id, spec)?;
    superseded.iter().for_each(|old| call.reply.tell(user::superseded(old)));
    answer::perform(call, &current, &response.effects);
    Ok(())
}

fn trust_project(call: &Call<'_>) -> Result<String> {
    let file = config::project_file(&call.event.cwd, &call.session.live.workspace_root)
        .context("this project has no claude-hooks.toml or cc-loop.toml to trust")?;
    trust::grant(&file, &call.config.settings)
}

fn status(call: &mut Call<'_>) -> Result<String> {
    Ok(match linked_loop(call)?.map(|locked| locked.into_inner()) {
        Some(own) if own.session_id() == call.session.id() => user::status(&own, call.now),
        other => no_loop(other.as_ref()),
    })
}

fn no_loop(linked: Option<&Loop>) -> String {
    linked.filter(|linked| !linked.status().is_final()).map_or(user::NO_LOOP.into(), user::not_here)
}

fn end(call: &mut Call<'_>, action: Action) -> Result<String> {
    let discarded = queue::discard(call);
    let linked = linked_loop(call)?;
    let is_own = |current: &Loop| current.session_id() == call.session.id();
    match linked {
        Some(mut own) if is_own(own.get()) && !(discarded && own.get().status().is_ended()) => {
            // During a turn the answer is only a passing notice, so the Stop says it again.
            let is_seen = call.position != Position::Within;
            control(call, Sender::Person, is_seen).send(&mut own, action)?;
            alarm::dismiss(&call.session.store, own.get());
            Ok(user::state(own.get(), Surface::Session, call.now))
        }
        _ if discarded => Ok(user::QUEUE_CANCELLED.into()),
        other => Ok(no_loop(other.as_ref().map(|locked| locked.get()))),
    }
}

fn resume(call: &mut Call<'_>, Resumption { name, extension }: Resumption) -> Result<String> {
    let Steered { current, response, .. } = match name {
        None => match linked_loop(call)? {
            Some(linked) => {
                let seat = Some(present_seat(call));
                Control { seat, ..control(call, Sender::Person, true) }.resume(linked, extension)?
            }
            None => return Ok(user::NO_LOOP.into()),
        },
        Some(name) => {
            let (store, config, seat) =
                (call.session.store.clone(), call.config, Some(present_seat(call)));
            let Some(found) = Search::new(&store).called(&name)? else {
                return Ok(user::no_such_loop(&name));
            };
            let (sender, now) = (Sender::Person, call.now);
            let control = Control { store: &store, config, sender, seat, is_seen: true, now };
            call.session.run_unlocked(|| control.resume_found(&found, extension, None))??
        }
    };
    Ok(match (response.refusal, current.status()) {
        (Some(refusal), _) => user::refusal(&current, refusal, Surface::Session, call.now),
        (None, LoopStatus::Active) if call.position == Position::Within => {
            user::resumed(&current, call.now)
        }
        (None, LoopStatus::Active) => {
            let is_woken = alarm::ring(&call.session.store, &current);
            let when = if is_woken { user::AT_ONCE } else { user::AT_NEXT_PROMPT };
            format!("{}\n{when}", user::resumed(&current, call.now))
        }
        (None, _) => user::state(&current, Surface::Session, call.now),
    })
}
