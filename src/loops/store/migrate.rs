//! Giving a folder to each loop of format 1. Those lived in their session's folder: the latest
//! where the link is now, and the others in `loops/`.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use super::folder::LoopFolder;
use super::{index, link, old_formats};
use crate::claude::SessionId;
use crate::loops::LoopId;
use crate::storage::{PATIENCE, Store, own_files};
use crate::sys::file::{self, Durability};
use crate::sys::lock::Lock;
use crate::sys::record::{Unparsed, Unreadable};

/// Goes through all sessions, unless that has been done. It goes on later if time runs out.
pub fn all_sessions(store: &Store, has_time: impl Fn() -> bool) -> Vec<Unreadable> {
    let stamp = store.migrated_path();
    if stamp.exists() || !store.sessions_dir().exists() {
        return Vec::new();
    }
    let sessions = store.sessions().take_while(|_| has_time());
    let failures: Vec<_> = sessions.filter_map(|id| session(store, &id).err()).collect();
    if failures.is_empty() && has_time() {
        own_files::of_format_2(store).remove();
        let _ = file::write_atomic(&stamp, b"", 0o600, Durability::Ordered);
    }
    failures
}

/// The loop that the session is linked to, once it has been migrated.
pub fn session(store: &Store, session: &SessionId) -> Result<Option<LoopId>, Unreadable> {
    let path = link::path(store, session);
    let mut lock = None;
    loop {
        match Unparsed::read(&path)? {
            None => return Ok(None),
            Some(file) if file.version > 1 => return link::parse(&file),
            // Another process may be at it. The session's own lock may be the caller's.
            Some(_) if lock.is_none() => {
                let acquired = Lock::acquire(&store.loops_dir(), PATIENCE);
                lock = Some(acquired.map_err(|error| Unreadable::because(&path, error))?);
            }
            Some(latest) => {
                let id = move_loops(store, session, &latest);
                return id.map(Some).map_err(|error| Unreadable::because(&path, error));
            }
        }
    }
}

/// Until the link is written the old files are all there, so after a kill this is run again.
fn move_loops(store: &Store, session: &SessionId, latest: &Unparsed<'_>) -> Result<LoopId> {
    let (folder, link_path) = (store.session_dir(session), link::path(store, session));
    let dates = [&link_path, &folder].map(|path| Some((path, file::modified_at(path)?)));

    let id = copy(store, latest)?;
    let mut copied = Vec::new();
    let is_record = |path: &PathBuf| file::named_after::<i64>(path, ".json").is_some();
    for path in file::list(&folder.join("loops")).filter(is_record) {
        let Ok(Some(earlier)) = Unparsed::read(&path) else { continue };
        match copy(store, &earlier) {
            Ok(_) => copied.push(path),
            // One that cannot be read stays where it is.
            Err(error) if error.is::<Unreadable>() => {}
            Err(error) => return Err(error),
        }
    }
    link::write(store, session, Some(&id))?;
    copied.iter().for_each(|path| _ = fs::remove_file(path));
    let _ = fs::remove_dir(folder.join("loops"));

    // This is no use of the session, so pruning must find it as old as it was.
    dates.into_iter().flatten().for_each(|(path, date)| file::set_modified_at(path, date));
    Ok(id)
}

fn copy(store: &Store, file: &Unparsed<'_>) -> Result<LoopId> {
    let (mut new, entries) = old_formats::from_format_1(file)?;
    let folder = LoopFolder::of(store, &new.id);
    let _lock = Lock::acquire(&folder.path, PATIENCE)?;
    new.history_bytes = Some(folder.add_history(Some(0), &entries)?);
    folder.write_brief(&new.spec)?;
    index::add(store, &new)?;
    folder.save(&new)?;
    file::set_modified_at(&folder.record_path(), new.updated_at());
    Ok(new.id)
}
