//! The proof's files as they were at the start.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::content::Reader;
use super::conventions::{Conventions, Kind};
use super::ignored::ask_git;
use super::mixed::modules::Modules;
use super::mixed::{Mixed, Use};
use super::protection::Protection;
use super::walk::{Found, Walk};
use super::{FilesError, scripts};
use crate::sys::file::{self, Durability};
use crate::sys::git::Deadline;
use crate::sys::record::{self, Record};
use crate::sys::stored_path::StoredPath;

const MAX_FILES: usize = 50_000;
const RECORD: &str = "baseline.json";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    #[serde(skip)]
    pub(super) folder: PathBuf,
    pub(super) work_folder: StoredPath,
    pub(super) check: Option<String>,
    pub(super) protect_globs: Vec<String>,
    /// Files and whole folders.
    pub(super) ignored: Vec<StoredPath>,
    /// Folders and files that look like a build's output, but that git tracks.
    pub(super) own_folders: Vec<StoredPath>,
    pub(super) files: Vec<Recorded>,
}

impl Record for Baseline {}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Recorded {
    pub path: StoredPath,
    pub hash: String,
    pub has_copy: bool,
    pub kind: Option<Kind>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run_by_check: Option<Use>,
    /// It is Rust source that a crate was seen to include.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_in_crate: bool,
}

impl Baseline {
    /// Keeps hashes and copies in `folder`, which is absolute. It also works outside git.
    pub fn record(
        folder: &Path,
        work_folder: &Path,
        check: Option<&str>,
        protect_globs: &[String],
        time_limit: Duration,
    ) -> Result<Self, FilesError> {
        let deadline = Deadline::after(time_limit);
        let protection = &Protection::new(protect_globs)?;
        let work_folder = &work_folder.canonicalize().map_err(FilesError::reading(work_folder))?;
        let conventions = &Conventions::new(check)?;
        let (ignored, own_folders) = ask_git(work_folder, conventions, deadline)?;
        let is_own = &|folder: &Path| own_folders.contains(folder);
        let walk = Walk {
            work_folder,
            conventions,
            protection,
            ignored: &ignored,
            is_own,
            store: folder,
            deadline,
        };
        let mut modules = Modules::new(work_folder);
        let mut found = walk.run(&mut modules)?;
        let mut scripts = scripts::find(work_folder, check, is_own);
        for path in scripts.keys() {
            found.entry(path.clone()).or_insert(Found { kind: None, is_protected: false });
        }
        let files = copy(folder, work_folder, found, &mut scripts, &mut modules, deadline)?;
        let baseline = Self {
            folder: folder.into(),
            work_folder: StoredPath::new(work_folder),
            check: check.map(String::from),
            protect_globs: protect_globs.into(),
            ignored: ignored.iter().map(StoredPath::new).collect(),
            own_folders: own_folders.iter().map(StoredPath::new).collect(),
            files,
        };
        record::save(&folder.join(RECORD), &baseline)
            .map_err(|error| io::Error::other(error.root_cause().to_string()))
            .map_err(FilesError::writing(folder))?;
        Ok(baseline)
    }

    pub fn load(folder: &Path) -> Result<Self, FilesError> {
        let stored =
            record::load::<Self>(&folder.join(RECORD)).map_err(FilesError::DamagedBaseline)?;
        let stored = stored.ok_or_else(|| FilesError::NoBaseline(folder.into()))?;
        Ok(Self { folder: folder.into(), ..stored })
    }

    /// The globs that matched no file at the start, which may be slips.
    pub fn unmatched_globs(&self) -> impl Iterator<Item = &String> {
        self.protect_globs.iter().filter(|glob| {
            Protection::new(std::slice::from_ref(glob))
                .is_ok_and(|one| !self.files.iter().any(|file| one.covers(file.path.as_path())))
        })
    }
}

fn copy(
    folder: &Path,
    work_folder: &Path,
    found: BTreeMap<PathBuf, Found>,
    scripts: &mut BTreeMap<PathBuf, Use>,
    modules: &mut Modules<'_>,
    deadline: Deadline,
) -> Result<Vec<Recorded>, FilesError> {
    if found.values().filter(|found| found.kind != Some(Kind::RustSource)).count() > MAX_FILES {
        return Err(FilesError::TooManyProofFiles(MAX_FILES));
    }
    let (mut files, mut reader) = (Vec::new(), Reader::new(work_folder, deadline));
    for (path, Found { kind, is_protected }) in found {
        let Some(content) = reader.read(&path)? else { continue };
        let is_rust = kind == Some(Kind::RustSource);
        let has_inline_tests = is_rust && Mixed::Rust.has_test_parts(&content.text());
        if is_rust && !has_inline_tests && !is_protected {
            continue;
        }
        let bytes = content.bytes.as_ref().filter(|_| !content.is_link);
        if let Some(bytes) = bytes {
            let copy = copy_path(folder, &content.hash);
            // So that a script that is copied back can be run.
            let mode = if bytes.starts_with(b"#!") { 0o700 } else { 0o600 };
            file::write_atomic(&copy, bytes, mode, Durability::Ordered)
                .map_err(FilesError::writing(&copy))?;
        }
        let (has_copy, run_by_check) = (bytes.is_some(), scripts.remove(&path));
        files.push(Recorded {
            is_in_crate: has_inline_tests && modules.is_compiled(&path),
            path: StoredPath::new(path),
            hash: content.hash,
            has_copy,
            kind,
            run_by_check,
        });
    }
    Ok(files)
}

pub(super) fn copy_path(folder: &Path, hash: &str) -> PathBuf {
    folder.join("copies").join(hash)
}
