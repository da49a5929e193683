//! An exclusive lock on a folder, which the kernel frees when its holder dies.

use std::fs::{File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::file;

pub struct Lock {
    _folder: File,
}

impl Lock {
    /// As [`Self::acquire`], but `None` if there is no such folder.
    pub fn if_present(path: &Path, patience: Duration) -> Result<Option<Self>> {
        path.is_dir().then(|| Self::acquire(path, patience)).transpose()
    }

    /// Makes the folder if needed. Gives up after `patience`, since a holder can hang.
    pub fn acquire(path: &Path, patience: Duration) -> Result<Self> {
        let started = Instant::now();
        let cannot = || format!("cannot lock {}", path.display());
        loop {
            let folder = File::open(path)
                .or_else(|_| file::create_private_dir(path).and_then(|()| File::open(path)))
                .with_context(|| format!("cannot create {}", path.display()))?;
            match folder.try_lock() {
                // Pruning may have removed the folder between the open and the lock.
                Ok(()) if folder.metadata().with_context(cannot)?.nlink() > 0 => {
                    return Ok(Self { _folder: folder });
                }
                Err(TryLockError::Error(error)) => return Err(error).with_context(cannot),
                _ if started.elapsed() >= patience => {
                    bail!("{}: another claude-hooks process holds it", cannot())
                }
                _ => std::thread::sleep(Duration::from_millis(2)),
            }
        }
    }
}

/// A lock that the programs we start hold too. If we are killed, it lasts until they have gone,
/// so the next holder never works beside them.
pub struct InheritedLock(Lock);

impl InheritedLock {
    /// `None` if another has it, or the folder is gone.
    pub fn try_acquire(path: &Path) -> Result<Option<Self>> {
        let cannot = || format!("cannot lock {}", path.display());
        let folder = match File::open(path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
            opened => opened.with_context(cannot)?,
        };
        match folder.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked.with_context(cannot)?,
        }
        rustix::io::fcntl_setfd(&folder, rustix::io::FdFlags::empty()).with_context(cannot)?;
        Ok(Some(Self(Lock { _folder: folder })))
    }
}

impl Drop for InheritedLock {
    /// Closing it would leave it with any daemon that a program has started.
    fn drop(&mut self) {
        let _ = self.0._folder.unlock();
    }
}
