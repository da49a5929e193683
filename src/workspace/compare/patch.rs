//! A patch that `git apply -R` can take back with no loss. What it cannot carry is left out.

use std::collections::{HashMap, HashSet};
use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;

use super::{LeftOut, Omission, with_cut_marked};
use crate::sys::clock::Timestamp;
use crate::sys::git::{self, Call, Deadline, GitError};
use crate::workspace::checkpoints::checkout_at;
use crate::workspace::conversion::{self, Conversion};
use crate::workspace::entry::{Difference, Entry, look_at};
use crate::workspace::index::Index;
use crate::workspace::ledger::{self, Ledger};
use crate::workspace::store::Store;
use crate::workspace::{CheckpointError, Checkpoints, TreeId};

pub struct Patch {
    pub left_out: Vec<LeftOut>,
    carried: Vec<Difference>,
    from: TreeId,
    store: Store,
    scratch: TempDir,
}

impl Checkpoints {
    pub fn patch(
        &self,
        work_folder: &Path,
        [from, to]: [&TreeId; 2],
        loop_started_at: Timestamp,
        time_limit: Duration,
    ) -> Result<Patch, CheckpointError> {
        let mut patch =
            Patch::between(Store::open(&self.folder, Deadline::after(time_limit))?, from, to)?;
        // With the worktree gone, there is nothing that the patch could harm.
        let Ok(checkout) = checkout_at(work_folder) else { return Ok(patch) };
        let (top, ledger) = (&checkout.root, Ledger::load(&self.folder)?);
        if let Some(worktree) = ledger.worktrees.get(&ledger::key(top)) {
            patch.carried.retain(|change| !worktree.ignored_files.contains(change.path.as_path()));
        }
        if !ledger.is_from_start {
            // Format 2 took whatever git stopped ignoring for a new file.
            patch.leave_out(|change| {
                let is_old = change.old.is_none()
                    && look_at(top, &change.path).is_some()
                    && ledger::existed_at(&top.join(&change.path), loop_started_at);
                is_old.then_some(Omission::MayBeOlder)
            });
        }
        let converted = patch.spoilt_by_conversion(top)?;
        patch.leave_out(|change| converted.contains(&change.path).then_some(Omission::Converted));
        Ok(patch)
    }
}

impl Patch {
    pub(super) fn between(
        store: Store,
        from: &TreeId,
        to: &TreeId,
    ) -> Result<Self, CheckpointError> {
        let carried = store.differences(from, to)?;
        let at_hand = store.with_content(carried.iter().flat_map(Difference::entries))?;
        let scratch = TempDir::new().map_err(CheckpointError::storage(&std::env::temp_dir()))?;
        let mut patch = Self { left_out: Vec::new(), carried, from: from.clone(), store, scratch };
        patch.leave_out(|change| change.lacks_content(&at_hand));
        Ok(patch)
    }

    pub fn is_empty(&self) -> bool {
        self.carried.is_empty()
    }

    /// Hands the patch to `read` as git writes it, for as long as that takes.
    pub fn stream<T>(&self, read: impl FnOnce(&mut dyn BufRead) -> T) -> Result<T, GitError> {
        let args = ["diff-index", "--cached", "--no-renames", "--patch", "--binary", &self.from.0];
        self.result()?.call().stream(&args, read)
    }

    /// The start of the patch in each of these forms.
    pub(super) fn starts_of(&self, forms: [(&str, usize); 2]) -> Result<Vec<String>, GitError> {
        let result = self.result()?;
        let start = |(form, max_bytes)| {
            let args = ["diff-index", "--cached", "--no-renames", form, &self.from.0];
            result
                .call()
                .start_of_output(&args, max_bytes, self.store.deadline)
                .map(with_cut_marked)
        };
        forms.into_iter().map(start).collect()
    }

    /// The earlier checkpoint, with the changes that are carried.
    fn result(&self) -> Result<Index<'_>, GitError> {
        let index = self.index("result");
        index.read(&self.from)?;
        index.edit(self.carried.iter().map(|change| (&change.path, change.new.clone())))?;
        Ok(index)
    }

    fn index(&self, name: &str) -> Index<'_> {
        let folder = self.scratch.path();
        Index { store: &self.store, path: folder.join(format!(".{name}.index")), work_tree: folder }
    }

    fn leave_out(&mut self, why: impl Fn(&Difference) -> Option<Omission>) {
        self.move_to_left_out(why);
        // A file cannot take the place of a folder that keeps a file, or the other way round.
        let kept: HashSet<PathBuf> = self.left_out.iter().map(|left| left.path.clone()).collect();
        let folders: HashSet<&Path> = kept.iter().flat_map(|path| path.ancestors()).collect();
        self.move_to_left_out(|Difference { path, .. }| {
            let collides = folders.contains(path.as_path())
                || path.ancestors().any(|above| kept.contains(above));
            collides.then_some(Omission::InTheWay)
        });
    }

    fn move_to_left_out(&mut self, why: impl Fn(&Difference) -> Option<Omission>) {
        self.carried.retain(|change| {
            let left_out = why(change).map(|why| LeftOut { path: change.path.clone(), why });
            let is_carried = left_out.is_none();
            self.left_out.extend(left_out);
            is_carried
        });
    }

    /// `git apply` converts each file that it reads and writes, as a commit and a checkout do.
    fn spoilt_by_conversion(&self, top: &Path) -> Result<HashSet<PathBuf>, GitError> {
        let (old, new, deadline) = (self.index("old"), self.index("new"), self.store.deadline);
        old.edit(self.carried.iter().map(|change| (&change.path, change.old.clone())))?;
        let config = git::config(top, deadline)?;
        let conversions = |call, options| {
            let paths = self.carried.iter().map(|change| change.path.as_path());
            conversion::of(paths, call, options, &config, deadline)
        };
        let present = conversions(Call::in_folder(top), &[])?;
        // Attributes that the patch brings back may be in force before it has finished.
        let with_copies =
            Call::in_folder(top).env("GIT_OBJECT_DIRECTORY", self.store.folder.join("objects"));
        let restored =
            match self.carried.iter().any(|change| change.path.ends_with(".gitattributes")) {
                true => conversions(with_copies.with_index(&old.path), &["--cached"])?,
                false => HashMap::new(),
            };
        if present.is_empty() && restored.is_empty() {
            return Ok(HashSet::new());
        }
        new.edit(self.carried.iter().map(|change| (&change.path, change.new.clone())))?;
        let (old_endings, new_endings) = (line_endings(&old)?, line_endings(&new)?);
        let is_spoilt = |change: &&Difference| {
            let [old, new] = [&old_endings, &new_endings]
                .map(|endings| endings.get(&change.path).map_or("none", String::as_str));
            let mut conversions =
                [&present, &restored].into_iter().filter_map(|all| all.get(&change.path));
            !change.entries().all(Entry::is_link)
                && conversions.any(|conversion| spoils(*conversion, change, old, new))
        };
        Ok(self.carried.iter().filter(is_spoilt).map(|change| change.path.clone()).collect())
    }
}

/// Git's word for each file's: `lf`, `crlf`, `mixed`, `none`, or `-text` for a binary.
fn line_endings(index: &Index<'_>) -> Result<HashMap<PathBuf, String>, GitError> {
    let listed = index.git(&["ls-files", "-z", "--eol"], &[])?;
    let parse = |(fields, path): (Vec<&str>, PathBuf)| {
        Some((path, fields.first()?.strip_prefix("i/")?.to_owned()))
    };
    Ok(git::rows(&listed).filter_map(parse).collect())
}

/// Whether going from the `new` line endings back to the `old` gives other bytes than it should.
fn spoils(conversion: Conversion, change: &Difference, old: &str, new: &str) -> bool {
    let Conversion::LineEndings { writes_crlf, spares_binaries } = conversion else { return true };
    let only_mode_differs =
        change.old.as_ref().zip(change.new.as_ref()).is_some_and(|(a, b)| a.id == b.id);
    // Git keeps a file's CRLF only if it sees one in the patch's lines, and a binary patch has none.
    let is_read_wrong = new == "mixed" || (new == "crlf" && (only_mode_differs || old == "-text"));
    let is_written_wrong = writes_crlf && matches!(old, "lf" | "mixed");
    is_read_wrong || is_written_wrong || (!spares_binaries && [old, new].contains(&"-text"))
}
