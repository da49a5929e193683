//! How the hook was called. Nothing here can fail: a newer registration may pass
//! arguments that this binary does not know.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use crate::claude::Source;
use crate::sys;

/// Set for a reviewer's Claude Code, in which no hook of ours does anything.
pub const REVIEWER_MARKER: &str = "CLAUDE_HOOKS_REVIEWER";
/// Set by `claude-hooks run`, whose own registration is then the only one that acts.
pub const RUN_MARKER: &str = "CLAUDE_HOOKS_RUN";

pub struct Invocation {
    pub sleeper: bool,
    /// Tells this registration from any other: its source, and the path that it runs.
    pub registration: String,
    /// The timeout that it is registered with.
    pub timeout: Option<Duration>,
    source: String,
    started: Instant,
}

impl Invocation {
    pub fn parse(args: impl Iterator<Item = OsString>) -> Self {
        let args: Vec<String> = args.filter_map(|arg| arg.into_string().ok()).collect();
        let value = |flag: &str| {
            let position = args.iter().position(|arg| arg == flag)?;
            args.get(position + 1).map(String::as_str)
        };
        let source = value("--source").unwrap_or(Source::User.name());
        let program = std::env::args_os().next().unwrap_or_default();
        let seconds = value("--timeout").and_then(|seconds| seconds.parse::<u32>().ok());
        Self {
            sleeper: args.iter().any(|arg| arg == "--sleeper"),
            registration: format!("{source} {}", program.display()),
            timeout: seconds.map(|seconds| Duration::from_secs(seconds.into())),
            source: source.into(),
            started: Instant::now(),
        }
    }

    pub fn stands_down(&self) -> bool {
        let serves_run = self.source == Source::Run.name() && !self.sleeper;
        sys::flag(REVIEWER_MARKER) || (sys::flag(RUN_MARKER) && !serves_run)
    }

    pub fn killed_at(&self) -> Option<Instant> {
        self.started.checked_add(self.timeout?)
    }
}
