//! Which of the proof's files differ from the baseline.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::baseline::{Recorded, copy_path};
use super::content::{self, Content, Reader};
use super::conventions::{Conventions, Kind};
use super::error::in_time;
use super::mixed::modules::Modules;
use super::mixed::{Mixed, Use};
use super::protection::Protection;
use super::walk::Walk;
use super::{Baseline, FilesError, scripts};
use crate::sys::git::Deadline;

pub struct Comparison<'a> {
    pub(super) baseline: &'a Baseline,
    pub(super) work_folder: PathBuf,
    pub(super) protection: Protection,
    /// Those that held some of the proof's files at the start.
    pub(super) known_folders: HashSet<&'a Path>,
    /// By their paths from the work folder.
    pub(super) differences: BTreeMap<PathBuf, Difference>,
    deadline: Deadline,
}

pub(super) struct Difference {
    pub state: State,
    pub kind: Option<Kind>,
    pub used: Option<Use>,
    pub is_protected: bool,
    /// The file as it was. `None` for a new file, a link or a large file.
    pub saved_copy: Option<PathBuf>,
    /// It is Rust source that a crate included at the start, and includes no more.
    pub is_cut_off: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    /// It is new, or Rust source that had no tests.
    Unrecorded,
    Modified,
    Removed,
}

impl Baseline {
    /// `work_folder` may be in another worktree: it is held to the same files, since one made
    /// from a commit that lacks the failing test would pass the check.
    pub fn compare(
        &self,
        work_folder: &Path,
        time_limit: Duration,
    ) -> Result<Comparison<'_>, FilesError> {
        let (deadline, check) = (Deadline::after(time_limit), self.check.as_deref());
        let work_folder = &work_folder.canonicalize().map_err(FilesError::reading(work_folder))?;
        let (conventions, protection) =
            (&Conventions::new(check)?, Protection::new(&self.protect_globs)?);
        let ignored: &BTreeSet<PathBuf> =
            &self.ignored.iter().map(|path| path.as_path().into()).collect();
        let known = self.files.iter().filter(|file| file.kind.is_some());
        let own: HashSet<&Path> = (known.flat_map(|file| file.path.as_path().ancestors()))
            .chain(self.own_folders.iter().map(|folder| folder.as_path()))
            .collect();
        let (is_own, store) = (&|path: &Path| own.contains(path), &self.folder);
        let walk = Walk {
            work_folder,
            conventions,
            protection: &protection,
            ignored,
            is_own,
            store,
            deadline,
        };
        let (mut reader, mut modules) =
            (Reader::new(work_folder, deadline), Modules::new(work_folder));
        let (mut unrecorded, mut scripts) =
            (walk.run(&mut modules)?, scripts::find(work_folder, check, is_own));

        let mut differences = BTreeMap::new();
        let is_elsewhere = work_folder != self.work_folder.as_path();
        for Recorded { path, hash, has_copy, kind, run_by_check, is_in_crate } in &self.files {
            let path = path.as_path();
            scripts.remove(path);
            // The walk follows no link, so a folder that was swapped for one has lost its files.
            let is_reachable = unrecorded.remove(path).is_some() || run_by_check.is_some();
            let now = if is_reachable { reader.read(path)? } else { None };
            let is_local = is_elsewhere && path.ancestors().any(|path| ignored.contains(path));
            let saved_copy = has_copy.then(|| copy_path(&self.folder, hash));
            let is_same = |now: &Content| {
                now.hash == *hash || (is_elsewhere && has_same_lines(now, saved_copy.as_deref()))
            };
            let is_cut_off = *is_in_crate && !modules.is_compiled(path);
            if is_cut_off || !now.as_ref().map_or(is_local, is_same) {
                let state = if now.is_some() { State::Modified } else { State::Removed };
                let (kind, used, is_protected) =
                    (*kind, run_by_check.clone(), protection.covers(path));
                let difference =
                    Difference { state, kind, used, is_protected, saved_copy, is_cut_off };
                differences.insert(path.to_owned(), difference);
            }
        }

        let new = |kind, is_protected| Difference {
            state: State::Unrecorded,
            kind,
            used: None,
            is_protected,
            saved_copy: None,
            is_cut_off: false,
        };
        let found = unrecorded.into_iter();
        differences.extend(found.map(|(path, found)| (path, new(found.kind, found.is_protected))));
        for (path, used) in scripts {
            if used != Use::Whole || scripts::is_named_as_check(&path, check.unwrap_or_default()) {
                let unknown = new(None, protection.covers(&path));
                differences.entry(path).or_insert(unknown).used = Some(used);
            }
        }
        let work_folder = work_folder.clone();
        Ok(Comparison {
            baseline: self,
            work_folder,
            protection,
            known_folders: own,
            differences,
            deadline,
        })
    }
}

/// A new checkout may have other line endings than the user's own.
fn has_same_lines(now: &Content, saved_copy: Option<&Path>) -> bool {
    let before = saved_copy.and_then(|copy| std::fs::read_to_string(copy).ok());
    let before = before.filter(|_| !now.is_link && now.bytes.is_some());
    before.is_some_and(|before| before.lines().eq(now.text().lines()))
}

impl Difference {
    /// If not, it is watched only because a glob protects it.
    pub fn bears_on_tests(&self) -> bool {
        self.kind.is_some() || self.used.is_some()
    }

    /// `None` if all of it counts, as it does when there is no copy to compare its parts with.
    pub fn mixed(&self, path: &Path) -> Option<Mixed> {
        let has_start = self.state == State::Unrecorded || self.saved_copy.is_some();
        Mixed::of(path, self.kind, self.used.as_ref()).filter(|_| has_start)
    }
}

impl Comparison<'_> {
    /// At the start and now. Each is empty where there is no such file.
    pub(super) fn texts(&self, path: &Path) -> Result<(String, String), FilesError> {
        in_time(self.deadline)?;
        let saved_copy = self.differences.get(path).and_then(|found| found.saved_copy.as_deref());
        let read = |copy: &Path| {
            content::text_at(copy)
                .ok_or_else(|| FilesError::NoBaseline(self.baseline.folder.clone()))
        };
        let now = content::text_at(&self.work_folder.join(path));
        Ok((saved_copy.map(read).transpose()?.unwrap_or_default(), now.unwrap_or_default()))
    }
}
