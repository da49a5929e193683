//! Waking an idle session. After each turn one sleeper waits for the earliest of its reasons.

pub mod sleeper;

use std::time::Duration;

use anyhow::Result;

use crate::claude::hooks::event::{Event, Kind};
use crate::config::Config;
use crate::handoff;
use crate::loops::control::alarm;
use crate::session::idle::Alarm;
use crate::session::turn::Position;
use crate::session::{Call, Live};
use crate::storage::Store;
use crate::sys::process::Process;

/// Why a session may need waking.
struct Reason {
    /// For the log.
    name: &'static str,
    /// How long after this turn to ask first. `None` if there is no need to ask at all.
    first_wait: fn(&Event, &Config) -> Option<Duration>,
    /// Runs under the session's lock. The record is saved if the answer is [`Alarm::Now`].
    ask: fn(&mut Live, &Store, &Config) -> Result<Alarm>,
    /// What the woken model is told.
    request: &'static str,
}

/// The place of the reason that is asked again whenever the bell rings.
const ASKED_AT_BELL: usize = 0;
const REASONS: [Reason; 2] = [
    Reason {
        name: "loop",
        first_wait: alarm::first_wait,
        ask: alarm::ask,
        request: alarm::REQUEST,
    },
    Reason {
        name: "hand-off",
        first_wait: handoff::alarm::first_wait,
        ask: handoff::alarm::ask,
        request: handoff::alarm::REQUEST,
    },
];

/// Retires the sleeper once the idle period that it waits in is over, and has it look again
/// when one begins.
pub fn on_event(call: &mut Call<'_>) {
    let sleeper = &mut call.session.live.sleeper;
    let is_over = match call.event.kind {
        _ if !call.event.is_main_agent() => false,
        // The running turn's Stop may already have started the sleeper that will serve.
        Kind::Prompt { .. } => !call.reply.is_refusal() && call.position != Position::Within,
        Kind::Interrupt | Kind::SessionEnd(_) => true,
        Kind::Stop(_) | Kind::StopFailure { .. } if !call.reply.continues() => {
            sleeper.as_ref().map(Process::ring);
            false
        }
        _ => false,
    };
    if let Some(sleeper) = sleeper.take_if(|_| is_over) {
        sleeper.terminate();
    }
}
