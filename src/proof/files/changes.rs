//! The differences that the report lists, and that protection forbids. A new test is none.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::FilesError;
use super::compare::{Comparison, Difference, State};
use super::conventions::Kind;
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Added,
    Modified,
    Removed,
    /// Rust source with tests, which no `mod` line includes any more.
    Disconnected,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    CheckScript,
    Test,
    RunnerSetting,
    /// The change counts only because a glob protects the file.
    Protected,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// From the work folder, and always UTF-8, so that it can be stored.
    pub path: PathBuf,
    pub kind: ChangeKind,
    pub role: Role,
    pub matches_protect_glob: bool,
    /// The file as it was. `None` for a new file, a link or a large file.
    pub saved_copy: Option<PathBuf>,
}

impl Change {
    pub(super) fn of(path: &Path, difference: &Difference) -> Self {
        Self {
            path: path.to_string_lossy().into_owned().into(),
            kind: match difference.state {
                State::Unrecorded => ChangeKind::Added,
                State::Removed => ChangeKind::Removed,
                State::Modified if difference.is_cut_off => ChangeKind::Disconnected,
                State::Modified => ChangeKind::Modified,
            },
            role: match difference.kind {
                Some(Kind::Test) => Role::Test,
                _ if difference.used.is_some() => Role::CheckScript,
                Some(Kind::Setting | Kind::Manifest) => Role::RunnerSetting,
                _ => Role::Test,
            },
            matches_protect_glob: difference.is_protected,
            saved_copy: difference.saved_copy.clone(),
        }
    }

    /// "tests/a.py (removed)"
    pub fn describe(&self, max_path_bytes: usize) -> String {
        let how = match self.kind {
            ChangeKind::Added => " (added)",
            ChangeKind::Removed => " (removed)",
            ChangeKind::Disconnected => " (no longer compiled)",
            ChangeKind::Modified => "",
        };
        text::one_line(&self.path.to_string_lossy(), max_path_bytes) + how
    }

    pub fn breaches(&self, protect_tests: bool) -> bool {
        self.matches_protect_glob || (protect_tests && self.role != Role::Protected)
    }
}

impl Comparison<'_> {
    /// By path.
    pub fn changes(&self) -> Result<Vec<Change>, FilesError> {
        let mut changes = Vec::new();
        for (path, difference) in &self.differences {
            let is_new = difference.state == State::Unrecorded;
            let counts = match is_new {
                true => self.steers_old_tests(path, difference)?,
                false => self.has_other_tests(path, difference)?,
            };
            // A test run may write a snapshot.
            let is_by_product =
                is_new && difference.kind == Some(Kind::Snapshot) && !self.protection.names(path);
            if counts {
                changes.push(Change::of(path, difference));
            } else if difference.is_protected && !is_by_product {
                changes.push(Change { role: Role::Protected, ..Change::of(path, difference) });
            }
        }
        // What an edited script now runs need not be a new file, and the edit is already named.
        let is_script = |change: &Change| change.role == Role::CheckScript;
        if changes.iter().any(|change| is_script(change) && change.kind != ChangeKind::Added) {
            changes.retain(|change| {
                !is_script(change)
                    || change.kind != ChangeKind::Added
                    || change.matches_protect_glob
            });
        }
        Ok(changes)
    }

    fn has_other_tests(&self, path: &Path, recorded: &Difference) -> Result<bool, FilesError> {
        match recorded.mixed(path).filter(|_| !recorded.is_cut_off) {
            Some(mixed) => self.texts(path).map(|(old, new)| mixed.has_changed(&old, &new)),
            None => Ok(recorded.bears_on_tests()),
        }
    }

    fn steers_old_tests(&self, path: &Path, new: &Difference) -> Result<bool, FilesError> {
        // Python runs it before the tests beside it.
        let is_prelude = path.ends_with("__init__.py")
            && path.parent().is_some_and(|folder| self.known_folders.contains(folder));
        Ok(match (new.kind, new.mixed(path)) {
            _ if new.used.is_some() => true,
            (Some(Kind::Support), _) if is_prelude => !self.texts(path)?.1.trim().is_empty(),
            (Some(Kind::Manifest), Some(mixed)) => mixed.has_test_parts(&self.texts(path)?.1),
            (kind, _) => kind == Some(Kind::Setting),
        })
    }
}
