//! When to wake an idle session: the rules, with no I/O.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::claude::event::{Event, Kind, Sender};
use crate::claude::reply::Reply;
use crate::claude::transcript::{LONG_CACHE, Usage};
use crate::config::Settings;
use crate::session::turn::Position;
use crate::sys::clock::{self, Timestamp};
use crate::sys::process::Process;

/// Ten minutes before a 1 h cache expires.
pub const INTO_CACHE: Duration = Duration::from_secs(3000);
/// How soon to look again at a session whose Stop is still being decided.
const RECHECK: Duration = Duration::from_secs(120);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Watch {
    /// The only sleeper that may wake this session.
    pub sleeper: Option<Process>,
    pub phase: Phase,
    /// The subagents that have a dialog open. They can, while the main agent is idle.
    asking: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    #[default]
    Working,
    IdleSince(Timestamp),
    /// The sleeper has fired, and its wake is on the way.
    Waking,
    /// The model is writing the note.
    Writing,
    /// This idle period has had its wake.
    Spent,
}

/// What an event asks of the hook.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Nothing,
    RetireSleeper,
    BlockStaleWake,
    DenyTool,
    SaveNote,
}

/// What a sleeper does when its timer fires.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timer {
    Wake,
    Wait(Duration),
    Exit(&'static str),
}

impl Watch {
    pub fn is_writing(&self) -> bool {
        self.phase == Phase::Writing
    }

    /// `reply` is what the other features have answered.
    pub fn observe(
        &mut self,
        event: &Event,
        position: Position,
        reply: &Reply,
        now: Timestamp,
    ) -> Step {
        if let Some(agent) = &event.agent_id {
            self.asking.retain(|asking| asking != agent);
            self.asking
                .extend(matches!(event.kind, Kind::PermissionRequest(_)).then(|| agent.clone()));
            return Step::Nothing;
        }
        if let Kind::Stop(stop) = &event.kind {
            self.asking.retain(|agent| stop.background.iter().any(|task| task.id == *agent));
        }
        // The wake's own turn was cut short, and this event belongs to a later one.
        let is_wake = matches!(event.kind, Kind::Prompt { from: Sender::Wake, .. });
        if self.is_writing() && position.begins_turn() && !is_wake {
            self.phase = Phase::Working;
        }
        let (phase, step) = match (&event.kind, self.phase) {
            (Kind::Prompt { from: Sender::Wake, .. }, Phase::Waking) => {
                (Phase::Writing, Step::Nothing)
            }
            (Kind::Prompt { from: Sender::Wake, .. }, phase) => (phase, Step::BlockStaleWake),
            (Kind::Prompt { .. }, phase) if reply.is_refusal() => (phase, Step::Nothing),
            (Kind::Prompt { from: Sender::Background, .. }, Phase::Writing) => {
                (Phase::Writing, Step::Nothing)
            }
            // The running turn's Stop may already have started the sleeper that will serve.
            (Kind::Prompt { .. }, _) if position == Position::Within => {
                (Phase::Working, Step::Nothing)
            }
            (Kind::Prompt { .. }, _) => (Phase::Working, Step::RetireSleeper),

            (Kind::PreTool(_), Phase::Writing) => (Phase::Writing, Step::DenyTool),
            (Kind::PreTool(_) | Kind::PermissionRequest(_), _) => (Phase::Working, Step::Nothing),

            (Kind::Stop(_), Phase::Writing) => (Phase::Spent, Step::SaveNote),
            // A second Stop of the same turn is no new idle period.
            (Kind::Stop(_), phase @ (Phase::Waking | Phase::Spent))
                if !position.begins_turn() && !reply.continues() =>
            {
                (phase, Step::Nothing)
            }
            (Kind::Stop(_), _) if reply.continues() => (Phase::Working, Step::Nothing),
            (Kind::Stop(_), _) => (Phase::IdleSince(now), Step::Nothing),

            // A compaction of an idle session replaces the context that the note would save.
            (Kind::PreCompact { .. }, Phase::IdleSince(_))
            | (Kind::StopFailure { .. } | Kind::Interrupt | Kind::SessionEnd(_), _) => {
                (Phase::Spent, Step::RetireSleeper)
            }
            (_, phase) => (phase, Step::Nothing),
        };
        self.phase = phase;
        step
    }

    /// Decides for the registered sleeper, and records a wake.
    pub fn on_timer(&mut self, usage: Option<Usage>, settings: &Settings, now: Timestamp) -> Timer {
        let fixed = settings.handoff_after.map(|delay| delay.0);
        let idle_since = match self.phase {
            Phase::IdleSince(since) if self.asking.is_empty() => since,
            // A review may yet end the loop, or a dialog close, and no new sleeper would start.
            Phase::Working | Phase::IdleSince(_) => return Timer::Wait(fixed.unwrap_or(RECHECK)),
            _ => return Timer::Exit("already_woken"),
        };
        let due = match fixed {
            Some(delay) => clock::after(idle_since, delay),
            None => match due_by_cache(usage, settings) {
                Ok(due) => due,
                Err(reason) => return Timer::Exit(reason),
            },
        };
        if now < due {
            // A clock that was set back must not stretch the wait.
            return Timer::Wait(clock::between(now, due).min(fixed.unwrap_or(INTO_CACHE)));
        }
        // A delay that ends after the cache does is the user's choice. A suspend is not.
        let expiry = usage.and_then(|usage| usage.cache_expires_at());
        if expiry.is_some_and(|expiry| due < expiry && expiry <= now) {
            return Timer::Exit("cache_cold");
        }
        self.phase = Phase::Waking;
        Timer::Wake
    }
}

fn due_by_cache(usage: Option<Usage>, settings: &Settings) -> Result<Timestamp, &'static str> {
    let usage = usage.ok_or("no_usage")?;
    if usage.cache_lifetime != Some(LONG_CACHE) {
        return Err("short_cache");
    }
    if usage.context_tokens < settings.handoff_min_tokens.0.into() {
        return Err("small_context");
    }
    Ok(clock::after(usage.requested_at.ok_or("no_usage")?, INTO_CACHE))
}
