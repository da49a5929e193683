//! A process of its own that runs `notify.command`, so that no session waits for it.

use std::process::ExitCode;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::notice::Notice;
use crate::claude::SessionId;
use crate::claude::host::env;
use crate::config::Config;
use crate::session::Live;
use crate::status::Observer;
use crate::storage::Store;
use crate::sys::clock::Timestamp;
use crate::sys::wait::Abort;
use crate::sys::{child, log, record};

/// The first argument that makes our binary the courier.
pub const ARGUMENT: &str = "--courier";

#[derive(Serialize, Deserialize)]
pub enum Errand {
    Deliver(Notice),
    /// Deliver one if the wait that began then still lasts after `notify.after`.
    Watch {
        session_id: SessionId,
        since: Timestamp,
    },
}

pub fn send_off(errand: &Errand) -> Result<()> {
    let host = env::pid().map(|pid| (env::PID, pid.to_string()));
    child::detach_self(ARGUMENT, host, &serde_json::to_vec(errand)?).context("cannot send a notice")
}

pub fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            log::error(&format!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<()> {
    let settings = Config::load_host(env::config_dir().as_deref()).settings;
    let notice = match serde_json::from_reader(std::io::stdin())? {
        Errand::Deliver(notice) => Some(notice),
        Errand::Watch { session_id, since } => {
            let is_due = Abort::watch(env::process().as_ref())?.sleep(settings.notify_after.0)?;
            if is_due { still_waiting(&session_id, since)? } else { None }
        }
    };
    notice.map_or(Ok(()), |notice| notice.deliver(&settings))
}

fn still_waiting(session_id: &SessionId, since: Timestamp) -> Result<Option<Notice>> {
    let store = Store::locate()?;
    let live: Option<Live> = record::load(&store.live_path(session_id, env::pid()))?;
    // A later dialog has a courier of its own.
    if live.and_then(|live| live.status).is_none_or(|activity| activity.since != since) {
        return Ok(None);
    }
    // No event reports an approval, so this asks as `status` does.
    let view = Observer::new(store, env::config_dir()).view()?;
    let mut sessions = view.sessions.iter().filter(|entry| entry.pid == env::pid());
    Ok(sessions
        .find(|entry| entry.session_id.as_ref() == Some(session_id))
        .and_then(Notice::of_dialog))
}
