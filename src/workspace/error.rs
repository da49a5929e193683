//! Why a checkpoint, or a comparison of two, cannot be had.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::sys::git::GitError;
use crate::sys::record::Unreadable;
use crate::text::duration;

#[derive(Debug, thiserror::Error)]
pub enum CheckpointError {
    #[error("{0} is not in a git repository")]
    NotARepository(PathBuf),
    #[error("{0} no longer exists")]
    Gone(PathBuf),
    /// The earlier checkpoints are of another repository than this folder's.
    #[error("{0} is not in the repository where the loop began")]
    OtherRepository(PathBuf),
    #[error("git took more than {}", duration::show(*.0))]
    TimedOut(Duration),
    /// What this worktree held when the agent came to it cannot be told.
    #[error("what {0} held before the agent came to it is unknown")]
    UnknownStart(PathBuf),
    #[error(
        "an earlier release of claude-hooks recorded this loop's start, and did not note which \
         files it left out, so an undo could remove one of yours"
    )]
    OlderFormat,
    #[error("{0}")]
    Unreadable(#[from] Unreadable),
    #[error("{0:#}")]
    Unsaved(anyhow::Error),
    #[error("{0}")]
    Git(GitError),
    #[error("cannot use {path}: {cause}")]
    Storage { path: PathBuf, cause: io::Error },
    #[error("the rest was done, but these could not be changed; mend that, and run this again:{}", list(.0))]
    NotPutBack(Vec<(PathBuf, io::Error)>),
}

fn list(failures: &[(PathBuf, io::Error)]) -> String {
    let lines: Vec<_> = failures.iter().map(|(path, cause)| format!("{path:?}: {cause}")).collect();
    format!("\n  {}", lines.join("\n  "))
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
