//! When to wake an idle session: the rules, with no I/O.

use std::time::Duration;

use crate::claude::hooks::event::{Author, Event, Kind, Start};
use crate::claude::hooks::reply::Reply;
use crate::claude::transcript::{LONG_CACHE, Usage};
use crate::config::Settings;
use crate::session::idle::{Alarm, IdlePhase, Idleness};
use crate::session::turn::Position;
use crate::sys::clock::{self, Timestamp};

/// Ten minutes before a 1 h cache expires.
pub const WAKE_AFTER_REQUEST: Duration = Duration::from_secs(3000);
/// How soon to look again at a session whose Stop is still being decided.
const RECHECK: Duration = Duration::from_secs(120);

/// What an event asks of the hook.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reaction {
    Nothing,
    AnnounceWake,
    BlockStaleWake,
    DenyTool,
    SaveNote,
}

impl Idleness {
    pub fn is_writing(&self) -> bool {
        self.phase == IdlePhase::Writing
    }

    /// `reply` is what the other features have answered.
    pub fn observe(
        &mut self,
        event: &Event,
        position: Position,
        reply: &Reply,
        now: Timestamp,
    ) -> Reaction {
        if let Some(agent) = &event.agent_id {
            self.asking.retain(|asking| asking != agent);
            self.asking
                .extend(matches!(event.kind, Kind::PermissionRequest(_)).then(|| agent.clone()));
            return Reaction::Nothing;
        }
        if let Kind::Stop(stop) = &event.kind {
            self.asking.retain(|agent| stop.background.iter().any(|task| task.id == *agent));
        }
        // The wake's own turn was cut short, and this event belongs to a later one.
        let is_wake = matches!(event.kind, Kind::Prompt { author: Author::Wake, .. });
        if self.is_writing() && position.begins_turn() && !is_wake {
            self.phase = IdlePhase::Working;
        }
        self.is_deserted &= match event.kind {
            Kind::Prompt { author: Author::Scheduler | Author::Wake, .. } => true,
            Kind::Prompt { .. } => reply.is_refusal(),
            // A `!command` has no prompt event.
            Kind::PreTool(_) | Kind::Stop(_) => !position.begins_turn(),
            _ => true,
        };
        let (phase, reaction) = match (&event.kind, self.phase) {
            (Kind::Prompt { author: Author::Wake, .. }, IdlePhase::Waking) => {
                (IdlePhase::Writing, Reaction::AnnounceWake)
            }
            (Kind::Prompt { author: Author::Wake, .. }, phase) => (phase, Reaction::BlockStaleWake),
            (Kind::Prompt { .. }, phase) if reply.is_refusal() => (phase, Reaction::Nothing),
            (Kind::Prompt { author: Author::FinishedWork, .. }, IdlePhase::Writing) => {
                (IdlePhase::Writing, Reaction::Nothing)
            }
            (Kind::Prompt { .. }, _) => (IdlePhase::Working, Reaction::Nothing),

            (Kind::PreTool(_), IdlePhase::Writing) => (IdlePhase::Writing, Reaction::DenyTool),
            (Kind::PreTool(_) | Kind::PermissionRequest(_), _) => {
                (IdlePhase::Working, Reaction::Nothing)
            }

            (Kind::Stop(_), IdlePhase::Writing) => (IdlePhase::Spent, Reaction::SaveNote),
            // A second Stop of the same turn is no new idle period.
            (Kind::Stop(_), phase @ (IdlePhase::Waking | IdlePhase::Spent))
                if !position.begins_turn() && !reply.continues() =>
            {
                (phase, Reaction::Nothing)
            }
            (Kind::Stop(_), _) if reply.continues() => (IdlePhase::Working, Reaction::Nothing),
            (Kind::Stop(_), _) => (IdlePhase::IdleSince(now), Reaction::Nothing),

            // A compaction of an idle session replaces the context that the note would save.
            (Kind::PreCompact { .. }, IdlePhase::IdleSince(_))
            | (Kind::SessionStart { source: Start::Resume, .. }, _)
            | (Kind::StopFailure { .. } | Kind::Interrupt | Kind::SessionEnd(_), _) => {
                (IdlePhase::Spent, Reaction::Nothing)
            }
            (_, phase) => (phase, Reaction::Nothing),
        };
        self.phase = phase;
        reaction
    }

    /// Decides for the registered sleeper, and records a wake.
    pub fn on_timer(&mut self, usage: Option<Usage>, settings: &Settings, now: Timestamp) -> Alarm {
        let fixed = settings.handoff_after.map(|delay| delay.0);
        let idle_since = match self.phase {
            IdlePhase::IdleSince(_) if self.is_deserted => return Alarm::Never("already_woken"),
            IdlePhase::IdleSince(since) if self.asking.is_empty() => since,
            // A review may yet end the loop, or a dialog close, and no new sleeper would start.
            IdlePhase::Working | IdlePhase::IdleSince(_) => {
                return Alarm::AskAgainIn(fixed.unwrap_or(RECHECK));
            }
            _ => return Alarm::Never("already_woken"),
        };
        let due = match fixed {
            Some(delay) => clock::after(idle_since, delay),
            None => match due_by_cache(usage, settings) {
                Ok(due) => due,
                Err(reason) => return Alarm::Never(reason),
            },
        };
        if now < due {
            // A clock that was set back must not stretch the wait.
            return Alarm::AskAgainIn(
                clock::between(now, due).min(fixed.unwrap_or(WAKE_AFTER_REQUEST)),
            );
        }
        // A delay that ends after the cache does is the user's choice. A suspend is not.
        let expiry = usage.and_then(|usage| usage.cache_expires_at());
        if expiry.is_some_and(|expiry| due < expiry && expiry <= now) {
            return Alarm::Never("cache_cold");
        }
        (self.phase, self.is_deserted) = (IdlePhase::Waking, true);
        Alarm::Now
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
    Ok(clock::after(usage.requested_at.ok_or("no_usage")?, WAKE_AFTER_REQUEST))
}
