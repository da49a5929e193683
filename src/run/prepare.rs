//! Which conversation and which prompt a run begins with.

use std::path::{Path, PathBuf};

use crate::claude::headless::run_flags::RunFlags;
use crate::claude::host::{env, traces};
use crate::claude::prompt::{RESUME_LEAD_IN, RUN_LEAD_IN};
use crate::loops::{Ending, Loop, LoopStatus};
use crate::storage::Store;

/// The lead-in keeps a task that starts with a slash from being read as a command.
pub fn first_prompt(task: &str) -> String {
    format!("{RUN_LEAD_IN}\n\n{task}")
}

pub fn resuming_prompt(message: &str) -> String {
    format!("{RESUME_LEAD_IN}\n\n{message}").trim_end().into()
}

/// Has Claude Code go on with the conversation that `stored` ran in. If the user cleared
/// that, or its transcript is gone, the loop gets a new one.
pub fn choose_conversation(
    flags: &mut RunFlags,
    stored: &Loop,
    store: &Store,
    claude_dir: Option<&Path>,
) {
    let session = stored.session_id();
    let has_transcript = transcript_of(stored, claude_dir).is_some();
    if flags.names_session
        || !has_transcript
        || stored.status() == LoopStatus::Ended(Ending::Cleared)
    {
        return;
    }
    let is_in_use = store.lives_of(session).any(|live| {
        live.ended.is_none() && live.process.is_some_and(|process| !process.has_ended())
    });
    flags.continue_from(session, is_in_use);
}

pub fn transcript_of(stored: &Loop, claude_dir: Option<&Path>) -> Option<PathBuf> {
    traces::find_transcript(
        &claude_dir.map(Path::to_owned).or_else(env::config_dir)?,
        stored.session_id(),
    )
}
