//! The only place where we write in a work tree.

use std::collections::HashSet;
use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use super::{File, Step};
use crate::sys::clock::Timestamp;
use crate::sys::file;
use crate::workspace::CheckpointError;
use crate::workspace::entry::look_at;
use crate::workspace::index::Index;
use crate::workspace::ledger;
use crate::workspace::originals::Originals;
use crate::workspace::record::Incoming;
use crate::workspace::store::Store;

/// Whether a file at `path` would displace anything but folders, and those in `replaced`.
pub fn is_blocked(top: &Path, path: &Path, replaced: &HashSet<PathBuf>) -> bool {
    let is_file = |path: &Path| look_at(top, path).is_some_and(|found| !found.is_dir());
    path.ancestors().any(|path| is_file(path) && !replaced.contains(path))
        || (look_at(top, path).is_some_and(|found| found.is_dir())
            && file::list(&top.join(path))
                .filter_map(|inner| Some(path.join(inner.file_name()?)))
                .any(|inner| is_blocked(top, &inner, replaced)))
}

/// Folders that are newer than `start` go with their last file.
pub fn replace(
    store: &Store,
    top: &Path,
    steps: &[Step],
    start: Timestamp,
) -> Result<(), CheckpointError> {
    // All the content is fetched before anything is touched.
    let incoming = Incoming::open(store).map_err(CheckpointError::storage(&store.folder))?;
    let fetched = incoming.path().join("files");
    file::create_private_dir(&fetched).map_err(CheckpointError::storage(&fetched))?;
    let index = Index { store, path: incoming.path().join("index"), work_tree: &fetched };
    let wanted = steps.iter().filter_map(|step| Some((step.path(), step.wanted.as_ref()?)));
    index.edit(wanted.clone().map(|(path, file)| (path, Some(file.entry.clone()))))?;
    index.git(&["checkout-index", "--all"], &[])?;
    let originals = Originals::load(&store.folder, top)?;

    // A file that cannot be changed must not keep the others from coming back.
    let removals = steps.iter().filter(|step| step.removes()).map(Step::path);
    let removals = removals.map(|path| (path, remove(top, path, start)));
    let writes = wanted.map(|(path, file)| {
        let made = make_folders(top, path, &originals);
        (path, made.and_then(|()| put(&fetched.join(path), file, &top.join(path))))
    });
    let failed = |(path, result): (&Path, io::Result<()>)| Some((path.into(), result.err()?));
    let failures: Vec<_> = removals.chain(writes).filter_map(failed).collect();
    if failures.is_empty() { Ok(()) } else { Err(CheckpointError::NotPutBack(failures)) }
}

fn remove(top: &Path, path: &Path, start: Timestamp) -> io::Result<()> {
    let path = top.join(path);
    fs::remove_file(&path)?;
    let is_new = |folder: &&Path| !ledger::existed_at(folder, start);
    let folders = path.ancestors().skip(1).take_while(|folder| *folder != top);
    let _ = folders.take_while(is_new).try_for_each(fs::remove_dir);
    Ok(())
}

/// Makes the folders above `file`, as private as they were. It fails at a link, and follows none.
fn make_folders(top: &Path, file: &Path, originals: &Originals) -> io::Result<()> {
    let Some(folder) = file.parent().filter(|folder| *folder != Path::new("")) else {
        return Ok(());
    };
    if look_at(top, folder).is_some_and(|found| found.is_dir()) {
        return Ok(());
    }
    make_folders(top, folder, originals)?;
    let permissions = originals.unusual_permissions(folder).unwrap_or(0o777);
    DirBuilder::new().mode(permissions | 0o700).create(top.join(folder))
}

fn put(content: &Path, file: &File, destination: &Path) -> io::Result<()> {
    let folder = destination.parent().unwrap_or(destination);
    remove_empty_folders(destination)?;
    let beside = tempfile::Builder::new();
    if file.entry.is_link() {
        let target = fs::read_link(content)?;
        beside.make_in(folder, |path| symlink(&target, path))?.persist(destination)?;
        return Ok(());
    }
    // Git has applied the umask to what it fetched.
    let permissions = match file.permissions {
        Some(permissions) => Permissions::from_mode(permissions),
        None => content.metadata()?.permissions(),
    };
    let mut copy = beside.tempfile_in(folder)?;
    io::copy(&mut fs::File::open(content)?, &mut copy)?;
    copy.as_file().set_permissions(permissions)?;
    copy.persist(destination)?;
    Ok(())
}

/// It fails if they hold a file after all.
fn remove_empty_folders(path: &Path) -> io::Result<()> {
    if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        file::list(path).try_for_each(|inner| remove_empty_folders(&inner))?;
        fs::remove_dir(path)?;
    }
    Ok(())
}
