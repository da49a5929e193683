//! Finding the files that may belong to the proof. Paths are relative to the work folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::FilesError;
use super::conventions::{self, Conventions, Kind, OUTPUT_MARKERS, SETTING_FOLDERS};
use super::error::in_time;
use super::mixed::modules::Modules;
use super::protection::Protection;
use crate::sys::git::Deadline;
use crate::workspace::Checkout;

const MAX_ENTRIES: usize = 1_000_000;

#[derive(Clone, Copy)]
pub struct Found {
    pub kind: Option<Kind>,
    pub is_protected: bool,
}

pub struct Walk<'a> {
    pub work_folder: &'a Path,
    pub conventions: &'a Conventions,
    pub protection: &'a Protection,
    /// What git ignored at the start.
    pub ignored: &'a BTreeSet<PathBuf>,
    /// Whether what looks like a build's output or another repository is the project's own.
    pub is_own: &'a dyn Fn(&Path) -> bool,
    /// Our copies, in case the state folder lies in the project.
    pub store: &'a Path,
    pub deadline: Deadline,
}

impl Walk<'_> {
    pub fn run(&self, modules: &mut Modules<'_>) -> Result<BTreeMap<PathBuf, Found>, FilesError> {
        let mut found = self.settings_above();
        // With each folder, whether only protected files count in it.
        let mut folders = vec![(PathBuf::new(), false)];
        let mut seen = 0;
        while let Some((folder, mut only_protected)) = folders.pop() {
            in_time(self.deadline)?;
            let entries = self.entries(&folder)?;
            seen += entries.len();
            if seen > MAX_ENTRIES {
                return Err(FilesError::TooManyFiles(MAX_ENTRIES));
            }
            let is_marker = |path: &Path| {
                path.ends_with(".git") || OUTPUT_MARKERS.iter().any(|name| path.ends_with(name))
            };
            let is_top = folder.as_os_str().is_empty();
            if !is_top && entries.iter().any(|(path, _)| is_marker(path)) && !(self.is_own)(&folder)
            {
                only_protected = true;
                if !self.protection.names(&folder) {
                    continue;
                }
            }
            for (path, is_folder) in entries {
                if path.ends_with(".git") {
                    continue;
                } else if !is_folder {
                    let kind = match self.conventions.kind(&path, (self.is_own)(&path)) {
                        Some(Kind::RustSource) if modules.is_only_for_tests(&path) => {
                            Some(Kind::Test)
                        }
                        kind => kind,
                    };
                    found.extend(self.judge(path, kind, only_protected));
                } else if !self.is_skipped(&path) {
                    folders.push((path, only_protected));
                } else if self.protection.names(&path) {
                    folders.push((path, true));
                }
            }
        }
        Ok(found)
    }

    fn judge(
        &self,
        path: PathBuf,
        kind: Option<Kind>,
        only_protected: bool,
    ) -> Option<(PathBuf, Found)> {
        let is_leftover = kind == Some(Kind::Leftover);
        let is_protected =
            self.protection.covers(&path) && (!is_leftover || self.protection.names(&path));
        let is_setting = matches!(kind, Some(Kind::Setting | Kind::Manifest));
        let counts =
            !only_protected && !is_leftover && (is_setting || !self.ignored.contains(&path));
        let kind = kind.filter(|_| counts);
        (kind.is_some() || is_protected).then_some((path, Found { kind, is_protected }))
    }

    fn is_skipped(&self, folder: &Path) -> bool {
        let holds_settings = SETTING_FOLDERS.iter().any(|name| folder.ends_with(name));
        // Runners look in a `tests/coverage` like in any other folder.
        let is_among_tests = conventions::is_output_folder(folder)
            && self.conventions.kind(folder, false) == Some(Kind::Support);
        (conventions::is_generated(folder, self.is_own) && !is_among_tests)
            || (self.ignored.contains(folder) && !holds_settings && !(self.is_own)(folder))
            || self.work_folder.join(folder).starts_with(self.store)
    }

    /// Each with whether it is a folder. A link is not followed.
    fn entries(&self, folder: &Path) -> Result<Vec<(PathBuf, bool)>, FilesError> {
        let full_path = self.work_folder.join(folder);
        let listed = fs::read_dir(&full_path).and_then(|entries| {
            let entry = |entry: fs::DirEntry| {
                (folder.join(entry.file_name()), entry.file_type().is_ok_and(|kind| kind.is_dir()))
            };
            entries.take(MAX_ENTRIES + 1).map(|read| read.map(entry)).collect()
        });
        match listed {
            // Such as a database's folder. A recorded file in it shows as removed.
            Err(error)
                if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::NotFound)
                    && !folder.as_os_str().is_empty() =>
            {
                Ok(Vec::new())
            }
            listed => listed.map_err(FilesError::reading(&full_path)),
        }
    }

    /// Runners also read settings from the folders above, up to the repository's top.
    fn settings_above(&self) -> BTreeMap<PathBuf, Found> {
        let depth = Checkout::around(self.work_folder).and_then(|checkout| {
            Some(self.work_folder.strip_prefix(checkout.root).ok()?.iter().count())
        });
        let above = (1..=depth.unwrap_or(0)).map(|up| PathBuf::from_iter(vec![".."; up]));
        let folders =
            above.flat_map(|up| SETTING_FOLDERS.map(|name| up.join(name)).into_iter().chain([up]));
        let entries = folders.flat_map(|folder| self.entries(&folder).unwrap_or_default());
        let settings = entries.filter_map(|(path, _)| {
            let kind = self.conventions.kind(&path, false);
            matches!(kind, Some(Kind::Setting | Kind::Manifest))
                .then_some((path, Found { kind, is_protected: false }))
        });
        settings.collect()
    }
}
