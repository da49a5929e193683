//! Bringing the index up to date. Each path that may have changed is copied, noted or left out.

use std::collections::{BTreeMap, HashSet};
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::thread;

use super::Recording;
use super::incoming::on_disk;
use crate::claude::host::stubs;
use crate::storage::Store as StateFolder;
use crate::sys::file;
use crate::sys::git::{self, Call, GitError};
use crate::sys::stored_path::StoredPath;
use crate::workspace::entry::{Difference, Entry, look_at, size_and_time};
use crate::workspace::index::Index;
use crate::workspace::originals::Originals;
use crate::workspace::{Checkout, CheckpointError};

/// For all the copies of one loop.
pub const CAP_BYTES: u64 = 256 << 20;
const MAX_FILE_BYTES: u64 = 8 << 20;
/// A file may take one part in so many of the room that is left, so data cannot crowd out source.
const SHARES_OF_ROOM: u64 = 8;
/// The clock is read after so many files.
const BATCH: usize = 2000;

enum Fate {
    Copy(Metadata),
    Note(String),
    Absent,
}

impl Recording<'_> {
    /// Tells whether room or time ran out.
    pub(super) fn update(&mut self) -> Result<bool, CheckpointError> {
        self.drop_newly_ignored()?;
        let originals = Originals::load(&self.store.folder, &self.checkout.root)?;
        self.take_in_changes(self.room(), Some(&originals))
    }

    pub(super) fn room(&self) -> u64 {
        CAP_BYTES.saturating_sub(self.ledger.stored_bytes)
    }

    /// `originals` is `None` for the first checkpoint.
    pub(super) fn take_in_changes(
        &mut self,
        room: u64,
        originals: Option<&Originals>,
    ) -> Result<bool, CheckpointError> {
        self.open_up_folders()?;
        let (mut edits, mut to_copy) = (Vec::new(), Vec::new());
        for (path, is_in_index) in self.candidates()? {
            let fate = self.fate_of(&path, is_in_index, originals)?;
            match (is_in_index, &fate) {
                (false, Fate::Absent) => continue,
                (true, Fate::Absent) => self.worktree.lose(&path),
                (false, _) => self.worktree.gain(&path),
                (true, _) => {}
            }
            match fate {
                Fate::Copy(found) => to_copy.push((path, found)),
                Fate::Note(facts) => edits.push((path, Some(facts))),
                Fate::Absent => edits.push((path, None)),
            }
        }
        let uncopied = self.copy_smallest_first(to_copy, room)?;
        let is_full = !uncopied.is_empty();
        edits.extend(uncopied.into_iter().map(|(path, found)| (path, Some(size_and_time(&found)))));

        let noted = edits.iter().filter(|(_, facts)| facts.is_some());
        self.worktree.noted = noted.map(|(path, _)| StoredPath::new(path)).collect();
        let note = |facts| Entry::note(facts, self.store.id_length());
        self.index.edit(edits.into_iter().map(|(path, facts)| (path, facts.map(note))))?;
        Ok(is_full)
    }

    /// Each with whether the index has it. No file is read for this, not even one that was touched.
    fn candidates(&self) -> Result<BTreeMap<PathBuf, bool>, GitError> {
        let index = &self.index;
        let changed =
            || index.git(&["diff-files", "-z", "--raw", "--ignore-submodules=dirty"], &[]);
        // The two halves of `git status`, side by side.
        let (changed, untracked) = thread::scope(|scope| {
            let beside = thread::Builder::new().spawn_scoped(scope, changed);
            let untracked = index.list(&["--others", "--exclude-standard"]);
            (beside.ok().and_then(|thread| thread.join().ok()).unwrap_or_else(changed), untracked)
        });
        let own = own_paths(&self.checkout.root);
        let is_wanted = |path: &PathBuf| {
            let is_ignored = self.worktree.is_ignored(path)
                || (is_listed_as_folder(path)
                    && self.worktree.ignored_folders.contains(path.as_path()));
            !is_ignored && !own.iter().any(|own| path.starts_with(own))
        };
        let untracked = self.look_into_folders_of_start(untracked?)?;
        // Another repository is listed as a folder, with a slash that its entry must not have.
        let untracked = untracked.into_iter().filter(is_wanted).map(|path| path.iter().collect());
        let stored = |path: &StoredPath| path.as_path().to_owned();
        // A file of the start counts when it is back, even if it is one that git would ignore.
        let new = untracked.chain(self.worktree.missing.iter().map(stored));
        let changed = Difference::list(&changed?).into_iter().map(|change| change.path);
        let known = changed.chain(self.worktree.noted.iter().map(stored));
        Ok(new.map(|path| (path, false)).chain(known.map(|path| (path, true))).collect())
    }

    /// A folder with files of the start stays a folder after a `git init`, so that they can come
    /// back. Git looks into such a folder only if the index has some entry there.
    fn look_into_folders_of_start(&self, listed: Vec<PathBuf>) -> Result<Vec<PathBuf>, GitError> {
        let held_files = |path: &PathBuf| {
            let mut missing = self.worktree.missing.iter().flat_map(|file| file.as_path().parent());
            is_listed_as_folder(path) && missing.any(|folder| folder.starts_with(path))
        };
        let (folders, mut files): (Vec<_>, Vec<_>) = listed.into_iter().partition(held_files);
        if folders.is_empty() {
            return Ok(files);
        }
        let index = Index { path: self.incoming.path().join("folders"), ..self.index.clone() };
        let entry = Entry::note("", self.store.id_length());
        index.edit(folders.iter().map(|at| (at.join(&entry.id), Some(entry.clone()))))?;
        let all = index.list(&["--others", "--exclude-standard"])?.into_iter();
        files.extend(all.filter(|path| folders.iter().any(|folder| path.starts_with(folder))));
        Ok(files)
    }

    fn fate_of(
        &mut self,
        path: &Path,
        is_in_index: bool,
        originals: Option<&Originals>,
    ) -> Result<Fate, GitError> {
        let full_path = self.checkout.root.join(path);
        let Some(found) = look_at(&self.checkout.root, path) else { return Ok(Fate::Absent) };
        if found.is_dir() && self.is_noted_as_a_whole(path) {
            return Ok(Fate::Note(self.state_of_repository(&full_path)?));
        }
        let is_stub = stubs::is_mount_point(&found)
            || (originals.is_some() && stubs::is_placeholder(path, &found));
        let is_new = !is_in_index && !self.worktree.missing.contains(path);
        if !(found.is_file() || found.is_symlink()) || (is_stub && is_new) {
            return Ok(Fate::Absent);
        }
        let (top, start) = (&self.checkout.root, self.worktree.first_seen_at);
        let was_moved_into_sight = |originals: &Originals| {
            originals.is_unrecorded(&full_path, &found, start)
                || (is_new && originals.may_live_on_at(top, path, start))
        };
        if originals.is_some_and(was_moved_into_sight) {
            self.worktree.never_copied.insert(StoredPath::new(path));
        }
        // One unreadable file would fail the whole checkpoint.
        let can_be_copied = !self.worktree.never_copied.contains(path)
            && found.len() <= MAX_FILE_BYTES
            && (found.is_symlink() || file::open_regular(&full_path).is_ok());
        Ok(if can_be_copied { Fate::Copy(found) } else { Fate::Note(size_and_time(&found)) })
    }

    /// Whether a folder is another repository, or was one at the start. Another worktree of this
    /// one is a place of its own, and often another session's.
    fn is_noted_as_a_whole(&self, folder: &Path) -> bool {
        let full_path = self.checkout.root.join(folder);
        let inner = Checkout::around(&full_path).filter(|inner| inner.root == full_path);
        self.worktree.never_copied.contains(folder)
            || inner.is_some_and(|inner| inner.common_dir() != self.checkout.common_dir())
    }

    /// The name, size and time of each file that is not ignored. No config of its own is read.
    fn state_of_repository(&self, folder: &Path) -> Result<String, GitError> {
        let path = self.incoming.path().join("no-index");
        let mut facts = String::new();
        for path in (Index { path, work_tree: folder, ..self.index.clone() })
            .list(&["--others", "--exclude-standard"])?
        {
            let state = match folder.join(&path).symlink_metadata() {
                Ok(found) if found.is_dir() => self.state_of_repository(&folder.join(&path))?,
                Ok(found) => size_and_time(&found),
                Err(_) => continue,
            };
            facts += &format!("{path:?} {state}\n");
        }
        Ok(facts)
    }

    /// Gives those for which there was no room, or no time.
    fn copy_smallest_first(
        &self,
        mut files: Vec<(PathBuf, Metadata)>,
        mut room: u64,
    ) -> Result<Vec<(PathBuf, Metadata)>, GitError> {
        files.sort_by_key(|(_, found)| found.len());
        let fits = |(_, found): &&(PathBuf, Metadata)| {
            let fits = on_disk(found.len()) <= room / SHARES_OF_ROOM;
            room = room.saturating_sub(on_disk(found.len()));
            fits
        };
        let fitting: Vec<&PathBuf> = files.iter().take_while(fits).map(|(path, _)| path).collect();
        let (deadline, mut copied) = (self.store.deadline, 0);
        for batch in fitting.chunks(BATCH) {
            if copied == 0 || deadline.left() > deadline.limit / 2 {
                self.incoming.copy(&self.index, batch)?;
                copied += batch.len();
            }
        }
        Ok(files.split_off(copied))
    }

    /// Git does not look into a folder that the index has a note of.
    fn open_up_folders(&mut self) -> Result<(), GitError> {
        let is_plain_folder = |path: &&StoredPath| {
            look_at(&self.checkout.root, path.as_path()).is_some_and(|found| found.is_dir())
                && !self.is_noted_as_a_whole(path.as_path())
        };
        let folders: Vec<_> = self.worktree.noted.iter().filter(is_plain_folder).cloned().collect();
        for folder in &folders {
            self.worktree.noted.remove(folder);
            self.worktree.lose(folder.as_path());
        }
        self.index.edit(folders.iter().map(|folder| (folder.as_path(), None)))
    }

    /// A new file that git has come to ignore may hold a secret by now.
    fn drop_newly_ignored(&mut self) -> Result<(), GitError> {
        if self.worktree.added.is_empty() {
            return Ok(());
        }
        let mut matching = self.index.list(&["--cached", "--ignored", "--exclude-standard"])?;
        matching.retain(|path| self.worktree.added.contains(path.as_path()));
        if matching.is_empty() {
            return Ok(());
        }
        // Git ignores nothing that it tracks.
        let in_repository = Call::in_folder(&self.checkout.root);
        let tracked = in_repository.output(&["ls-files", "-z"], &[], self.store.deadline)?;
        let tracked: HashSet<_> = git::entries(&tracked).map(git::path).collect();
        matching.retain(|path| !tracked.contains(path));
        for path in &matching {
            self.worktree.lose(path);
            self.worktree.noted.remove(path.as_path());
            self.worktree.ignored_files.insert(StoredPath::new(path));
        }
        self.index.edit(matching.iter().map(|path| (path, None)))
    }
}

pub(super) fn is_listed_as_folder(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(b"/")
}

/// What our state folder takes up of this worktree, if it lies there.
pub(super) fn own_paths(top: &Path) -> Vec<PathBuf> {
    let Ok(state) = StateFolder::locate() else { return Vec::new() };
    let Ok(folder) = state.root().canonicalize() else { return Vec::new() };
    match folder.strip_prefix(top) {
        Ok(inside) if !inside.as_os_str().is_empty() => vec![inside.into()],
        Ok(_) => {
            state.top_level().iter().filter_map(|path| Some(path.file_name()?.into())).collect()
        }
        Err(_) => Vec::new(),
    }
}
