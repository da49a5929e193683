//! `hook --sleeper`: one process that waits after a turn, and exits 2 to wake the model.
//!
//! It starts at the same moment as the ordinary Stop hook, so it cannot know how that
//! Stop ends. It decides when its timer fires, from the record and under its lock.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};

use super::watch::{INTO_CACHE, Timer};
use super::wording;
use crate::claude::env;
use crate::claude::event::{Event, Kind};
use crate::claude::transcript::Usage;
use crate::config::Config;
use crate::loops::LoopFiles;
use crate::session::{Live, Session, Store};
use crate::sys::process::Process;
use crate::sys::wait::Abort;
use crate::sys::{clock, log, record};

/// Long enough for the transcript to catch up with the turn that just ended.
const TRANSCRIPT_LAG: Duration = Duration::from_secs(2);
const WAKE: u8 = 2;

pub fn run(
    event: &Event,
    config: &Config,
    root: PathBuf,
    timeout: Option<Duration>,
) -> Result<ExitCode> {
    if !matches!(event.kind, Kind::Stop(_)) || !may_wake(config) {
        return Ok(ExitCode::SUCCESS);
    }
    let host = env::process().or_else(parent);
    // Before registering, since from then on a successor may send SIGTERM.
    let abort = Abort::watch(host.as_ref())?;
    let me = Process::current().context("the sleeper cannot find itself in /proc")?;
    if env::pid().is_some_and(|pid| Process::find(pid).is_none()) || !register(event, root, &me)? {
        return Ok(ExitCode::SUCCESS);
    }

    let mut wait = first_wait(event, config);
    let mut time_left = timeout.unwrap_or(Duration::MAX);
    loop {
        // Claude Code reports a hook that it had to kill as failed.
        time_left = time_left.saturating_sub(wait);
        if time_left.is_zero() {
            log::warn("the hand-off's delay is longer than the sleeper's registered timeout");
            return Ok(ExitCode::SUCCESS);
        }
        // Without pidfd, Claude Code's end is noticed only here.
        if !abort.sleep(wait)? || !host.as_ref().is_some_and(Process::is_alive) {
            return Ok(ExitCode::SUCCESS);
        }
        match decide(event, &me)? {
            Timer::Wait(longer) => wait = longer,
            Timer::Exit(reason) => {
                log::decision("hand-off", "no_wake", Some(reason));
                return Ok(ExitCode::SUCCESS);
            }
            Timer::Wake => {
                log::decision("hand-off", "wake", None);
                writeln!(std::io::stderr(), "{}", wording::REQUEST)?;
                return Ok(ExitCode::from(WAKE));
            }
        }
    }
}

fn may_wake(config: &Config) -> bool {
    // `claude -p` would wait for us, and print the note in place of its answer.
    let attended = !env::is_headless() || config.settings.handoff_headless;
    config.settings.handoff_enable && attended && !config.is_in_doubt("handoff")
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
    let previous = session.live.handoff.sleeper.replace(me.clone());
    session.save()?;
    if let Some(previous) = previous {
        previous.terminate();
    }
    Ok(true)
}

/// A lagging transcript makes this too short, never too long, and the timer is set again.
fn first_wait(event: &Event, config: &Config) -> Duration {
    if let Some(delay) = config.settings.handoff_after {
        return delay.0;
    }
    let usage = event.transcript.as_deref().and_then(Usage::read);
    let due = usage.and_then(|usage| Some(clock::after(usage.requested_at?, INTO_CACHE)));
    let until_due = due.map(|due| clock::between(clock::now(), due));
    until_due.unwrap_or_default().clamp(TRANSCRIPT_LAG, INTO_CACHE)
}

fn decide(event: &Event, me: &Process) -> Result<Timer> {
    // The user may have switched it off in the last fifty minutes.
    let config = Config::load_host(env::config_dir().as_deref());
    if !may_wake(&config) {
        return Ok(Timer::Exit("switched_off"));
    }
    let store = Store::locate()?;
    let _lock = store.lock(&event.session_id)?;
    let path = store.live_path(&event.session_id, env::pid());
    let is_ours = |live: &Live| live.handoff.sleeper.as_ref() == Some(me);
    let Some(mut live) = record::load(&path)?.filter(is_ours) else {
        return Ok(Timer::Exit("superseded"));
    };
    let usage = live.transcript.as_deref().and_then(Usage::read);
    let timer = live.handoff.on_timer(usage, &config.settings, clock::now());
    if timer == Timer::Wake {
        let current = LoopFiles::of(&store, &event.session_id).load()?;
        if config.settings.loop_enable && current.is_some_and(|it| it.holds(&live)) {
            return Ok(Timer::Exit("loop_active"));
        }
        record::save(&path, &live)?;
    }
    Ok(timer)
}
