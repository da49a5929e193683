//! Why the proof's files cannot be recorded or compared.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::sys::git::{Deadline, GitError};
use crate::sys::record::Unreadable;
use crate::text::duration;

const FILES: &str = "the tests and protected files";

#[derive(Debug, thiserror::Error)]
pub enum FilesError {
    #[error("`{glob}` is not a valid glob: {cause}")]
    InvalidGlob { glob: String, cause: String },
    #[error("reading {FILES} took more than {}", duration::show(*.0))]
    TimedOut(Duration),
    #[error("the project has more than {0} files")]
    TooManyFiles(usize),
    #[error("{FILES} number more than {0}")]
    TooManyProofFiles(usize),
    #[error("{FILES} hold more than {} MiB", .0 >> 20)]
    TooManyBytes(u64),
    #[error("{0}")]
    Git(GitError),
    #[error("cannot read {path}: {cause}")]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write {path}: {cause}")]
    Write { path: PathBuf, cause: io::Error },
    #[error("the record of {FILES} is missing from {0}")]
    NoBaseline(PathBuf),
    #[error("the crate that held the tests of {0} is gone")]
    NoCrate(PathBuf),
    #[error("{0}")]
    DamagedBaseline(Unreadable),
}

impl FilesError {
    pub(super) fn reading(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Read { path: path.into(), cause }
    }

    pub(super) fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Write { path: path.into(), cause }
    }
}

pub(super) fn in_time(deadline: Deadline) -> Result<(), FilesError> {
    if deadline.left().is_zero() { Err(FilesError::TimedOut(deadline.limit)) } else { Ok(()) }
}

impl From<GitError> for FilesError {
    fn from(error: GitError) -> Self {
        match error {
            GitError::TimedOut { limit, .. } => Self::TimedOut(limit),
            other => Self::Git(other),
        }
    }
}
