//! One call of the hook, as the features see it.

use std::time::{Duration, Instant};

use super::Session;
use super::turn::Position;
use crate::claude::SessionId;
use crate::claude::event::{Event, Kind, Start};
use crate::claude::reply::Reply;
use crate::config::Config;
use crate::sys::clock::{self, Timestamp};
use crate::sys::log;
use crate::text;

const ACTIVITY_RESOLUTION: Duration = Duration::from_secs(60);
const WARNINGS_REMEMBERED: usize = 100;

pub struct Call<'a> {
    pub event: &'a Event,
    pub config: &'a Config,
    pub session: Session,
    pub reply: Reply,
    pub now: Timestamp,
    pub position: Position,
    /// The session's last activity before this event.
    pub last_active_at: Timestamp,
    /// When the round that this event belongs to, or ends, began.
    pub round_began_at: Timestamp,
    /// At the start of a session made by `/clear`: the session that it replaces.
    pub cleared: Option<SessionId>,
    /// When Claude Code will kill this hook, if the registration says.
    pub killed_at: Option<Instant>,
}

impl<'a> Call<'a> {
    /// Takes the event into the session's live record.
    pub fn new(
        event: &'a Event,
        config: &'a Config,
        mut session: Session,
        now: Timestamp,
        killed_at: Option<Instant>,
    ) -> Self {
        let live = &mut session.live;
        let position = live.turn.observe(event);
        let last_active_at = live.active_at;
        let resolution = ACTIVITY_RESOLUTION.min(config.settings.stale_after.0 / 100);
        let is_activity = match event.kind {
            Kind::Notification { .. } => false,
            Kind::PreTool(_) | Kind::PostTool(_) => {
                now < last_active_at || clock::between(last_active_at, now) >= resolution
            }
            _ => true,
        };
        if is_activity {
            live.active_at = now;
        }
        let round_began_at = live.round_began_at;
        if position.begins_turn() || matches!(event.kind, Kind::Stop(_)) {
            live.round_began_at = now;
        }
        if event.transcript.is_some() && event.is_main_agent() {
            live.transcript.clone_from(&event.transcript);
        }
        let cleared = match event.kind {
            Kind::SessionEnd(end) => {
                live.ended = Some(end);
                None
            }
            Kind::SessionStart { source: Start::Clear, .. } => session.take_cleared(),
            _ => None,
        };
        let reply =
            if position == Position::Within { Reply::during_turn() } else { Reply::default() };
        Self {
            event,
            config,
            session,
            reply,
            now,
            position,
            last_active_at,
            round_began_at,
            cleared,
            killed_at,
        }
    }

    /// Tells the user of the records that were set aside, now or at the next event that can.
    pub fn report_damage(&mut self) {
        let untold = &mut self.session.live.untold;
        untold.append(&mut self.session.damage);
        if self.event.kind.shows_messages() {
            untold.drain(..).for_each(|line| self.reply.tell(format!("claude-hooks: {line}")));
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
        let told = &mut self.session.live.told;
        let mut fingerprint = text::fingerprint(occasion);
        fingerprint.truncate(12);
        if !told.contains(&fingerprint) {
            if told.len() >= WARNINGS_REMEMBERED {
                told.remove(0);
            }
            told.push(fingerprint);
            log::warn(problem);
            self.reply.tell(format!("claude-hooks: {problem}"));
        }
    }
}
