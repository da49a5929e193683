//! Waking an idle session. After each turn one sleeper waits for the earliest of its reasons.

pub mod sleeper;

use std::time::Duration;

use anyhow::Result;

use crate::claude::event::{Event, Kind};
use crate::config::Config;
use crate::handoff;
use crate::session::idle::Alarm;
use crate::session::turn::Position;
use crate::session::{Call, Live, Store};

/// Why a session may need waking.
struct Reason {
    /// For the log.
    name: &'static str,
    /// How long after this Stop to ask first. `None` if there is no need to ask at all.
    first_wait: fn(&Event, &Config) -> Option<Duration>,
    /// Runs under the session's lock. The record is saved if the answer is [`Alarm::Now`].
    ask: fn(&mut Live, &Store, &Config) -> Result<Alarm>,
    /// What the woken model is told.
    request: &'static str,
}

const REASONS: &[Reason] = &[Reason {
    name: "hand-off",
    first_wait: handoff::alarm::first_wait,
    ask: handoff::alarm::ask,
    request: handoff::alarm::REQUEST,
}];

/// Retires the sleeper once the idle period that it waits in is over.
pub fn on_event(call: &mut Call<'_>) {
    let is_over = match call.event.kind {
        // The running turn's Stop may already have started the sleeper that will serve.
        Kind::Prompt { .. } => !call.reply.is_refusal() && call.position != Position::Within,
        Kind::StopFailure { .. } | Kind::Interrupt | Kind::SessionEnd(_) => true,
        _ => false,
    };
    if let Some(sleeper) =
        call.session.live.sleeper.take_if(|_| is_over && call.event.is_main_agent())
    {
        sleeper.terminate();
    }
}
