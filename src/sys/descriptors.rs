//! This process's allowance of file descriptors.

use std::io;
use std::path::Path;

use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};

use super::file;

/// For the standard streams, listeners, the files being read and the pipes to a child.
const RESERVED: u64 = 32;

/// How many may be held for long. Pidfds take up to half, and connections less than half.
pub fn spare() -> usize {
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    limit.saturating_sub(RESERVED).try_into().unwrap_or(usize::MAX)
}

/// Fails if `path` cannot be opened for want of a descriptor, which says nothing about the file.
pub fn check_for(path: &Path) -> io::Result<()> {
    let ran_out =
        |error: &_| matches!(Errno::from_io_error(error), Some(Errno::MFILE | Errno::NFILE));
    match file::open_regular(path) {
        Err(error) if ran_out(&error) => Err(error),
        _ => Ok(()),
    }
}
