//! Why a checkpoint, or a comparison of two, cannot be had.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, io};

use crate::sys::git::GitError;
use crate::text::duration;

#[derive(Debug)]
pub enum CheckpointError {
    NotARepository(PathBuf),
    /// The earlier checkpoints are of another repository than this folder's.
    OtherRepository(PathBuf),
    TimedOut(Duration),
    /// What this worktree held when the agent came to it cannot be told.
    UnknownStart(PathBuf),
    Git(GitError),
    Storage {
        path: PathBuf,
        cause: io::Error,
    },
}

impl CheckpointError {
    pub(super) fn storage(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Storage { path: path.into(), cause }
    }
}

impl From<GitError> for CheckpointError {
    fn from(error: GitError) -> Self {
        match error {
            GitError::TimedOut { limit, .. } => Self::TimedOut(limit),
            other => Self::Git(other),
        }
    }
}

impl fmt::Display for CheckpointError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotARepository(folder) => {
                write!(f, "{} is not in a git repository", folder.display())
            }
            Self::OtherRepository(folder) => {
                write!(f, "{} is not in the repository where the loop began", folder.display())
            }
            Self::TimedOut(limit) => write!(f, "git took more than {}", duration::show(*limit)),
            Self::UnknownStart(folder) => {
                write!(f, "what {} held before the agent came to it is unknown", folder.display())
            }
            Self::Git(error) => error.fmt(f),
            Self::Storage { path, cause } => write!(f, "cannot use {}: {cause}", path.display()),
        }
    }
}

impl std::error::Error for CheckpointError {}
