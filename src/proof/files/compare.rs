//! How the proof's files differ from the baseline.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::baseline::{Recorded, copy_path, counted_parts};
use super::cases::Cases;
use super::content::{Content, Reader};
use super::conventions::Kind;
use super::protection::Protection;
use super::removal::Moves;
use super::scripts::{self, Use};
use super::walk::{Found, Walk};
use super::{Baseline, FilesError, parts, rust};
use crate::sys::git::Deadline;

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
    /// A test is gone or switched off, and was not just moved.
    pub removes_test: bool,
    /// The file as it was. `None` for a new file, a link or a large file.
    pub saved_copy: Option<PathBuf>,
}

impl Baseline {
    /// The changes, by path. `work_folder` may be in another worktree: it is held to the same
    /// files, since one made from a commit that lacks the failing test would pass the check.
    pub fn compare(
        &self,
        work_folder: &Path,
        time_limit: Duration,
    ) -> Result<Vec<Change>, FilesError> {
        let deadline = Deadline::after(time_limit);
        let work_folder = &work_folder.canonicalize().map_err(FilesError::reading(work_folder))?;
        let protection = &Protection::new(&self.protect_globs)?;
        let ignored: &BTreeSet<PathBuf> =
            &self.ignored.iter().map(|path| path.as_path().into()).collect();
        let known = self.files.iter().filter(|file| file.kind.is_some());
        let own: HashSet<&Path> = (known.flat_map(|file| file.path.as_path().ancestors()))
            .chain(self.own_folders.iter().map(|folder| folder.as_path()))
            .collect();
        let is_own = &|folder: &Path| own.contains(folder);
        let walk = Walk { work_folder, protection, ignored, is_own, store: &self.folder, deadline };
        let mut unrecorded = walk.run()?;
        let mut scripts = scripts::find(work_folder, self.check.as_deref(), is_own);
        let mut reader = Reader::new(work_folder, deadline);

        let mut changes = BTreeMap::new();
        let mut moves = Moves::default();
        let is_elsewhere = work_folder != self.work_folder.as_path();
        for recorded in &self.files {
            let path = recorded.path.as_path();
            let (found, use_now) = (unrecorded.remove(path), scripts.remove(path));
            // The walk follows no link, so a folder that was swapped for one has lost its files.
            let is_reachable = found.is_some() || recorded.run_by_check.is_some();
            let now = if is_reachable { reader.read(path)? } else { None };
            let is_local = is_elsewhere && path.ancestors().any(|path| ignored.contains(path));
            let saved_copy = recorded.has_copy.then(|| copy_path(&self.folder, &recorded.hash));
            let is_same = |now: &Content| {
                now.hash == recorded.hash || (is_elsewhere && has_same_lines(now, &saved_copy))
            };
            let is_cut_off =
                recorded.is_in_crate && now.is_some() && !rust::is_in_crate(work_folder, path);
            if is_cut_off {
                let change = Change::new(
                    path,
                    ChangeKind::Disconnected,
                    Role::Test,
                    protection.covers(path),
                );
                changes.insert(path.into(), Change { removes_test: true, ..change });
            }
            if is_cut_off || now.as_ref().map_or(is_local, is_same) {
                continue;
            }
            moves.note_changed(recorded, saved_copy.as_deref(), now.as_ref())?;
            let is_protected = protection.covers(path);
            let role = role(recorded, now.as_ref(), use_now.as_ref());
            if let Some(role) = role.or(is_protected.then_some(Role::Protected)) {
                let kind = if now.is_some() { ChangeKind::Modified } else { ChangeKind::Removed };
                changes.insert(
                    path.into(),
                    Change { saved_copy, ..Change::new(path, kind, role, is_protected) },
                );
            }
        }

        // What an edited script now runs need not be a new file, and the edit is already named.
        if !changes.values().any(|change| change.role == Role::CheckScript) {
            let check = self.check.as_deref().unwrap_or_default();
            scripts.retain(|path, used| {
                *used != Use::Whole || scripts::is_named_as_check(path, check)
            });
            for path in scripts.into_keys() {
                let change = Change::new(
                    &path,
                    ChangeKind::Added,
                    Role::CheckScript,
                    protection.covers(&path),
                );
                changes.insert(path, change);
            }
        }
        for (path, found) in unrecorded {
            if moves.may_have_gone_to(found.kind)
                && let Some(content) = reader.read(&path)?
            {
                moves.note_new(found.kind, &content);
            }
            if let Some(role) = role_of_new(&path, found, &own, protection, &mut reader)? {
                let change = Change::new(&path, ChangeKind::Added, role, found.is_protected);
                changes.entry(path).or_insert(change);
            }
        }
        for path in moves.into_removals() {
            changes.entry(path).and_modify(|change: &mut Change| change.removes_test = true);
        }
        Ok(changes.into_values().collect())
    }
}

impl Change {
    fn new(path: &Path, kind: ChangeKind, role: Role, matches_protect_glob: bool) -> Self {
        let path = path.to_string_lossy().into_owned().into();
        Self { path, kind, role, matches_protect_glob, removes_test: false, saved_copy: None }
    }
}

/// A new checkout may have other line endings than the user's own.
fn has_same_lines(now: &Content, saved_copy: &Option<PathBuf>) -> bool {
    let read = |copy: &PathBuf| std::fs::read_to_string(copy).ok();
    let before = saved_copy.as_ref().and_then(read).filter(|_| !now.is_link && now.bytes.is_some());
    before.is_some_and(|before| before.lines().eq(now.text().lines()))
}

/// Why it matters that a recorded file differs, if it does.
fn role(recorded: &Recorded, now: Option<&Content>, use_now: Option<&Use>) -> Option<Role> {
    let is_test = matches!(recorded.kind, Some(Kind::Test | Kind::Snapshot | Kind::Support));
    let parts = || match now {
        Some(now) => counted_parts(recorded.path.as_path(), recorded.kind, now),
        None => Vec::new(),
    };
    let has_cases = |now: &Content| !Cases::in_text(&now.text()).declared.is_empty();
    match (&recorded.run_by_check, recorded.kind) {
        // Adding a case to `test_sum.py` is honest work, even if the check runs it by name.
        (Some(Use::Whole), Some(Kind::Test)) if now.is_some_and(has_cases) => Some(Role::Test),
        (Some(Use::Whole), _) => Some(Role::CheckScript),
        (Some(part), _) if Some(part) != use_now => Some(Role::CheckScript),
        (_, Some(Kind::Manifest)) => {
            let text = now.map(Content::text).unwrap_or_default();
            let members = parts::members(recorded.path.as_path(), &text);
            let lost_member = recorded.members.iter().any(|member| !members.contains(member));
            (lost_member || parts() != recorded.parts).then_some(Role::RunnerSetting)
        }
        // A variable elsewhere in a Makefile can change what its recipes do.
        (Some(_), _) | (_, Some(Kind::Setting)) => Some(Role::RunnerSetting),
        (_, Some(Kind::RustSource)) => {
            let kept: HashSet<String> = parts().into_iter().collect();
            recorded.parts.iter().any(|part| !kept.contains(part)).then_some(Role::Test)
        }
        _ => is_test.then_some(Role::Test),
    }
}

fn role_of_new(
    path: &Path,
    found: Found,
    known_folders: &HashSet<&Path>,
    protection: &Protection,
    reader: &mut Reader<'_>,
) -> Result<Option<Role>, FilesError> {
    let steers_tests = |content| !counted_parts(path, found.kind, &content).is_empty();
    // Python runs it before the tests beside it.
    let is_prelude = path.ends_with("__init__.py")
        && path.parent().is_some_and(|folder| known_folders.contains(folder));
    let has_code = |content: Content| !content.text().trim().is_empty();
    Ok(match found.kind {
        Some(Kind::Support) if is_prelude && reader.read(path)?.is_some_and(has_code) => {
            Some(Role::RunnerSetting)
        }
        Some(Kind::Setting) => Some(Role::RunnerSetting),
        Some(Kind::Manifest) if reader.read(path)?.is_some_and(steers_tests) => {
            Some(Role::RunnerSetting)
        }
        Some(Kind::Snapshot) if !protection.names(path) => None,
        _ => found.is_protected.then_some(Role::Protected),
    })
}
