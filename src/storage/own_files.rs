//! Which files in the state folder are ours. The folder may be shared, so nothing else is
//! ever removed.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{Store, live_name};
use crate::sys::file;

pub const LOOP_ID_LENGTH: usize = 12;
const FINGERPRINT_LENGTH: usize = 64;
/// Its lines carry no version, so its name does.
pub const TRAIL: &str = "trail-v1.jsonl";
pub const SNAPSHOTS: &str = "snapshots";
pub const JOB_RECORD: &str = "job.json";
pub const WORK_MARK: &str = "work";
const RECORDS_IN_SESSION: [&str; 5] =
    ["loop", "queued-loop", "handoff", "scheduled", "held-requests"];
const OTHERS_IN_SESSION: [&str; 4] = ["task.md", "runs.jsonl", "runs.1.jsonl", TRAIL];

#[derive(Default)]
pub struct Own {
    /// Files, and folders that are wholly ours.
    pub records: Vec<PathBuf>,
    /// To be removed only once they are empty, in this order.
    pub folders: Vec<PathBuf>,
}

pub fn all(store: &Store) -> Own {
    let mut own = of_format_2(store);
    for folder in file::list(&store.sessions_dir()) {
        let Own { records, folders } = of_session(&folder);
        own.records.extend(records);
        own.folders.extend(folders);
    }
    own.folders.push(store.sessions_dir());
    own.add(store.live_dir(), live_records(store));
    own.add(store.loops_dir(), loop_folders(store));
    for folder in [store.open_loops_dir(), store.recent_loops_dir()] {
        own.add(folder.clone(), marks(&folder));
    }
    for folder in [store.projects_dir(), store.trust_dir()] {
        own.add(folder.clone(), named_by_fingerprint(&folder));
    }
    own.add(store.closed_jobs_dir(), job_folders(&store.closed_jobs_dir()));
    let of_worker = [store.worker_path(), store.work_dir().join(WORK_MARK)];
    own.records.extend(of_worker.into_iter().filter(|path| path.is_file()));
    own.folders.extend([
        store.jobs_dir(),
        store.worktrees_dir(),
        store.work_dir(),
        store.worker_dir(),
    ]);
    own.records.extend(store.top_level_files().filter(|path| path.is_file()));
    own.folders.push(store.root().into());
    own
}

/// What only that format kept: an index of names and projects, and how far it had migrated.
pub fn of_format_2(store: &Store) -> Own {
    let (index, notes) =
        (store.root().join("latest-loops"), store.root().join("loop-migration.json"));
    let mut own = Own::default();
    own.add(index.clone(), named_by_fingerprint(&index));
    own.records.extend(notes.is_file().then_some(notes));
    own
}

impl Own {
    pub fn remove(&self) {
        self.records.iter().for_each(|record| _ = file::remove(record));
        self.folders.iter().for_each(|folder| _ = std::fs::remove_dir(folder));
    }

    /// Beside records of ours, a temporary file is what a kill has left of a write.
    fn add(&mut self, folder: PathBuf, records: impl Iterator<Item = PathBuf>) {
        let before = self.records.len();
        self.records.extend(records);
        if self.records.len() > before {
            self.records.extend(unfinished_in(&folder));
        }
        self.folders.push(folder);
    }
}

/// Nothing, unless the folder is named as Claude Code names a session or has a record of ours.
pub fn of_session(folder: &Path) -> Own {
    let is_record = |path: &PathBuf| {
        let name = name(path);
        is_record_named(name, |stem| RECORDS_IN_SESSION.contains(&stem))
            || OTHERS_IN_SESSION.contains(&name)
            || name.starts_with("unsaved-stop.") // Of format 2.
            || is_temporary(name)
    };
    let subfolders = [SNAPSHOTS, "loops"].map(|name| folder.join(name));
    let numbered = subfolders.iter().flat_map(|folder| file::list(folder)).filter(|path| {
        is_record_named(name(path), |stem| stem.parse::<u64>().is_ok()) || is_temporary(name(path))
    });
    let records: Vec<PathBuf> = file::list(folder).filter(is_record).chain(numbered).collect();
    let is_session = uuid::Uuid::try_parse(name(folder)).is_ok()
        || records.iter().any(|path| path.ends_with(TRAIL) || is_about(path, name(folder)));
    if !is_session || folder.is_symlink() {
        return Own::default();
    }
    Own { records, folders: subfolders.into_iter().chain([folder.into()]).collect() }
}

pub fn live_records(store: &Store) -> impl Iterator<Item = PathBuf> + use<> {
    let is_live = |stem: &str| live_name(Path::new(&format!("{stem}.json"))).is_some();
    file::list(&store.live_dir()).filter(move |path| is_record_named(name(path), is_live))
}

pub fn loop_folders(store: &Store) -> impl Iterator<Item = PathBuf> + use<> {
    // A loop that was never started has only the later ones.
    const SIGNS: [&str; 4] = ["history.jsonl", "checkpoints", "proof-files", "plan.json"];
    file::list(&store.loops_dir()).filter(|folder| {
        is_hex(name(folder), LOOP_ID_LENGTH) && SIGNS.iter().any(|sign| folder.join(sign).exists())
    })
}

pub fn job_folders(within: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    marks(within).filter(|folder| folder.join(JOB_RECORD).exists())
}

pub fn marks(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    file::list(folder).filter(|path| is_hex(name(path), LOOP_ID_LENGTH))
}

pub fn named_by_fingerprint(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let is_fingerprint = |stem: &str| is_hex(stem, FINGERPRINT_LENGTH);
    file::list(folder).filter(move |path| is_record_named(name(path), is_fingerprint))
}

pub fn is_hex(name: &str, length: usize) -> bool {
    name.len() == length && name.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// `<stem>.json`, or what that becomes when it is set aside.
fn is_record_named(name: &str, is_stem: impl Fn(&str) -> bool) -> bool {
    let set_aside = || Some(name.strip_suffix(".damaged")?.rsplit_once('.')?.0);
    name.strip_suffix(".json").or_else(set_aside).is_some_and(is_stem)
}

/// The temporary files in a folder that is wholly ours.
pub fn temporaries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    file::list(folder).filter(|path| is_temporary(name(path)))
}

/// The temporary files in the folders that hold one record for each process or project.
pub fn unfinished_records(store: &Store) -> impl Iterator<Item = PathBuf> + use<> {
    // Other programs are likeliest to write at the top, and an empty file could be anyone's.
    let has_content = |path: &PathBuf| path.metadata().is_ok_and(|file| file.len() > 0);
    let at_top = unfinished_in(store.root()).filter(has_content);
    let folders = [store.live_dir(), store.projects_dir(), store.trust_dir()];
    folders.into_iter().flat_map(|folder| unfinished_in(&folder)).chain(at_top)
}

/// In a folder that may be shared, the temporary files that are empty or start as a record does.
fn unfinished_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    temporaries(folder).filter(|path| {
        let Ok(Some(content)) = file::read(path, 1 << 20) else { return false };
        let fields = content.strip_prefix(b"{").map(<[u8]>::trim_ascii_start);
        content.is_empty() || fields.is_some_and(|fields| fields.starts_with(b"\"version\""))
    })
}

pub fn temporaries_of_session(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    of_session(folder).records.into_iter().filter(|path| is_temporary(name(path)))
}

/// As the `tempfile` crate names its files.
fn is_temporary(name: &str) -> bool {
    let is_random = |part: &str| part.len() == 6 && part.bytes().all(|c| c.is_ascii_alphanumeric());
    name.strip_prefix(".tmp").is_some_and(is_random)
}

fn is_about(record: &Path, session: &str) -> bool {
    #[derive(Deserialize)]
    struct Header {
        #[serde(rename = "version")]
        _version: u32,
        session_id: String,
    }
    let json = file::read(record, 32 << 20).ok().flatten().unwrap_or_default();
    serde_json::from_slice::<Header>(&json).is_ok_and(|header| header.session_id == session)
}
