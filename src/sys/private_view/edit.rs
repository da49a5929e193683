//! How a view differs from the real folder.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Component, Path};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::sys::stored_path::StoredPath;

/// Each `path` starts at the view's top.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Edit {
    Remove {
        path: StoredPath,
    },
    /// `content` is a file or a link.
    Put {
        path: StoredPath,
        content: StoredPath,
    },
    /// Has build tools look at the file again.
    Touch {
        path: StoredPath,
    },
}

impl Edit {
    pub fn path(&self) -> &Path {
        let (Self::Remove { path } | Self::Put { path, .. } | Self::Touch { path }) = self;
        path.as_path()
    }
}

/// No link is followed, since it may lead out of the view.
pub fn apply(edits: &[Edit], top: &Path) -> Result<()> {
    let (removals, others): (Vec<_>, Vec<_>) =
        edits.iter().partition(|edit| matches!(edit, Edit::Remove { .. }));
    for edit in removals.into_iter().chain(others) {
        let path = edit.path();
        let is_inside = path.components().all(|part| matches!(part, Component::Normal(_)));
        ensure!(is_inside, "{} lies outside the project", path.display());
        let is_direct = path.ancestors().skip(1).all(|above| is_folder(&top.join(above)));
        let edited = match edit {
            Edit::Put { content, .. } => put(top, path, content.as_path()),
            Edit::Remove { .. } if is_direct => remove_with_empty_folders(top, path),
            Edit::Touch { .. } if is_direct => touch(&top.join(path)),
            _ => Ok(()),
        };
        edited.with_context(|| format!("cannot replace {}", path.display()))?;
    }
    Ok(())
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

fn remove_with_empty_folders(top: &Path, path: &Path) -> io::Result<()> {
    remove(&top.join(path))?;
    let mut folders = path.ancestors().skip(1).filter(|folder| folder.file_name().is_some());
    let _ = folders.try_for_each(|folder| fs::remove_dir(top.join(folder)));
    Ok(())
}

fn put(top: &Path, path: &Path, content: &Path) -> io::Result<()> {
    let mut destination = top.to_owned();
    for name in path {
        if !is_folder(&destination) {
            remove(&destination)?;
            fs::create_dir(&destination)?;
        }
        destination.push(name);
    }
    let time = newer_than(&destination);
    remove(&destination)?;
    if content.is_symlink() {
        return symlink(content.read_link()?, destination);
    }
    fs::copy(content, &destination)?;
    File::open(destination)?.set_modified(time)
}

fn touch(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_file() => File::open(path)?.set_modified(newer_than(path)),
        _ => Ok(()),
    }
}

/// Python takes a file for unchanged if it has the same size and is of the same second.
fn newer_than(path: &Path) -> SystemTime {
    let old = path.symlink_metadata().and_then(|found| found.modified());
    old.map_or(SystemTime::now(), |old| SystemTime::now().max(old + Duration::from_secs(1)))
}
