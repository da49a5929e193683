//! One call of the hook, as the features see it.

use std::time::{Duration, Instant};

use super::Session;
use super::turn::Position;
use crate::claude::hooks::event::{Event, Kind};
use crate::claude::hooks::reply::Reply;
use crate::claude::host::lineage::Origin;
use crate::config::Config;
use crate::sys::clock::{self, Timestamp};
use crate::sys::log;
use crate::text;

const ACTIVITY_RESOLUTION: Duration = Duration::from_secs(60);
/// Kept back from the hook's timeout, to kill a command, save and answer.
const RESERVE: Duration = Duration::from_secs(2);
const WARNINGS_REMEMBERED: usize = 100;

pub struct Call<'a> {
    pub event: &'a Event,
    /// The event as it came. A tool's result can be huge, so it is read only by who needs it.
    pub json: &'a [u8],
    pub config: &'a Config,
    pub session: Session,
    pub reply: Reply,
    pub now: Timestamp,
    pub position: Position,
    /// The session's last activity before this event.
    pub last_active_at: Timestamp,
    pub rounds_began_at: RoundStarts,
    /// At the start of a session that comes from another.
    pub origin: Option<Origin>,
    /// At an event that a loop could not answer, if the turn ends there.
    pub why_round_failed: Option<String>,
    pub registered: Registered,
}

#[derive(Clone, Copy, Debug)]
pub struct RoundStarts {
    /// Of the round that this event belongs to, or ends.
    pub current: Timestamp,
    pub previous: Timestamp,
}

/// What the hook's registration says about this call.
#[derive(Clone, Copy, Debug)]
pub struct Registered {
    /// When Claude Code will kill this hook.
    pub killed_at: Option<Instant>,
    /// An earlier release wrote it. Only a prompt's call can tell.
    pub is_outdated: bool,
    /// Its arguments were dropped, and a loop then pauses at its next Stop.
    pub is_bare: bool,
}

impl<'a> Call<'a> {
    /// Takes the event into the session's live record.
    pub fn new(
        event: &'a Event,
        json: &'a [u8],
        config: &'a Config,
        mut session: Session,
        now: Timestamp,
        registered: Registered,
    ) -> Self {
        let live = &mut session.live;
        let position = live.turn.observe(event);
        let last_active_at = live.active_at;
        let resolution = ACTIVITY_RESOLUTION.min(config.settings.stale_after.0 / 100);
        let is_activity = match event.kind {
            Kind::Notification { .. } => false,
            Kind::PreTool(_) | Kind::PostTool(_) | Kind::ToolBatch => {
                now < last_active_at || clock::between(last_active_at, now) >= resolution
            }
            _ => true,
        };
        if is_activity {
            live.active_at = now;
        }
        let rounds_began_at =
            RoundStarts { current: live.round_began_at, previous: live.previous_round_began_at };
        if position.begins_turn() || matches!(event.kind, Kind::Stop(_)) {
            (live.previous_round_began_at, live.round_began_at) = (live.round_began_at, now);
        }
        if event.transcript.is_some() && event.is_main_agent() {
            live.transcript.clone_from(&event.transcript);
        }
        if let Kind::Prompt { .. } = event.kind {
            live.has_outdated_hooks = registered.is_outdated;
        }
        live.follow_teammates(event);
        let origin = match event.kind {
            Kind::SessionEnd(end) => {
                live.ended = Some(end);
                None
            }
            Kind::SessionStart { source, .. } => session.take_origin(event, source),
            _ => None,
        };
        if let Some(origin) = &origin
            && let Err(error) = session.inherit_scheduled_prompts(&origin.session_id)
        {
            log::error(&format!("{error:#}"));
        }
        let reply =
            if position == Position::Within { Reply::during_turn() } else { Reply::default() };
        Self {
            event,
            json,
            config,
            session,
            reply,
            now,
            position,
            last_active_at,
            rounds_began_at,
            origin,
            why_round_failed: None,
            registered,
        }
    }

    /// How long slow work may take, for the hook to answer before it is killed.
    pub fn time_left(&self, assumed_timeout: Duration) -> Duration {
        let until_killed =
            self.registered.killed_at.map(|at| at.saturating_duration_since(Instant::now()));
        let left = until_killed.unwrap_or(assumed_timeout);
        left - RESERVE.min(left / 2)
    }

    /// Tells the user of the records that were set aside, now or at the next event that can.
    pub fn report_damage(&mut self) {
        let pending_lines = &mut self.session.live.pending_lines;
        pending_lines.append(&mut self.session.damage);
        if self.event.kind.shows_messages() {
            pending_lines
                .drain(..)
                .for_each(|line| self.reply.tell(format!("claude-hooks: {line}")));
        }
    }

    /// Tells the user of a lasting problem, once a session.
    pub fn warn_once(&mut self, problem: &str) {
        self.warn_once_per(problem, problem);
    }

    /// As [`Self::warn_once`], but again whenever `occasion` differs.
    pub fn warn_once_per(&mut self, occasion: &str, problem: &str) {
        if !self.event.kind.shows_messages() {
            return;
        }
        let given_warnings = &mut self.session.live.given_warnings;
        let mut fingerprint = text::fingerprint(occasion);
        fingerprint.truncate(12);
        if !given_warnings.contains(&fingerprint) {
            if given_warnings.len() >= WARNINGS_REMEMBERED {
                given_warnings.remove(0);
            }
            given_warnings.push(fingerprint);
            log::warn(problem);
            self.reply.tell(format!("claude-hooks: {problem}"));
        }
    }
}
