//! Why the proof's files cannot be recorded or compared.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, io};

use crate::sys::git::{Deadline, GitError};
use crate::sys::record::Unreadable;
use crate::text::duration;

#[derive(Debug)]
pub enum FilesError {
    InvalidGlob { glob: String, cause: String },
    TimedOut(Duration),
    TooManyFiles(usize),
    TooManyProofFiles(usize),
    TooManyBytes(u64),
    Git(GitError),
    Read { path: PathBuf, cause: io::Error },
    Write { path: PathBuf, cause: io::Error },
    NoBaseline(PathBuf),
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

impl fmt::Display for FilesError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const FILES: &str = "the tests and protected files";
        match self {
            Self::InvalidGlob { glob, cause } => write!(f, "`{glob}` is not a valid glob: {cause}"),
            Self::TimedOut(limit) => {
                write!(f, "reading {FILES} took more than {}", duration::show(*limit))
            }
            Self::TooManyFiles(limit) => write!(f, "the project has more than {limit} files"),
            Self::TooManyProofFiles(limit) => write!(f, "{FILES} number more than {limit}"),
            Self::TooManyBytes(limit) => write!(f, "{FILES} hold more than {} MiB", limit >> 20),
            Self::Git(error) => error.fmt(f),
            Self::Read { path, cause } => write!(f, "cannot read {}: {cause}", path.display()),
            Self::Write { path, cause } => write!(f, "cannot write {}: {cause}", path.display()),
            Self::NoBaseline(path) => {
                write!(f, "the record of {FILES} is missing from {}", path.display())
            }
            Self::DamagedBaseline(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for FilesError {}
