//! Which loop, or which session, a command line means.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::tables;
use crate::claude::{SessionId, env};
use crate::cli::{Usage, current_dir, output};
use crate::loops::wording::user;
use crate::loops::{Loop, LoopFiles, control};
use crate::session::Store;
use crate::sys;

pub fn own_session() -> Result<Option<SessionId>, Usage> {
    let id = sys::var(env::SESSION_ID).map(|id| id.parse()).transpose();
    id.map_err(|why| Usage(format!("{}: {why}", env::SESSION_ID)))
}

/// The loops that `name` could mean, oldest first; with no name, all of them.
pub fn matching(store: &Store, name: Option<&str>, with_earlier: bool) -> Vec<Loop> {
    let id = name.and_then(|name| name.parse::<SessionId>().ok());
    let (mut loops, unreadable) = match id.filter(|id| LoopFiles::of(store, id).current().exists())
    {
        Some(id) => control::list(store, [id].into_iter(), with_earlier),
        None => control::list(store, store.sessions(), with_earlier),
    };
    unreadable.iter().for_each(|error| output::note(format!("claude-hooks: {error}")));
    if let Some(name) = name {
        loops.retain(|it| it.name() == name || it.session_id.as_str().starts_with(name));
    }
    loops
}

/// The one loop meant: the only one running that matches, else the last that ended.
pub fn find(store: &Store, name: Option<String>) -> Result<Loop> {
    let name = match name.filter(|name| !name.is_empty()) {
        Some(name) => name,
        None => own_session()?.map(|id| id.to_string()).ok_or_else(|| {
            Usage("name the loop, or pass --session; `claude-hooks loop status` lists them".into())
        })?,
    };
    let (mut ended, mut running): (Vec<_>, Vec<_>) =
        matching(store, Some(&name), true).into_iter().partition(|it| it.status.is_ended());
    if running.len() > 1 {
        bail!(
            "\"{name}\" could mean any of these; give more of the session's id:\n{}",
            tables::loops(&running)
        );
    }
    let found = running.pop().or(ended.pop());
    found.with_context(|| format!("no loop has the name or session \"{name}\"; `claude-hooks loop status --all` lists them"))
}

/// An ended loop's session may have a newer loop, which is not the one that was named.
pub fn running(it: Loop) -> Result<SessionId> {
    if it.status.is_ended() {
        bail!("{}", user::state(&it, it.updated_at));
    }
    Ok(it.session_id)
}

/// The session to start a loop in, and its workspace root.
pub fn session(store: &Store, session: Option<SessionId>) -> Result<(SessionId, PathBuf)> {
    let Some(id) = session.map_or_else(own_session, |id| Ok(Some(id)))? else {
        bail!(Usage("pass --session; `claude-hooks status` lists the sessions".into()));
    };
    let mut lives: Vec<_> =
        store.live_records(|live, _| live.starts_with(id.as_str())).map(|(_, live)| live).collect();
    if lives.iter().any(|live| live.session_id == id) || id.as_str().len() < 4 {
        lives.retain(|live| live.session_id == id);
    }
    if lives.windows(2).any(|pair| pair[0].session_id != pair[1].session_id) {
        bail!("several sessions start with {id}; give more of the id");
    }
    Ok(match lives.pop() {
        Some(live) => (live.session_id, live.workspace_root),
        None => {
            output::note(format!(
                "claude-hooks: no running session is known as {id}; the loop waits for one"
            ));
            (id, env::workspace_root(&current_dir()?))
        }
    })
}
