//! `hook --sleeper`: one process that waits after a turn, and exits 2 to wake the model.
//!
//! It starts at the same moment as the ordinary Stop hook, so it cannot know how that
//! Stop ends. It decides when its timer fires, from the record and under its lock.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};

use super::{REASONS, Reason};
use crate::claude::env;
use crate::claude::event::{Event, Kind};
use crate::config::Config;
use crate::session::idle::Alarm;
use crate::session::{Live, Session, Store};
use crate::sys::process::Process;
use crate::sys::wait::Abort;
use crate::sys::{clock, log, record};

const WAKE: u8 = 2;

/// `timeout` is the one that the sleeper is registered with.
pub fn run(
    event: &Event,
    config: &Config,
    root: PathBuf,
    timeout: Option<Duration>,
) -> Result<ExitCode> {
    if !matches!(event.kind, Kind::Stop(_)) {
        return Ok(ExitCode::SUCCESS);
    }
    // Each reason with the time to ask it, counted from now.
    let first = |reason: &'static Reason| Some(((reason.first_wait)(event, config)?, reason));
    let mut agenda: Vec<(Duration, &Reason)> = REASONS.iter().filter_map(first).collect();
    if agenda.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    let host = env::process().or_else(parent);
    // Before registering, since from then on a successor may send SIGTERM.
    let abort = Abort::watch(host.as_ref())?;
    let me = Process::current().context("the sleeper cannot find its own process")?;
    if env::pid().is_some_and(|pid| Process::find(pid).is_none()) || !register(event, root, &me)? {
        return Ok(ExitCode::SUCCESS);
    }

    let mut slept = Duration::ZERO;
    while let Some((due, reason)) = take_earliest(&mut agenda) {
        // Claude Code reports a hook that it had to kill as failed.
        if timeout.is_some_and(|timeout| due >= timeout) {
            log::warn(&format!("{}: it is due after the sleeper's timeout", reason.name));
            break;
        }
        // Without pidfd, Claude Code's end is noticed only here.
        if !abort.sleep(due - slept)? || !host.as_ref().is_some_and(Process::is_alive) {
            break;
        }
        slept = due;
        match ask(reason, event, &me)? {
            Alarm::AskAgainIn(wait) => agenda.push((slept + wait, reason)),
            Alarm::Never(cause) => log::decision(reason.name, "no_wake", Some(cause)),
            Alarm::Now => {
                log::decision(reason.name, "wake", None);
                writeln!(std::io::stderr(), "{}", reason.request)?;
                return Ok(ExitCode::from(WAKE));
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn take_earliest<T>(agenda: &mut Vec<(Duration, T)>) -> Option<(Duration, T)> {
    agenda.sort_by_key(|(due, _)| std::cmp::Reverse(*due));
    agenda.pop()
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
