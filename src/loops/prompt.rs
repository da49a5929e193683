//! What a prompt does to a loop: start it, steer it, resume it, or nothing.

use anyhow::{Context, Result};

use super::syntax::{self, Request};
use super::wording::user;
use super::{
    Ending, Loop, Pause, Spec, State, announce, brief, control, current, files, is_expected_at,
    queue, save, silence,
};
use crate::claude::event::{Kind, Sender};
use crate::config::{self, trust};
use crate::session::Call;
use crate::session::turn::Position;

pub fn on_prompt(call: &mut Call<'_>, text: &str, from: Sender) -> Result<()> {
    let Some((spelling, request)) = syntax::parse(text) else {
        return on_ordinary_prompt(call, text, from);
    };
    let answer = match request.and_then(|request| request.validated(&call.config.settings)) {
        Ok(Request::Start(spec)) => return start(call, *spec).context("the loop was not started"),
        Err(why) => Ok(user::invalid(spelling, &why)),
        Ok(Request::Trust) => trust_project(call),
        Ok(Request::Status) => status(call),
        Ok(Request::Resume) => resume_by_request(call),
        Ok(Request::Done) => end(call, Ending::Done),
        Ok(Request::Cancel) => end(call, Ending::Cancelled),
    };
    // Refusing the prompt is how a hook answers with no model call.
    call.reply.refuse(answer.unwrap_or_else(|error| format!("claude-hooks: {error:#}")));
    Ok(())
}

/// With loops off, a request for one goes on as an ordinary prompt, and a running one lets
/// the agent stop. Neither happens silently.
pub fn when_switched_off(call: &mut Call<'_>) {
    if is_expected_at(call.event) {
        let why = format!("loops are switched off by {}", call.config.origin("loop.enable"));
        let is_request = matches!(call.event.kind, Kind::Prompt { .. });
        call.warn_once_per(&format!("{why} {:?}", is_request.then_some(call.now)), &why);
    }
}

/// A loop for this session, not stored yet.
pub fn create(call: &mut Call<'_>, spec: Spec) -> Result<Loop> {
    let live = &call.session.live;
    let (id, root, settings) =
        (live.session_id.clone(), live.workspace_root.clone(), &call.config.settings);
    let runs_git = spec.goal.is_some();
    let create = || control::create(spec, id, root, settings);
    let mut it = if runs_git { call.session.unlocked(create)? } else { create() };
    it.attach(&call.session.live);
    Ok(it)
}

fn start(call: &mut Call<'_>, spec: Spec) -> Result<()> {
    let it = create(call, spec)?;
    let old = current(call)?;
    let superseded = old.as_ref().filter(|old| !old.status.is_ended()).map(user::superseded);
    if call.position == Position::Within {
        queue::hold(call, &it)?;
    } else {
        files(call).replace(old, &it, call.now)?;
    }
    superseded.into_iter().for_each(|line| call.reply.tell(line));
    call.reply.tell(user::started(&it, it.started_at));
    let opening = brief(call, &it, |brief| brief.opening());
    call.reply.instruct(opening);
    Ok(())
}

fn trust_project(call: &Call<'_>) -> Result<String> {
    let file = config::project_file(&call.event.cwd, &call.session.live.workspace_root)
        .context("this project has no claude-hooks.toml or cc-loop.toml to trust")?;
    trust::grant(&file, &call.config.settings)
}

fn status(call: &mut Call<'_>) -> Result<String> {
    Ok(current(call)?.map_or(user::NO_LOOP.into(), |it| user::status(&it, call.now)))
}

fn end(call: &mut Call<'_>, reason: Ending) -> Result<String> {
    let discarded = queue::discard(call);
    let Some(mut it) = current(call)? else {
        return Ok(if discarded { user::QUEUE_CANCELLED } else { user::NO_LOOP }.into());
    };
    if !it.status.is_ended() {
        it.end(reason, None, call.now);
        // During a turn the answer is only a passing notice, so the Stop says it again.
        it.announced = call.position != Position::Within;
        it.stop_worker();
        save(call, &it)?;
    } else if discarded {
        return Ok(user::QUEUE_CANCELLED.into());
    }
    Ok(user::state(&it, call.now))
}

fn resume_by_request(call: &mut Call<'_>) -> Result<String> {
    let Some(mut it) = current(call)?.filter(|it| !it.status.is_ended()) else {
        return Ok(user::NO_LOOP.into());
    };
    it.attach(&call.session.live);
    it.resume(call.now);
    it.announced = true;
    save(call, &it)?;
    Ok(match it.status {
        State::Active => format!(
            "{}\nIt goes on after your next prompt, such as \"continue\".",
            user::resumed(&it, call.now)
        ),
        _ => user::state(&it, call.now),
    })
}

fn on_ordinary_prompt(call: &mut Call<'_>, text: &str, from: Sender) -> Result<()> {
    call.session.live.prompt_queued |= from == Sender::Person && call.position == Position::Within;
    let Some(mut it) = current(call)?.filter(|_| from != Sender::Wake) else {
        return Ok(());
    };
    // A subagent that reports back after hours was at work, not forgotten.
    if it.holds(&call.session.live)
        && from == Sender::Person
        && silence(call, &it) > call.config.settings.stale_after.0
    {
        it.pause(Pause::Stale, None, call.now);
    }
    if let State::Paused(reason) = it.status
        && resumes(reason, text, from)
    {
        if resume(call, &mut it)? {
            let resumption = brief(call, &it, |brief| brief.resumption());
            call.reply.instruct(resumption);
        }
    } else if !it.attached && it.holds(&call.session.live) {
        introduce(call, &mut it)?;
    }
    announce(call, &mut it)
}

/// The user's answer was typed before the pause, and has only now reached the model.
pub fn resume_by_queued_prompt(call: &mut Call<'_>) -> Result<()> {
    let is_waiting = |it: &Loop| matches!(it.status, State::Paused(reason) if resumes(reason, "", Sender::Person));
    match current(call)?.filter(is_waiting) {
        Some(mut it) => resume(call, &mut it).map(drop),
        None => Ok(()),
    }
}

/// False if its deadline has passed meanwhile.
fn resume(call: &mut Call<'_>, it: &mut Loop) -> Result<bool> {
    it.attach(&call.session.live);
    it.resume(call.now);
    save(call, it)?;
    if it.status == State::Active {
        call.reply.tell(user::resumed(it, call.now));
    }
    Ok(it.status == State::Active)
}

fn resumes(reason: Pause, text: &str, from: Sender) -> bool {
    match from {
        Sender::Person => !reason.needs_explicit_resume() || syntax::is_bare_continue(text),
        Sender::Background => reason == Pause::Stalled,
        Sender::Wake => false,
    }
}

/// Tells the agent of a loop that was started or resumed from outside the session.
fn introduce(call: &mut Call<'_>, it: &mut Loop) -> Result<()> {
    it.attach(&call.session.live);
    files(call).save_quietly(it)?;
    call.reply.tell(user::round(it, None, call.now));
    let opening = brief(call, it, |brief| brief.opening());
    call.reply.instruct(opening);
    Ok(())
}
