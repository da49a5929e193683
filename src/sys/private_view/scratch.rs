//! A private folder that goes when it is dropped, or when we are killed.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::sys::file;
use crate::sys::watchdog::Watchdog;

pub struct Scratch {
    path: PathBuf,
    _watchdog: Watchdog,
}

impl Scratch {
    pub fn inside(parent: &Path) -> io::Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("replay-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(parent.canonicalize()?)?;
        Ok(Self { _watchdog: Watchdog::start(Some(folder.path()))?, path: folder.keep() })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if fs::remove_dir_all(&self.path).is_err() {
            make_writable(&self.path);
            let _ = fs::remove_dir_all(&self.path);
        }
    }
}

/// A command may leave folders that are read-only, as Go does.
fn make_writable(path: &Path) {
    if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        let _ = fs::set_permissions(path, Permissions::from_mode(0o700));
        file::list(path).for_each(|inner| make_writable(&inner));
    }
}
