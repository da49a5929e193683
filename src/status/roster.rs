//! Which sessions exist, by our records and by Claude Code's own files.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};

use super::look::Known;
use super::memo::Memo;
use crate::claude::host::session_file::{self, SessionFile};
use crate::claude::host::traces;
use crate::session::Live;
use crate::session::activity::Activity;
use crate::storage::Store;
use crate::sys::clock::{self, Timestamp};
use crate::sys::process::Process;
use crate::sys::{descriptors, file, record};

/// `/clear` and `/resume` end one session a moment before they start the next. The old one
/// is shown until then, so that its channel does not blink.
const CHANGEOVER: Duration = Duration::from_secs(2);
/// A record that names no process is dropped after this much silence.
const ABANDONED: Duration = Duration::from_secs(86_400);

/// Reads again only what has changed since its last roster.
#[derive(Default)]
pub struct Reader {
    records: Memo<Arc<Live>>,
    files: Memo<Arc<SessionFile>>,
}

pub struct Roster {
    records: Vec<Arc<Live>>,
    /// Of running processes, each with the config folder that it is in.
    files: HashMap<Process, (Arc<SessionFile>, PathBuf)>,
    /// Where all this was read from.
    pub folders: Vec<PathBuf>,
}

impl Reader {
    /// Fails where an empty roster would be a lie.
    pub fn read(
        &mut self,
        store: &Store,
        claude_dir: Option<&Path>,
        known: &Known<'_>,
    ) -> Result<Roster> {
        self.files.note_changes(known.changed_files.as_ref());
        self.records.note_changes(known.changed_files.as_ref());
        let live_dir = store.live_dir();
        let records = self.read_records(&live_dir).with_context(|| cannot_read(&live_dir))?;
        let (mut files, mut folders) = (HashMap::with_capacity(records.len()), vec![live_dir]);
        // A session may have a config folder of its own.
        let transcripts = records.iter().filter_map(|live| live.transcript.as_deref());
        let claude_dirs = transcripts.filter_map(traces::config_dir_of).chain(claude_dir);
        for claude_dir in claude_dirs.map(Path::as_os_str).collect::<BTreeSet<_>>() {
            let folder = session_file::folder(claude_dir.as_ref());
            // It is not ours, so it may be closed to us.
            descriptors::check_for(&folder).with_context(|| cannot_read(&folder))?;
            let read =
                |path: PathBuf| self.files.get(&path, |path| SessionFile::read(path).map(Arc::new));
            let paths: Vec<_> = file::list(&folder).collect();
            let found = paths.into_iter().filter_map(read);
            let running = found.filter(|file| known.is_alive(&file.process));
            files.extend(running.map(|file| (file.process.clone(), (file, claude_dir.into()))));
            folders.push(folder);
        }
        self.records.forget_unused();
        self.files.forget_unused();
        Ok(Roster { records, files, folders })
    }

    /// Lists again if a record goes while it is being read, since its successor came first.
    fn read_records(&mut self, folder: &Path) -> io::Result<Vec<Arc<Live>>> {
        let mut records = Vec::new();
        for _ in 0..3 {
            records.clear();
            let mut is_whole = true;
            for path in records_in(folder)? {
                match self.records.get(&path, |path| record::load(path).ok()?.map(Arc::new)) {
                    Some(live) => records.push(live),
                    None => {
                        descriptors::check_for(&path)?;
                        is_whole &= path.exists();
                    }
                }
            }
            if is_whole {
                break;
            }
        }
        Ok(records)
    }
}

fn cannot_read(folder: &Path) -> String {
    format!("cannot read {}", folder.display())
}

fn records_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = match folder.read_dir() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.as_os_str().as_encoded_bytes().ends_with(b".json"));
    Ok(paths)
}

impl Roster {
    pub fn files(&self) -> impl Iterator<Item = &(Arc<SessionFile>, PathBuf)> {
        self.files.values()
    }

    /// The file of a record's process, which may have gone on to another session.
    pub fn file_of(&self, live: &Live) -> Option<&SessionFile> {
        let found = match &live.process {
            Some(process) => self.files.get(process),
            None => self.files().find(|(file, _)| file.session_id == live.session_id),
        };
        found.map(|(file, _)| file.as_ref())
    }

    /// The records that stand for a session now.
    pub fn recorded(
        &self,
        now: Timestamp,
        known: &Known<'_>,
    ) -> impl Iterator<Item = (&Live, &Activity)> {
        let mut latest = HashMap::with_capacity(self.records.len());
        for live in self.records.iter().filter(|live| live.ended.is_none()) {
            let at = latest.entry(&live.process).or_insert(live.active_at);
            *at = live.active_at.max(*at);
        }
        let is_current = move |live: &&Live| {
            let (silence, file) = (clock::between(live.active_at, now), self.file_of(live));
            let Some(process) = &live.process else {
                return live.ended.is_none() && (file.is_some() || silence < ABANDONED);
            };
            let latest = latest.get(&live.process);
            let has_moved_on = match live.ended {
                Some(_) => latest.is_some() || silence >= CHANGEOVER,
                // Its `SessionEnd` never reached us.
                None => {
                    latest > Some(&live.active_at)
                        && file.is_some_and(|file| file.session_id != live.session_id)
                }
            };
            !has_moved_on
                && (file.is_some()
                    || known.is_alive(process)
                    || (process.is_out_of_sight() && silence < ABANDONED))
        };
        let current = self.records.iter().map(Arc::as_ref).filter(is_current);
        current.filter_map(|live| Some((live, live.status.as_ref()?)))
    }
}
