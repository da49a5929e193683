//! What the keeper does for a loop whose `run` was killed, once it has ended Claude Code.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::conversation::transcript_of;
use crate::claude::host::env;
use crate::config::Config;
use crate::loops::control::Control;
use crate::loops::{LoopId, find};
use crate::notify;
use crate::storage::Store;
use crate::sys::log;

/// The first argument that makes our binary do this. The loop's id follows, and then the
/// file with Claude Code's settings.
pub const ARGUMENT: &str = "--run-was-killed";

pub fn main(mut args: impl Iterator<Item = OsString>) -> ExitCode {
    let id = args.next().and_then(|id| id.to_str()?.parse().ok());
    // It may hold the user's secrets.
    let _ = args.next().map(std::fs::remove_file);
    if let Err(error) = id.context("no loop was named").and_then(|id| wind_up(&id)) {
        log::error(&format!("after `run` was killed: {error:#}"));
    }
    ExitCode::FAILURE
}

fn wind_up(id: &LoopId) -> Result<()> {
    let store = &Store::locate()?;
    let found = find::by_id(store, id)?.context("the loop's record is gone")?;
    let root = found.workspace_root();
    let config = &Config::load(env::config_dir().as_deref(), root, root);
    let control = Control::of_machine(store, config);

    let transcript = transcript_of(found.session_id(), None);
    if let Some(last) = control.record_kill(id, transcript.as_deref())? {
        notify::from_run(store, config, &last, None);
    }
    Ok(())
}
