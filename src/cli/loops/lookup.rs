//! Which loop, or which session, a command line means.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::claude::SessionId;
use crate::claude::host::env;
use crate::cli::{Usage, current_dir, output};
use crate::loops::find::{self, Search};
use crate::loops::{Loop, Seat};
use crate::storage::Store;
use crate::{queue, sys};

const WHICH_LOOP: &str = "name the loop, or pass --session; `claude-hooks loop status` lists them";

pub fn own_session() -> Result<Option<SessionId>, Usage> {
    let id = sys::var(env::SESSION_ID).map(|id| id.parse()).transpose();
    id.map_err(|why| Usage(format!("{}: {why}", env::SESSION_ID)))
}

/// Runs a search, and names the records that it could not read.
pub fn search<'a, T>(store: &'a Store, find: impl FnOnce(&mut Search<'a>) -> T) -> T {
    let mut search = Search::new(store);
    let found = find(&mut search);
    let errors: BTreeSet<String> = search.unreadable.iter().map(ToString::to_string).collect();
    errors.iter().for_each(|error| output::note(format!("claude-hooks: {error}")));
    found
}

pub fn one(store: &Store, name: &str) -> Result<Loop> {
    // An older loop may have had the same name.
    if let Some(job) = queue::store::open(store).jobs.iter().find(|job| job.answers_to(name)) {
        return find::by_id(store, &job.id)?.with_context(|| {
            format!("the job {0} has not run yet; `claude-hooks job drop {0}` removes it", job.name)
        });
    }
    search(store, |search| search.called(name))?.with_context(|| {
        format!("no loop has the name, id or session \"{name}\"; `claude-hooks loop status --all` lists them")
    })
}

/// The named loop, else this session's.
pub fn to_change(store: &Store, name: Option<String>) -> Result<Loop> {
    if let Some(name) = name {
        return one(store, &name);
    }
    let session = own_session()?.ok_or_else(|| Usage(WHICH_LOOP.into()))?;
    find::in_session(store, &session)?.with_context(|| format!("session {session} has no loop"))
}

/// The same, else this project's latest.
pub fn to_read(store: &Store, name: Option<String>) -> Result<Loop> {
    if let Some(name) = name {
        return one(store, &name);
    }
    if let Some(own) =
        own_session()?.map(|session| find::in_session(store, &session)).transpose()?.flatten()
    {
        return Ok(own);
    }
    // Claude Code may have been started anywhere from here up to the project's top.
    let cwd = current_dir()?;
    let top = env::workspace_root(&cwd);
    let is_root = |root: &Path| cwd.starts_with(root) && root.starts_with(&top);
    let latest = search(store, |search| search.latest_in_project(is_root));
    Ok(latest.ok_or_else(|| Usage(format!("this project has no loop; {WHICH_LOOP}")))?)
}

/// The session to start a loop in. Whichever of its processes stops next takes the loop.
pub fn seat(store: &Store, session: Option<SessionId>) -> Result<Seat> {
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
    let (session_id, workspace_root) = match lives.pop() {
        Some(live) => (live.session_id, live.workspace_root),
        None => {
            output::note(format!(
                "claude-hooks: no running session is known as {id}; the loop waits for one"
            ));
            (id, env::workspace_root(&current_dir()?))
        }
    };
    Ok(Seat { session_id, process: None, workspace_root, is_under_run: false })
}
