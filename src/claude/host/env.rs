//! What Claude Code's environment and own files say about the running session.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::session_file::SessionFile;
use crate::claude::json::Object;
use crate::claude::version::Version;
use crate::claude::{SessionId, settings};
use crate::sys::process::Process;
use crate::sys::{self, file, paths};

pub const SESSION_ID: &str = "CLAUDE_CODE_SESSION_ID";
pub const CONFIG_DIR: &str = "CLAUDE_CONFIG_DIR";
pub const CONTINUATION_CAP: &str = "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP";
/// We set it for a reviewer's Claude Code, in which no hook of ours does anything.
pub const REVIEWER_MARKER: &str = "CLAUDE_HOOKS_REVIEWER";
/// Set by `claude-hooks run`, whose own registration is then the only one that acts.
pub const RUN_MARKER: &str = "CLAUDE_HOOKS_RUN";
/// Set by `run --fresh`.
pub const FRESH_MARKER: &str = "CLAUDE_HOOKS_FRESH";
/// Where `claude-hooks run` takes its hooks' requests for a reviewer.
pub const RUN_SOCKET: &str = "CLAUDE_HOOKS_RUN_SOCKET";
/// How long `claude -p` waits for its subagents after the turn, in ms. 0 is no limit.
pub const BACKGROUND_CEILING: &str = "CLAUDE_CODE_PRINT_BG_WAIT_CEILING_MS";
pub const PID: &str = "CLAUDE_PID";
const CHILD_MARKER: &str = "CLAUDE_CODE_CHILD_SESSION";
const PROJECT_DIR: &str = "CLAUDE_PROJECT_DIR";
const ENTRYPOINT: &str = "CLAUDE_CODE_ENTRYPOINT";
const ATTENDED: &str = "CLAUDE_CODE_SESSION_ATTENDED";
/// What ties a process to the Claude Code above it.
pub const SESSION_VARIABLES: [&str; 7] =
    [SESSION_ID, CHILD_MARKER, "CLAUDECODE", PID, PROJECT_DIR, ENTRYPOINT, ATTENDED];

static PARENT: OnceLock<u32> = OnceLock::new();

pub fn config_dir() -> Option<PathBuf> {
    let chosen = sys::var(CONFIG_DIR).map(PathBuf::from);
    chosen.or_else(|| Some(paths::home()?.join(".claude")))
}

/// The Claude Code that started us.
pub fn process() -> Option<Process> {
    Process::find(pid()?)
}

pub fn pid() -> Option<u32> {
    sys::var(PID).and_then(|pid| pid.parse().ok()).or_else(|| PARENT.get().copied())
}

/// For a hook, whose parent is Claude Code. 2.1.187 does not name itself.
pub fn adopt_parent() {
    if sys::var(PID).is_some() || version().is_none() {
        return;
    }
    let parent = Process::find(std::os::unix::process::parent_id());
    // A hook that was registered as a shell line.
    let is_shell = |process: &Process| process.name().is_some_and(|name| name.ends_with("sh"));
    let grandparent =
        parent.as_ref().filter(|process| is_shell(process)).and_then(Process::parent_and_group);
    if let Some(pid) = grandparent.map(|(pid, _)| pid).or(parent.map(|parent| parent.pid)) {
        let _ = PARENT.set(pid);
    }
}

/// Of the Claude Code that started us, from a value such as `claude-code_2-1-187_harness`.
pub fn version() -> Option<Version> {
    sys::var("AI_AGENT")?
        .strip_prefix("claude-code_")?
        .split('_')
        .next()?
        .replace('-', ".")
        .parse()
        .ok()
}

/// Claude Code tells hooks, but not its Bash tool, where the session began.
pub fn workspace_root(cwd: &Path) -> PathBuf {
    let told = sys::var(PROJECT_DIR).map(PathBuf::from);
    told.unwrap_or_else(|| paths::workspace_root(cwd))
}

/// Where `/cd` has taken the session, which neither `CLAUDE_PROJECT_DIR` nor an event tells.
/// Unlike an event's `cwd`, it does not follow the agent's own `cd`.
pub fn session_folder(id: &SessionId) -> Option<PathBuf> {
    session_file(id).map(|file| file.cwd).filter(|cwd| cwd.is_absolute())
}

/// What the Claude Code that started us says of itself.
pub fn session_file(id: &SessionId) -> Option<SessionFile> {
    SessionFile::of_pid(&config_dir()?, pid()?).filter(|file| file.session_id == *id)
}

/// Whether a command was started by the Bash tool, or by the user's `!command`.
pub fn is_inside_session() -> bool {
    // An editor sets `CLAUDECODE` in its terminals too, and nothing else of these.
    let names_session = [SESSION_ID, PID, ENTRYPOINT].map(sys::var);
    sys::flag(CHILD_MARKER)
        || (sys::flag("CLAUDECODE") && names_session.iter().any(Option::is_some))
}

/// The folder of a session that runs in the background.
pub(super) fn job_dir() -> Option<PathBuf> {
    sys::var("CLAUDE_JOB_DIR").map(PathBuf::from)
}

/// `claude -p`, or a program that drives Claude Code. Only the terminal UI is known
/// not to wait for a background hook.
pub fn is_headless() -> bool {
    sys::var(ATTENDED).as_deref() == Some("0")
        || sys::var(ENTRYPOINT).is_some_and(|entry| entry != "cli")
}

/// What kind of Claude Code runs the hook.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Host {
    /// The terminal UI, also in the background. A sleeper can wake it.
    Terminal,
    /// `claude -p`. It waits for a sleeper, shows no dialog, and exits when its turn ends.
    Print,
    /// An editor or another program, in which someone may be typing.
    Embedded,
}

impl Host {
    pub fn current() -> Self {
        match sys::var(ENTRYPOINT).as_deref() {
            None | Some("cli") => Self::Terminal,
            Some("sdk-cli") => Self::Print,
            Some(_) => Self::Embedded,
        }
    }
}

/// How many continuations in a row Claude Code allows with no tool call between them.
pub fn continuation_cap() -> Option<u32> {
    let cap = sys::var(CONTINUATION_CAP).and_then(|cap| cap.trim().parse().ok());
    Some(cap.unwrap_or(8)).filter(|&cap| cap > 0)
}

pub fn auto_compacts(workspace_root: &Path) -> bool {
    let is_disabled = sys::flag("DISABLE_AUTO_COMPACT") || sys::flag("DISABLE_COMPACT");
    !is_disabled && is_preferred("autoCompactEnabled", workspace_root)
}

/// A setting that is on unless the user has switched it off.
fn is_preferred(key: &str, workspace_root: &Path) -> bool {
    let global = sys::var(CONFIG_DIR).map(PathBuf::from).or_else(paths::home);
    let global = global.map(|folder| folder.join(".claude.json"));
    let files = settings::locations(&config_dir().unwrap_or_default(), workspace_root);
    let mut strongest_first = files.into_iter().rev().map(|(_, path)| path).chain(global);
    let preference = strongest_first.find_map(|path| {
        let text = file::read_text(&path, settings::MAX_BYTES).ok()??;
        Object::parse(text.as_bytes()).ok()?.get(key)
    });
    preference.unwrap_or(true)
}

/// The running release, if it is too old for a loop.
pub fn version_too_old() -> Option<Version> {
    version().filter(|running| *running < Version::OLDEST_WORKING)
}

/// Whether the session that started us is one that waits for a usage limit to reset.
pub fn waits_for_reset(workspace_root: &Path) -> bool {
    Host::current() == Host::Terminal
        && job_dir().is_none()
        && is_preferred("autoContinueAtUsageLimit", workspace_root)
}
