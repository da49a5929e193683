//! The changes that an install or uninstall will make.
//!
//! All are worked out and checked before the first is made. So a refusal changes nothing,
//! and a dry run refuses whatever a real one would.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::sys::file::{self, Durability};
use crate::sys::user;

#[derive(Default)]
pub struct Plan {
    pub changes: Vec<FileChange>,
    /// What the user should know, whether or not anything changes.
    pub notes: Vec<String>,
    /// New folders are for all users, whatever the umask.
    is_public: bool,
    /// Folders that we made. They are removed last.
    folders_to_remove_if_empty: Vec<PathBuf>,
}

pub struct FileChange {
    what: &'static str,
    path: PathBuf,
    action: Action,
}

enum Action {
    Write {
        content: Vec<u8>,
        mode: u32,
    },
    Link {
        to: PathBuf,
    },
    Remove,
    /// Some of what is in a folder.
    RemoveWithin(Vec<PathBuf>),
}

impl Plan {
    pub(super) fn new(is_public: bool) -> Self {
        Self { is_public, ..Self::default() }
    }

    /// Plans nothing if the file already has this content and mode.
    pub(super) fn write(
        &mut self,
        what: &'static str,
        path: &Path,
        content: Vec<u8>,
        mode: u32,
    ) -> Result<()> {
        let has_mode = path.metadata().is_ok_and(|file| file.mode() & mode == mode);
        if has_mode
            && file::read(path, content.len() as u64)
                .is_ok_and(|old| old.as_ref() == Some(&content))
        {
            return Ok(());
        }
        self.add(what, path, Action::Write { content, mode })
    }

    pub(super) fn link(&mut self, path: &Path, to: PathBuf) -> Result<()> {
        self.add("the command", path, Action::Link { to })
    }

    /// A file, a link, or a folder with all that is in it.
    pub(super) fn remove(&mut self, what: &'static str, path: &Path) -> Result<()> {
        if path.symlink_metadata().is_err() {
            return Ok(());
        }
        self.add(what, path, Action::Remove)
    }

    /// As one change, however many `paths` there are.
    pub(super) fn remove_within(
        &mut self,
        what: &'static str,
        folder: &Path,
        paths: Vec<PathBuf>,
    ) -> Result<()> {
        let Some(first) = paths.first() else { return Ok(()) };
        check_folder(first)
            .with_context(|| format!("nothing was changed: cannot change {}", folder.display()))?;
        self.changes.push(FileChange {
            what,
            path: folder.into(),
            action: Action::RemoveWithin(paths),
        });
        Ok(())
    }

    pub(super) fn remove_if_empty(&mut self, folder: Option<&Path>) {
        self.folders_to_remove_if_empty.extend(folder.map(Path::to_path_buf));
    }

    fn add(&mut self, what: &'static str, path: &Path, action: Action) -> Result<()> {
        let advice = if self.is_public { " (--managed needs root)" } else { "" };
        check_folder(path).with_context(|| {
            format!("nothing was changed: cannot change {}{advice}", path.display())
        })?;
        self.changes.push(FileChange { what, path: path.into(), action });
        Ok(())
    }

    /// Calls `done` after each change, so that the user learns what was done before a failure.
    pub fn apply(&self, mut done: impl FnMut(&FileChange)) -> Result<()> {
        for change in &self.changes {
            change
                .apply(self.is_public)
                .with_context(|| format!("cannot change {}", change.path.display()))?;
            done(change);
        }
        for folder in &self.folders_to_remove_if_empty {
            let _ = fs::remove_dir(folder);
        }
        Ok(())
    }
}

impl FileChange {
    pub fn describe(&self, is_done: bool) -> String {
        let (done, planned) = match self.action {
            Action::Write { .. } => ("Wrote", "Would write"),
            Action::Link { .. } => ("Linked", "Would link"),
            Action::Remove | Action::RemoveWithin(_) => ("Removed", "Would remove"),
        };
        format!("{} {}: {}", if is_done { done } else { planned }, self.what, self.path.display())
    }

    fn apply(&self, is_public: bool) -> io::Result<()> {
        let path = &self.path;
        match &self.action {
            Action::Write { content, mode } => {
                create_parents(path, is_public)?;
                replace(path, content, *mode)
            }
            Action::Link { to } => {
                create_parents(path, is_public)?;
                std::os::unix::fs::symlink(to, path)
            }
            Action::Remove => file::remove(path),
            Action::RemoveWithin(paths) => paths.iter().try_for_each(|path| file::remove(path)),
        }
    }
}

/// Why a change was refused, without the claim that nothing was changed.
pub(super) fn cause_of_refusal(refusal: &anyhow::Error) -> String {
    refusal.chain().skip(1).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// Whether the folder that holds `path`, or will, can be written to.
pub(super) fn check_folder(path: &Path) -> Result<()> {
    let exists = |folder: &&Path| folder.symlink_metadata().is_ok();
    let folder = path.ancestors().skip(1).find(exists).unwrap_or(Path::new("/"));
    ensure!(folder.is_dir(), "{} is not a folder", folder.display());
    user::check_may_create_in(folder)
        .with_context(|| format!("{} is not writable", folder.display()))
}

fn create_parents(path: &Path, is_public: bool) -> io::Result<()> {
    let Some(folder) = path.parent().filter(|folder| !folder.exists()) else { return Ok(()) };
    create_parents(folder, is_public)?;
    file::create_private_dir(folder)?;
    if is_public {
        fs::set_permissions(folder, Permissions::from_mode(0o755))?;
    }
    Ok(())
}

fn replace(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    let old = path.metadata().ok();
    match file::write_atomic(path, content, mode, Durability::Synced) {
        // A file mounted into a container cannot be renamed over.
        Err(error) if error.kind() == ErrorKind::ResourceBusy => return fs::write(path, content),
        written => written?,
    }
    if let Some(old) = old {
        // Matters to root working in someone's home. Others may not give a file away.
        let _ = std::os::unix::fs::chown(path, Some(old.uid()), Some(old.gid()));
    }
    Ok(())
}
