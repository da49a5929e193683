//! How the hook was called. Nothing here can fail: a newer registration may pass
//! arguments that this binary does not know.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use crate::claude::Source;
use crate::claude::host::env::{REVIEWER_MARKER, RUN_MARKER};
use crate::claude::settings::registration;
use crate::session::Registered;
use crate::sys::{self, stdin};

/// However long the registration allows, a writer this late has hung.
const LONGEST_WAIT_FOR_INPUT: Duration = Duration::from_secs(30);

pub struct Invocation {
    pub sleeper: bool,
    pub decliner: bool,
    /// Tells this registration from any other: its source, and the path that it runs.
    pub registration: String,
    /// The timeout that it is registered with.
    pub timeout: Option<Duration>,
    is_outdated: bool,
    is_bare: bool,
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
        let revision = value("--revision").and_then(|revision| revision.parse().ok());
        // A registration with no timeout among its arguments was written by hand.
        let is_outdated = seconds.is_some() && revision < Some(registration::REVISION);
        Self {
            is_outdated,
            is_bare: false,
            sleeper: args.iter().any(|arg| arg == "--sleeper"),
            decliner: args.iter().any(|arg| arg == "--decliner"),
            registration: format!("{source} {}", program.display()),
            timeout: seconds.map(|seconds| Duration::from_secs(seconds.into())),
            source: source.into(),
            started: Instant::now(),
        }
    }

    pub fn bare() -> Self {
        Self { is_outdated: true, is_bare: true, ..Self::parse(std::iter::empty()) }
    }

    pub fn stands_down(&self) -> bool {
        let serves_run = self.source == Source::Run.name() && !self.sleeper;
        sys::flag(REVIEWER_MARKER) || (sys::flag(RUN_MARKER) && !serves_run)
    }

    /// Leaves half of the hook's time for the event itself.
    pub fn patience_for_input(&self) -> Duration {
        self.timeout
            .map_or(stdin::USUAL_PATIENCE, |timeout| LONGEST_WAIT_FOR_INPUT.min(timeout / 2))
    }

    pub fn registered(&self) -> Registered {
        let killed_at = self.timeout.and_then(|timeout| self.started.checked_add(timeout));
        Registered { killed_at, is_outdated: self.is_outdated, is_bare: self.is_bare }
    }
}
