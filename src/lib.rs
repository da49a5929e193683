//! The inside of the `claude-hooks` binary. Start reading at `hook.rs`.
//!
//! The stable interface is the command line. Nothing here is a promise.

#![doc(hidden)]
#![deny(clippy::unwrap_used, clippy::expect_used)]

// A folder imports only those below it. `tests/cli/layout.rs` holds them to that.
mod cli;

mod hook;
mod jobs;
mod run;
mod serve;

mod notify;

mod report;
mod setup;
mod status;

mod queue;
mod wake;

mod handoff;
mod snapshot;

mod loops;

mod proof;

mod workspace;

mod session;

mod storage;

mod claude;
mod config;

mod sys;

mod text;

pub use cli::main as command_line;
pub use hook::{bare as bare_hook, main as hook};
pub use notify::courier::{ARGUMENT as COURIER, main as courier};
pub use notify::witness::{ARGUMENT as WITNESS, main as witness};
pub use run::last_words::{ARGUMENT as LAST_WORDS, main as last_words};
pub use sys::keeper::{ARGUMENT as KEEPER, main as keeper};
pub use sys::private_view::{ARGUMENT as PRIVATE_VIEW, main as private_view};
pub use sys::watchdog::{ARGUMENT as WATCHDOG, main as watchdog};

/// The pure parts that the property tests and the fuzzers call.
pub mod pure {
    pub use crate::claude::headless::run_flags::{GivenFlags, OwnLimits};
    pub use crate::claude::headless::stream::{OwnLimit, Stream};
    pub use crate::claude::hooks::background::{Awaited, Background};
    pub use crate::claude::hooks::event::{Author, Event, Kind, Stop, Tool};
    pub use crate::claude::hooks::reply::Reply;
    pub use crate::claude::hooks::tool_call::ToolCall;
    pub use crate::claude::host::lineage::Passage;
    pub use crate::claude::host::session_file::SessionFile;
    pub use crate::claude::host::traces::shows_spinner;
    pub use crate::claude::status_line;
    pub use crate::claude::transcript::api_error::ApiError;
    pub use crate::claude::transcript::rewind::Bookmark;
    pub use crate::claude::transcript::spending::Cursor;
    pub use crate::claude::transcript::{self, prompt_queue};
    pub use crate::claude::usage::{Usage, Week};
    pub use crate::config::Settings;
    pub use crate::config::file::parse as parse_config;
    pub use crate::config::hours::Hours;
    pub use crate::config::value::{Count, Delay, Percent, Setting};
    pub use crate::handoff::watch::Reaction;
    pub use crate::loops::request::{spec, syntax};
    pub use crate::loops::{Loop, Spec, history, rules, state};
    pub use crate::proof::files::{Change, ChangeKind, Role};
    pub use crate::proof::replay::{Conclusion, Replay};
    pub use crate::proof::survey::{Changes, Checkpoint, Known, PlanStanding, Survey};
    pub use crate::proof::template::Placeholders;
    pub use crate::proof::{CommandRun, Feedback, Finding, Gap, Proof, Verdict};
    pub use crate::serve::Address;
    pub use crate::session::activity::Activity;
    pub use crate::session::idle::{Alarm, Idleness};
    pub use crate::session::turn::Turn;
    pub use crate::status::SessionState;
    pub use crate::sys::file::decode;
    pub use crate::sys::process::Process;
    pub use crate::sys::signals::Signal;
    pub use crate::sys::tail::Tail;
    pub use crate::text::redact::{excerpt, excerpt_of_end, redact};
    pub use crate::text::{duration, fingerprint, one_line, plain_output, time_of_day, tokens};
}
