//! Putting a worktree back to a checkpoint, and taking that back in turn.
//!
//! Each plan starts with a checkpoint of the present, and touches only files that it holds.

mod files;

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::entry::{Difference, Entry, look_at};
use super::index::Index;
use super::ledger::{self, Ledger, Worktree};
use super::originals::Originals;
use super::record::Recording;
use super::store::Store;
use super::{Checkout, CheckpointError, Checkpoints, LeftOut, Omission, TreeId};
use crate::sys::file::{self, Durability};
use crate::sys::record::{self, Record};
use crate::sys::stored_path::StoredPath;

/// What an undo or a redo is going to do.
pub struct Restoration {
    pub top: PathBuf,
    pub steps: Vec<Step>,
    pub left_out: Vec<LeftOut>,
    is_redo: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    path: StoredPath,
    found: Option<File>,
    wanted: Option<File>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct File {
    entry: Entry,
    /// `None` leaves them to the umask.
    permissions: Option<u32>,
}

/// The undos that have not been taken back, oldest first.
#[derive(Default, Serialize, Deserialize)]
struct Undos {
    undos: Vec<Vec<Step>>,
}

impl Record for Undos {
    const DURABILITY: Durability = Durability::Synced;
}

/// A worktree, with a checkpoint of it as it is now.
struct Present<'a> {
    store: &'a Store,
    top: &'a Path,
    tree: TreeId,
    worktree: Worktree,
    undos: Undos,
}

impl Checkpoints {
    /// Going back to `target` takes back only the changes that the checkpoint `last` holds.
    pub fn plan_undo(
        &self,
        work_folder: &Path,
        [target, last]: [&TreeId; 2],
        time_limit: Duration,
    ) -> Result<Restoration, CheckpointError> {
        if !Ledger::load(&self.folder)?.is_from_start {
            return Err(CheckpointError::OlderFormat);
        }
        self.locked(work_folder, time_limit, |store, checkout| {
            Present::record(store, checkout)?.plan_undo(target, last)
        })
    }

    /// Takes back the latest undo. It has no steps if there was none.
    pub fn plan_redo(
        &self,
        work_folder: &Path,
        time_limit: Duration,
    ) -> Result<Restoration, CheckpointError> {
        self.locked(work_folder, time_limit, |store, checkout| {
            Present::record(store, checkout)?.plan_redo()
        })
    }

    /// Each file is replaced in one step. After a failure or a kill, it can be planned again.
    pub fn carry_out(
        &self,
        plan: &Restoration,
        time_limit: Duration,
    ) -> Result<(), CheckpointError> {
        self.locked(&plan.top, time_limit, |store, _| {
            let Present { worktree, mut undos, .. } = Present::load(store, &plan.top)?;
            if !plan.is_redo {
                // The copies have to outlast a power cut before their files go.
                file::sync_file_system(&store.folder)
                    .map_err(CheckpointError::storage(&store.folder))?;
                undos.undos.push(plan.steps.clone());
                undos.save(store, &plan.top)?;
            }
            allow_copies(store, plan)?;
            files::replace(store, &plan.top, &plan.steps, worktree.first_seen_at)?;
            if plan.is_redo {
                undos.undos.pop();
                undos.save(store, &plan.top)?;
            }
            Ok(())
        })
    }
}

impl<'a> Present<'a> {
    fn record(store: &'a Store, checkout: &'a Checkout) -> Result<Self, CheckpointError> {
        Recording::open(store, checkout)?.take()?;
        Self::load(store, &checkout.root)
    }

    fn load(store: &'a Store, top: &'a Path) -> Result<Self, CheckpointError> {
        let unknown = || CheckpointError::UnknownStart(top.into());
        let worktree = Ledger::load(&store.folder)?.worktrees.remove(&ledger::key(top));
        let worktree = worktree.ok_or_else(unknown)?;
        let undos = record::load(&Undos::path(store, top))?.unwrap_or_default();
        Ok(Self { store, top, tree: worktree.latest.clone().ok_or_else(unknown)?, worktree, undos })
    }

    fn plan_undo(&self, target: &TreeId, last: &TreeId) -> Result<Restoration, CheckpointError> {
        let undone = self.undos.undos.iter().flatten();
        let undone: HashMap<_, _> =
            undone.map(|step| (step.path.as_path(), entry_of(&step.wanted))).collect();
        let mut later = self.store.differences(last, &self.tree)?;
        later.retain(|change| undone.get(change.path.as_path()) != Some(&change.new.as_ref()));
        let later: HashSet<PathBuf> = later.into_iter().map(|change| change.path).collect();

        let originals = Originals::load(&self.store.folder, self.top)?;
        let mut changes = self.store.differences(target, &self.tree)?;
        changes.retain(|change| !self.worktree.ignored_files.contains(change.path.as_path()));
        let step = |Difference { path, old, new }| {
            let permissions = look_at(self.top, &path).map(|found| found.mode() & 0o777);
            let found = new.map(|entry| File { entry, permissions });
            let wanted = old.map(|entry: Entry| {
                let is_new = self.worktree.added.contains(path.as_path());
                let alike = found.as_ref().filter(|found| found.entry.mode == entry.mode);
                let permissions = match is_new {
                    true => alike.and_then(|found| found.permissions),
                    false => Some(originals.permissions(&path, &entry)),
                };
                File { entry, permissions }
            });
            Step { path: StoredPath::new(path), found, wanted }
        };
        self.plan(changes.into_iter().map(step).collect(), &later, false)
    }

    fn plan_redo(&self) -> Result<Restoration, CheckpointError> {
        let path = self.store.folder.join(format!("{}.index", ledger::key(self.top)));
        let entries = Index { store: self.store, path, work_tree: self.top }.entries()?;
        let now: HashMap<PathBuf, Entry> =
            entries.into_iter().map(|(path, entry, _)| (path, entry)).collect();
        let undone = self.undos.undos.last().into_iter().flatten().cloned();
        let steps: Vec<Step> = undone
            .map(|Step { path, found, wanted }| Step { path, found: wanted, wanted: found })
            .filter(|step| now.get(step.path()) != entry_of(&step.wanted))
            .collect();
        let later = steps.iter().filter(|step| now.get(step.path()) != entry_of(&step.found));
        let later = later.map(|step| step.path().into()).collect();
        self.plan(steps, &later, true)
    }

    /// Leaves out each step that could lose something, such as the edits made `later`.
    fn plan(
        &self,
        steps: Vec<Step>,
        later: &HashSet<PathBuf>,
        is_redo: bool,
    ) -> Result<Restoration, CheckpointError> {
        let files = steps.iter().flat_map(|step| step.found.iter().chain(&step.wanted));
        let at_hand = self.store.with_content(files.map(|file| &file.entry))?;
        let mut plan = Restoration { top: self.top.into(), steps, left_out: Vec::new(), is_redo };
        plan.leave_out(|step| {
            let [old, new] = [&step.wanted, &step.found].map(|file| entry_of(file).cloned());
            let lack = Difference { path: step.path().into(), old, new }.lacks_content(&at_hand);
            later.contains(step.path()).then_some(Omission::ChangedSince).or(lack)
        });
        let replaced = plan.steps.iter().filter(|step| step.found.is_some());
        let replaced: HashSet<PathBuf> = replaced.map(|step| step.path().into()).collect();
        plan.leave_out(|step| {
            let is_blocked =
                step.wanted.is_some() && files::is_blocked(self.top, step.path(), &replaced);
            is_blocked.then_some(Omission::InTheWay)
        });
        plan.left_out.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(plan)
    }
}

impl Restoration {
    fn leave_out(&mut self, why: impl Fn(&Step) -> Option<Omission>) {
        self.steps.retain(|step| {
            let left_out = why(step).map(|why| LeftOut { path: step.path().into(), why });
            let stays = left_out.is_none();
            self.left_out.extend(left_out);
            stays
        });
    }
}

impl Step {
    pub fn path(&self) -> &Path {
        self.path.as_path()
    }

    pub fn removes(&self) -> bool {
        self.wanted.is_none()
    }
}

impl Undos {
    fn path(store: &Store, top: &Path) -> PathBuf {
        store.folder.join(format!("{}.undos.json", ledger::key(top)))
    }

    fn save(&self, store: &Store, top: &Path) -> Result<(), CheckpointError> {
        record::save(&Self::path(store, top), self).map_err(CheckpointError::Unsaved)
    }
}

/// An unrecorded file may once have been moved to one of these paths. What we write is not that file.
fn allow_copies(store: &Store, plan: &Restoration) -> Result<(), CheckpointError> {
    let mut ledger = Ledger::load(&store.folder)?;
    if let Some(worktree) = ledger.worktrees.get_mut(&ledger::key(&plan.top)) {
        plan.steps.iter().for_each(|step| _ = worktree.never_copied.remove(step.path()));
    }
    ledger.save(&store.folder)
}

fn entry_of(file: &Option<File>) -> Option<&Entry> {
    file.as_ref().map(|file| &file.entry)
}
