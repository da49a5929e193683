//! Word that a turn has ended, for when no record could be written to say so.
//!
//! It is an empty file with the error's number in its name. A full disk still has room for that.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::sys::clock::Timestamp;
use crate::sys::file;

pub(super) const PREFIX: &str = "unsaved-stop.";

pub struct UnsavedStop {
    path: PathBuf,
    pub cause: io::Error,
    pub at: Timestamp,
}

impl UnsavedStop {
    pub fn mark(session_dir: &Path, error: &anyhow::Error) {
        if let Some(number) = error.root_cause().downcast_ref().and_then(io::Error::raw_os_error) {
            Self::find(session_dir).into_iter().for_each(Self::remove);
            let path = session_dir.join(format!("{PREFIX}{number}"));
            // The kernel's own date is coarse, and could come before the loop's last change.
            let date = |_| File::open(&path)?.set_modified(SystemTime::now());
            let _ = file::append(&path, b"").and_then(date);
        }
    }

    pub fn find(session_dir: &Path) -> Option<Self> {
        file::list(session_dir).find_map(|path| {
            let number = path.file_name()?.to_str()?.strip_prefix(PREFIX)?.parse().ok()?;
            Some(Self {
                cause: io::Error::from_raw_os_error(number),
                at: file::modified_at(&path)?,
                path,
            })
        })
    }

    pub fn remove(self) {
        let _ = std::fs::remove_file(self.path);
    }
}
