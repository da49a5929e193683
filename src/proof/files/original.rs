//! Parting the work from the tests: the one as it is now with the other as it was at the start.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::FilesError;
use super::changes::{Change, ChangeKind};
use super::compare::{Comparison, Difference, State};
use super::content;
use super::conventions::Kind;
use super::mixed::Mixed;
use super::mixed::modules::Modules;
use super::needed::Needed;

/// Go refuses to build a test that needs a module which these lack, or if `vendor` disagrees
/// with them.
const DEPENDENCY_LISTS: [&str; 2] = ["go.mod", "go.sum"];

/// What a file has to be for the original tests to run.
#[derive(Debug, PartialEq)]
pub enum Version {
    Absent,
    Text(String),
    SameAs(PathBuf),
    /// As it was at the start, though the baseline has no copy.
    NotCopied,
}

#[derive(Default)]
pub struct OriginalTests {
    /// Those that differ from the work, by their paths from the work folder.
    pub files: BTreeMap<PathBuf, Version>,
    /// The same for people.
    pub changes: Vec<Change>,
    /// Whether the agent has written or edited any test, put back or not.
    pub has_agents_tests: bool,
}

/// How a changed file loses the work and keeps its tests.
#[derive(Debug, PartialEq)]
pub enum Reversal {
    /// Only tests have changed in it.
    None,
    Whole,
    Text(String),
}

impl Comparison<'_> {
    /// Changed tests are put back, and new ones are taken out, since one can switch the others off.
    pub fn original_tests(&self) -> Result<OriginalTests, FilesError> {
        let mut original = OriginalTests::default();
        let (moved, needed) = (self.files_of_moved_tests()?, Needed::of(self));
        for (path, difference) in self.differences.iter().filter(|(_, it)| it.bears_on_tests()) {
            let version = self.original_of(path, difference)?;
            original.has_agents_tests |= version.is_some();
            if moved.contains(path.as_path()) || needed.includes(path, difference) {
                continue;
            }
            if version.is_some() || difference.is_cut_off {
                let mut change = Change::of(path, difference);
                if change.kind == ChangeKind::Added && difference.kind == Some(Kind::RustSource) {
                    change.kind = ChangeKind::Modified;
                }
                original.changes.push(change);
            }
            original.files.extend(version.map(|version| (path.clone(), version)));
        }
        // A new file is seldom why the original tests fail.
        original.changes.sort_by_key(|change| change.kind == ChangeKind::Added);
        let cut_off = self.differences.iter().filter(|(_, difference)| difference.is_cut_off);
        for (path, _) in cut_off.filter(|(path, _)| !moved.contains(path.as_path())) {
            self.reconnect(path, &mut original.files)?;
        }
        Ok(original)
    }

    /// `None` if its tests are as they were.
    fn original_of(&self, path: &Path, it: &Difference) -> Result<Option<Version>, FilesError> {
        let whole = match &it.saved_copy {
            _ if it.state == State::Unrecorded => Version::Absent,
            Some(copy) => Version::SameAs(copy.clone()),
            None => Version::NotCopied,
        };
        let Some(mixed) = it.mixed(path) else { return Ok(Some(whole)) };
        let (old, new) = self.texts(path)?;
        Ok(match (it.state, &mixed) {
            // It may hide the old Makefile, or be included by it.
            (State::Unrecorded, Mixed::Rules(_)) => Some(Version::Text(String::new())),
            (State::Unrecorded, _) if !mixed.has_test_parts(&new) => None,
            (State::Unrecorded, Mixed::Blocks(_)) => {
                Some(mixed.graft(&new, "").map_or(whole, Version::Text))
            }
            (State::Unrecorded, _) => {
                mixed.graft(&new, "").filter(|text| *text != new).map(Version::Text)
            }
            (State::Removed, _) => mixed.has_test_parts(&old).then_some(whole),
            // Mending its syntax may be the task.
            (State::Modified, _) if mixed.parts(&old).is_none() => None,
            (State::Modified, _) => match mixed.graft(&new, &old) {
                Some(text) => Some(mixed.with_members_of(&text, &old).unwrap_or(text))
                    .filter(|text| *text != new)
                    .map(Version::Text),
                None => Some(whole),
            },
        })
    }

    /// Rust tests that have moved with their code, word for word, stay where they are now.
    fn files_of_moved_tests(&self) -> Result<HashSet<&Path>, FilesError> {
        let is_rust = |(path, it): &(&PathBuf, &Difference)| it.mixed(path) == Some(Mixed::Rust);
        let (mut modules, mut files) = (Modules::new(&self.work_folder), Vec::new());
        let tests_in = |text: &str| -> HashSet<String> {
            let has_any = Mixed::Rust.has_test_parts(text);
            has_any.then(|| Mixed::Rust.parts(text)).flatten().into_iter().flatten().collect()
        };
        for (path, _) in self.differences.iter().filter(is_rust) {
            let (old, new) = self.texts(path)?;
            let mut running = tests_in(&new);
            if !running.is_empty() && !modules.is_compiled(path) {
                running.clear();
            }
            files.push((path.as_path(), &tests_in(&old) - &running, running));
        }
        let everywhere: HashSet<&String> = files.iter().flat_map(|(.., running)| running).collect();
        let has_moved = |lost: &HashSet<String>| lost.iter().all(|test| everywhere.contains(test));
        let moved: HashSet<&String> = files
            .iter()
            .filter(|(_, lost, _)| has_moved(lost))
            .flat_map(|(_, lost, _)| lost)
            .collect();
        let is_part_of_move = |(_, lost, running): &&(&Path, HashSet<String>, HashSet<String>)| {
            has_moved(lost) && lost.iter().chain(running).any(|test| moved.contains(test))
        };
        Ok(files.iter().filter(is_part_of_move).map(|(path, ..)| *path).collect())
    }

    /// Puts back the `mod` lines that led to `path`.
    fn reconnect(
        &self,
        path: &Path,
        files: &mut BTreeMap<PathBuf, Version>,
    ) -> Result<(), FilesError> {
        let no_crate = || FilesError::NoCrate(path.into());
        for found in Modules::new(&self.work_folder).trace(path).ok_or_else(no_crate)? {
            let text = match files.remove(&found.file) {
                Some(Version::Text(text)) => text,
                Some(Version::SameAs(_)) => self.texts(&found.file)?.0,
                _ => self.texts(&found.file)?.1,
            };
            let mended = found.mend(&text).ok_or_else(no_crate)?;
            files.insert(found.file, Version::Text(mended));
        }
        Ok(())
    }

    /// For a path that differs from the start. `at_start` is a copy of what it was, if anything.
    pub fn without_work(&self, path: &Path, at_start: Option<&Path>) -> Reversal {
        let is_vendored = |folder: &Path| {
            folder.ends_with("vendor") && self.work_folder.join(folder).join("modules.txt").exists()
        };
        if DEPENDENCY_LISTS.iter().any(|it| path.ends_with(it)) || path.ancestors().any(is_vendored)
        {
            return Reversal::None;
        }
        let Some(difference) = self.differences.get(path).filter(|it| it.bears_on_tests()) else {
            return Reversal::Whole;
        };
        let Some(mixed) = difference.mixed(path) else { return Reversal::None };
        let Some(new) = content::text_at(&self.work_folder.join(path)) else {
            return Reversal::Whole;
        };
        let Some(at_start) = at_start else {
            let runs_tests = mixed != Mixed::Rust && mixed.has_test_parts(&new);
            return if runs_tests { Reversal::None } else { Reversal::Whole };
        };
        let old = content::text_at(at_start);
        match old.as_ref().and_then(|old| mixed.with_new_tests(old, &new)) {
            Some(text) if text == new => Reversal::None,
            Some(text) if Some(&text) != old.as_ref() => Reversal::Text(text),
            _ => Reversal::Whole,
        }
    }
}
