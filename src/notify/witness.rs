//! A process that outlives a session with a loop, since no hook runs when Claude Code is killed.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::claude::SessionId;
use crate::claude::host::env;
use crate::config::Config;
use crate::loops::control::Control;
use crate::loops::{Cause, find};
use crate::storage::Store;
use crate::sys::wait::Abort;
use crate::sys::{child, log};

/// The first argument that makes our binary the witness.
pub const ARGUMENT: &str = "--witness";
const A_DAY: Duration = Duration::from_secs(86_400);

/// The session, and its transcript.
type Case = (SessionId, Option<PathBuf>);

pub fn start(case: &Case) -> Result<()> {
    let host = env::pid().map(|pid| (env::PID, pid.to_string()));
    child::detach_self(ARGUMENT, host, &serde_json::to_vec(case)?).context("cannot start a witness")
}

pub fn main() -> ExitCode {
    if let Err(error) = watch() {
        log::error(&format!("after Claude Code was killed: {error:#}"));
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn watch() -> Result<()> {
    let (session_id, transcript): Case = serde_json::from_reader(std::io::stdin())?;
    if let Some(claude) = env::process() {
        let abort = Abort::watch(Some(&claude))?;
        while abort.sleep(A_DAY)? && claude.is_alive() {}
    }
    let store = &Store::locate()?;
    let found = find::in_session(store, &session_id)?;
    let Some(killed) = found.filter(|it| it.causes().contains(&Cause::Killed) && it.owes_notice())
    else {
        return Ok(());
    };
    let config = &Config::load_host(env::config_dir().as_deref());
    let control = Control::of_machine(store, config);
    if let Some(last) = control.record_kill(&killed.id, transcript.as_deref())? {
        super::from_run(store, config, &last, None);
    }
    Ok(())
}
