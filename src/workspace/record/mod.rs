//! Taking one checkpoint. It is made in a folder of its own, and lands whole or not at all.

mod first;
mod incoming;
mod update;
mod worktree_start;

use std::fs;
use std::path::{Path, PathBuf};

pub use self::incoming::Incoming;
use super::index::Index;
use super::ledger::{self, Ledger, Worktree};
use super::store::Store;
use super::{Checkout, CheckpointError, TreeId};

pub struct Recording<'a> {
    store: &'a Store,
    checkout: &'a Checkout,
    incoming: Incoming<'a>,
    /// It takes the place of the worktree's index in the store.
    index: Index<'a>,
    ledger: Ledger,
    /// The ledger's page for this worktree, as it is to become.
    worktree: Worktree,
}

pub struct Taken {
    pub tree: TreeId,
    /// Some files were only noted, for lack of room or time.
    pub is_store_full: bool,
    /// Submodules and other repositories in the worktree, which are only noted.
    pub repositories: Vec<PathBuf>,
}

impl<'a> Recording<'a> {
    /// The caller has the store's lock.
    pub fn open(store: &'a Store, checkout: &'a Checkout) -> Result<Self, CheckpointError> {
        let incoming = Incoming::open(store).map_err(CheckpointError::storage(&store.folder))?;
        let index = Index { store, path: incoming.path().join("index"), work_tree: &checkout.root };
        let ledger = Ledger::load(&store.folder)?;
        let worktree = ledger.worktrees.get(&ledger::key(&checkout.root)).cloned();
        Ok(Self {
            store,
            checkout,
            incoming,
            index,
            ledger,
            worktree: worktree.unwrap_or_default(),
        })
    }

    pub fn of_start(mut self) -> Self {
        self.ledger.is_from_start = true;
        self
    }

    pub fn take(mut self) -> Result<Taken, CheckpointError> {
        let key = ledger::key(&self.checkout.root);
        let kept_index = self.store.folder.join(format!("{key}.index"));
        let is_store_full = if self.ledger.worktrees.contains_key(&key) {
            self.take_next(&kept_index)?
        } else {
            self.take_first()?
        };
        let tree = self.incoming.write_tree(&self.index)?;
        let is_folder = |path: &&Path| self.checkout.root.join(path).is_dir();
        let noted = self.worktree.noted.iter().map(|path| path.as_path());
        let repositories = noted.filter(is_folder).map(Into::into).collect();
        self.worktree.latest = Some(tree.clone());
        // An index must never be older than the ledger.
        let _ = fs::remove_file(&kept_index);
        self.commit()?;
        // A repository with no file yet has no index.
        if self.index.path.exists() {
            fs::rename(&self.index.path, &kept_index)
                .map_err(CheckpointError::storage(&kept_index))?;
        }
        Ok(Taken { tree, is_store_full, repositories })
    }

    /// The index that was kept is only a cache of the latest checkpoint. A power cut may damage it.
    fn take_next(&mut self, kept_index: &Path) -> Result<bool, CheckpointError> {
        let before = self.worktree.clone();
        // Git replaces an index and never writes in it, so a link is as good as a copy.
        if fs::hard_link(kept_index, &self.index.path).is_ok() {
            match self.update() {
                Err(CheckpointError::Git(_)) => self.worktree = before,
                updated => return updated,
            }
        }
        let _ = fs::remove_file(&self.index.path);
        self.worktree.latest.iter().try_for_each(|latest| self.index.read(latest))?;
        self.refresh_index()?;
        self.update()
    }

    /// Moves the copies into the store, and then saves what is known of them.
    fn commit(&mut self) -> Result<(), CheckpointError> {
        let grown = self.incoming.keep().map_err(CheckpointError::storage(&self.store.folder))?;
        self.ledger.stored_bytes += grown;
        let key = ledger::key(&self.checkout.root);
        let before = self.ledger.worktrees.insert(key, self.worktree.clone());
        if grown > 0 || before.as_ref() != Some(&self.worktree) {
            self.ledger.save(&self.store.folder)?;
        }
        Ok(())
    }
}
