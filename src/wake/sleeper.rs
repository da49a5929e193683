//! `hook --sleeper`: one process that waits after a turn, and exits 2 to wake the model.
//!
//! It starts at the same moment as the ordinary hook of a Stop or a StopFailure, so it cannot
//! know what that decides. It asks when its timer fires or its bell rings, under the lock.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};

use super::{ASKED_AT_BELL, REASONS, Reason};
use crate::claude::hooks::event::{Event, Kind};
use crate::claude::host::env;
use crate::config::Config;
use crate::session::idle::Alarm;
use crate::session::{Live, Session};
use crate::storage::Store;
use crate::sys::process::Process;
use crate::sys::wait::{Abort, Bell};
use crate::sys::{clock, log, record};

const WAKE: u8 = 2;
/// Claude Code reports a hook that it had to kill as failed.
const BEFORE_TIMEOUT: Duration = Duration::from_secs(5);
const FOREVER: Duration = Duration::from_secs(365 * 86_400);
/// After a record could not be read or locked.
const RETRY: Duration = Duration::from_secs(30);

/// `timeout` is the one that the sleeper is registered with.
pub fn run(
    event: &Event,
    config: &Config,
    root: PathBuf,
    timeout: Option<Duration>,
) -> Result<ExitCode> {
    if !matches!(event.kind, Kind::Stop(_) | Kind::StopFailure { .. }) || !event.is_main_agent() {
        return Ok(ExitCode::SUCCESS);
    }
    let started = clock::uptime();
    // When to ask each reason, by the uptime. One that waits only for the bell is never due.
    let mut agenda =
        REASONS.each_ref().map(|reason| Some(started + (reason.first_wait)(event, config)?));
    if agenda.iter().all(Option::is_none) {
        return Ok(ExitCode::SUCCESS);
    }
    let host = env::process().or_else(parent);
    // Before registering, since from then on others may send signals.
    let (abort, bell) = (Abort::watch(host.as_ref())?, Bell::install()?);
    let me = Process::current().context("the sleeper cannot find its own process")?;
    if env::pid().is_some_and(|pid| Process::find(pid).is_none()) || !register(event, root, &me)? {
        return Ok(ExitCode::SUCCESS);
    }

    let end =
        started + timeout.map_or(FOREVER, |timeout| timeout - BEFORE_TIMEOUT.min(timeout / 2));
    while let Some((due, index)) =
        agenda.iter().zip(0..).filter_map(|(due, index)| Some(((*due)?, index))).min()
    {
        let wait = due.min(end).saturating_sub(clock::uptime());
        // Without pidfd, Claude Code's end is noticed only here.
        if !abort.sleep_unless(wait, Some(&bell))? || !host.as_ref().is_some_and(Process::is_alive)
        {
            break;
        }
        let index = match bell.has_rung() {
            true => ASKED_AT_BELL,
            false if due < end => index,
            false => break,
        };
        let reason = &REASONS[index];
        agenda[index] = match ask(reason, event, &me) {
            Ok(Alarm::AskAgainIn(wait)) => Some(clock::uptime() + wait),
            Ok(Alarm::WhenRung) => Some(end),
            Ok(Alarm::Never(cause)) => {
                log::decision(reason.name, "no_wake", Some(cause));
                None
            }
            Ok(Alarm::Now) => {
                log::decision(reason.name, "wake", None);
                writeln!(std::io::stderr(), "{}", reason.request)?;
                return Ok(ExitCode::from(WAKE));
            }
            Err(error) => {
                log::error(&format!("{}: {error:#}", reason.name));
                // A lasting fault is tried ever more rarely.
                let now = clock::uptime();
                Some(now + RETRY.max(now - started))
            }
        };
    }
    Ok(ExitCode::SUCCESS)
}

fn parent() -> Option<Process> {
    Process::find(std::os::unix::process::parent_id())
}

/// Takes the place of the session's previous sleeper. False if the session has ended.
fn register(event: &Event, root: PathBuf, me: &Process) -> Result<bool> {
    let mut session = Session::open(event, root, clock::now())?;
    if session.live.ended.is_some() {
        return Ok(false);
    }
    let previous = session.live.sleeper.replace(me.clone());
    session.save()?;
    if let Some(previous) = previous {
        previous.terminate();
    }
    Ok(true)
}

fn ask(reason: &Reason, event: &Event, me: &Process) -> Result<Alarm> {
    let config = Config::load_host(env::config_dir().as_deref());
    let store = Store::locate()?;
    let _lock = store.lock(&event.session_id)?;
    let path = store.live_path(&event.session_id, env::pid());
    let is_ours = |live: &Live| live.sleeper.as_ref() == Some(me);
    let Some(mut live) = record::load(&path)?.filter(is_ours) else {
        return Ok(Alarm::Never("superseded"));
    };
    let alarm = (reason.ask)(&mut live, &store, &config)?;
    if alarm == Alarm::Now {
        record::save(&path, &live)?;
    }
    Ok(alarm)
}
