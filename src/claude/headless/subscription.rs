//! Asking a Claude Code of our own how much of the subscription is used. It calls no model, and
//! the login stays with it.

use std::path::Path;
use std::time::Duration;

use super::isolation::Isolation;
use crate::claude::host::env::REVIEWER_MARKER;
use crate::claude::usage::Usage;
use crate::sys::child::{self, Keep, Limits};

/// With this set, Claude Code does not look the usage up.
pub const NO_LOOK_UP: &str = "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC";

const REQUEST: &str = concat!(
    r#"{"type":"control_request","request_id":"usage","#,
    r#""request":{"subtype":"get_usage","skip_behaviors":true}}"#,
    "\n"
);

/// For the session that started us. `None` if it could not be learnt.
pub fn ask(folder: &Path, timeout: Duration) -> Option<Usage> {
    let mut command = super::command_like(&Isolation::of_session());
    command
        // No hook, plugin or MCP server of the user's is started.
        .args(["--safe-mode", "--no-session-persistence", "--verbose"])
        .args(["--input-format", "stream-json", "--output-format", "stream-json"])
        .current_dir(folder)
        .env(REVIEWER_MARKER, "1");
    let limits = Limits { timeout, keep: Keep::Start(1 << 20), abort: None };
    let output = child::run_watched(command, REQUEST.as_bytes(), &limits).ok()?.stdout;
    output.split(|&byte| byte == b'\n').find_map(Usage::of_answer)
}
