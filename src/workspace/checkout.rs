//! Repositories and their worktrees, found without starting git.

use std::path::{Path, PathBuf};

use crate::sys::file;

pub(super) const MAX_LINE_BYTES: u64 = 8 << 10;

/// A working tree.
pub struct Checkout {
    pub root: PathBuf,
    pub git_dir: PathBuf,
}

impl Checkout {
    pub fn around(folder: &Path) -> Option<Self> {
        folder.ancestors().find_map(|root| {
            let dot_git = root.join(".git");
            // In a worktree or a submodule it is a file that names the folder.
            let named = first_line(&dot_git, "gitdir:").map(|named| root.join(named));
            let git_dir = named.unwrap_or(dot_git);
            git_dir.join("HEAD").is_file().then(|| Self { root: root.into(), git_dir })
        })
    }

    /// The git folder that all the worktrees of one repository share.
    pub fn common_dir(&self) -> PathBuf {
        let named = first_line(&self.git_dir.join("commondir"), "");
        let common_dir = self.git_dir.join(named.unwrap_or_default());
        common_dir.canonicalize().unwrap_or(common_dir)
    }
}

pub(crate) fn first_line(path: &Path, prefix: &str) -> Option<String> {
    let text = file::read_text(path, MAX_LINE_BYTES).ok()??;
    Some(text.lines().next()?.strip_prefix(prefix)?.trim().into())
}

/// `root`, or its counterpart in the other worktree of its repository that `cwd` is in.
pub fn working_folder(root: &Path, cwd: &Path) -> PathBuf {
    counterpart(root, cwd).unwrap_or_else(|| root.into())
}

fn counterpart(root: &Path, cwd: &Path) -> Option<PathBuf> {
    let root = root.canonicalize().ok()?;
    let original = Checkout::around(&root)?;
    let common_dir = original.common_dir();
    // The agent may have deleted the folder that it stands in.
    let cwd = cwd.ancestors().find_map(|folder| folder.canonicalize().ok())?;
    // From inside a worktree's submodule, the work is still in that worktree.
    let outwards = |inner: &Checkout| Checkout::around(inner.root.parent()?);
    let entered = std::iter::successors(Checkout::around(&cwd), outwards)
        .find(|checkout| checkout.common_dir() == common_dir)
        .filter(|checkout| checkout.root != original.root)?;
    let within = root.strip_prefix(&original.root).ok()?;
    let same_subfolder: PathBuf = entered.root.iter().chain(within).collect();
    Some(if same_subfolder.is_dir() { same_subfolder } else { entered.root })
}
