//! Which session a new one comes from. Its `SessionStart` does not say.

use std::path::Path;

use super::{env, traces};
use crate::claude::SessionId;
use crate::claude::hooks::event::Event;
use crate::claude::json::Object;
use crate::claude::transcript;
use crate::sys::clock::Timestamp;
use crate::sys::file;

const MAX_FILE_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    pub session_id: SessionId,
    pub passage: Passage,
}

/// How the user got from that session to this one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passage {
    Cleared,
    /// The work goes on here, from a plan and with a cleared context.
    PlanAccepted,
    /// The work goes on here, as the user asked at this time. In a later round with no tool result
    /// yet, Claude Code takes the turn for finished, and awaits a prompt.
    Backgrounded {
        at: Timestamp,
        awaits_prompt: bool,
    },
    /// This is a copy, and the original stays as it is.
    Forked,
}

/// For a fork in a process of its own.
pub fn of_fork(event: &Event) -> Option<Origin> {
    let forked = |session_id| Origin { session_id, passage: Passage::Forked };
    let moved = env::job_dir().and_then(|job| of_job(&job));
    let mut origin = moved.or_else(|| named_by_flags(event).map(forked))?;
    if let Passage::Backgrounded { awaits_prompt, .. } = &mut origin.passage {
        // The job's `needs` comes too late, and is also set for a session that then goes on.
        let name = format!("{}.jsonl", origin.session_id);
        let left = event.transcript.as_ref().map(|path| path.with_file_name(name));
        *awaits_prompt = left.is_some_and(|path| transcript::ends_with_continuation(&path));
    }
    Some(origin)
}

fn read(path: &Path) -> Option<Vec<u8>> {
    file::read(path, MAX_FILE_BYTES).ok()?
}

fn of_job(job_dir: &Path) -> Option<Origin> {
    let state = read(&job_dir.join("state.json"))?;
    let state = Object::parse(&state).ok()?;
    let named = |key| state.text(key)?.parse().ok();
    if let Some(session_id) = named("forkParentSessionId") {
        return Some(Origin { session_id, passage: Passage::Forked });
    }
    let passage = Passage::Backgrounded { at: state.get("createdAt")?, awaits_prompt: false };
    match named("movedFromSessionId") {
        Some(session_id) => Some(Origin { session_id, passage }),
        None => in_roster(job_dir, passage),
    }
}

/// In 2.1.220 only the daemon's roster names the session that was moved.
fn in_roster(job_dir: &Path, if_moved: Passage) -> Option<Origin> {
    let roster = read(&job_dir.parent()?.with_file_name("daemon/roster.json"))?;
    let workers = Object::parse(&roster).ok()?.object("workers");
    let dispatch = workers.object(job_dir.file_name()?.to_str()?).object("dispatch");
    let session_id = session_named(&dispatch.object("launch").text("sessionId")?)?;
    // `claude --bg --resume ID` makes a copy.
    let is_copy = dispatch.text("source")? == "shell";
    Some(Origin { session_id, passage: if is_copy { Passage::Forked } else { if_moved } })
}

/// `--fork-session`, with `--resume ID` or `--continue`.
fn named_by_flags(event: &Event) -> Option<SessionId> {
    let arguments = env::process()?.arguments();
    let mut words = arguments.iter().flat_map(|argument| argument.splitn(2, '='));
    match words.find(|word| matches!(*word, "--resume" | "-r" | "--continue" | "-c"))? {
        "--resume" | "-r" => session_named(words.next()?),
        _ => {
            let config_dir = env::config_dir()?;
            let sessions = traces::sessions_in(&config_dir, &event.cwd);
            sessions.filter(|(_, id)| *id != event.session_id).max().map(|(_, id)| id)
        }
    }
}

/// A session is named by its id, or by its transcript.
fn session_named(name: &str) -> Option<SessionId> {
    file::named_after(Path::new(name), ".jsonl").or_else(|| name.parse().ok())
}
