//! Reading one of the proof's files, within a budget for all of them.

use std::io::{ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::FilesError;
use super::error::in_time;
use crate::sys::file;
use crate::sys::git::Deadline;
use crate::text;

/// A larger file is hashed piece by piece, and not copied.
pub const MAX_COPIED_BYTES: u64 = 4 << 20;
const MAX_TOTAL_BYTES: u64 = 1 << 30;

pub struct Content {
    pub hash: String,
    /// `None` for a large file, or for something that cannot be read.
    pub bytes: Option<Vec<u8>>,
    /// A link's hash covers where it points, and what is there.
    pub is_link: bool,
}

impl Content {
    pub fn text(&self) -> String {
        file::decode(self.bytes.as_deref().unwrap_or_default())
    }
}

/// `None` unless it is a file that is small enough to copy.
pub fn text_at(path: &Path) -> Option<String> {
    file::read_text(path, MAX_COPIED_BYTES).ok()?
}

pub struct Reader<'a> {
    work_folder: &'a Path,
    deadline: Deadline,
    bytes_read: u64,
}

impl<'a> Reader<'a> {
    pub fn new(work_folder: &'a Path, deadline: Deadline) -> Self {
        Self { work_folder, deadline, bytes_read: 0 }
    }

    /// `None` if there is no such file.
    pub fn read(&mut self, path: &Path) -> Result<Option<Content>, FilesError> {
        in_time(self.deadline)?;
        let path = self.work_folder.join(path);
        let is_link = match path.symlink_metadata() {
            Ok(found) if found.is_dir() => return Ok(None),
            Ok(found) => found.is_symlink(),
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(None);
            }
            Err(error) => return Err(FilesError::reading(&path)(error)),
        };
        let (mut hash, bytes) = match file::open_regular(&path) {
            Ok((opened, size)) => self.hash(&path, opened, size)?,
            Err(_) if is_link || !path.is_file() => ("no file".into(), None),
            Err(error) => return Err(FilesError::reading(&path)(error)),
        };
        if is_link {
            let target = path.read_link().map_err(FilesError::reading(&path))?;
            hash = text::fingerprint([hash.as_bytes(), target.as_os_str().as_bytes()].concat());
        }
        Ok(Some(Content { hash, bytes, is_link }))
    }

    fn hash(
        &mut self,
        path: &Path,
        mut opened: impl Read,
        size: u64,
    ) -> Result<(String, Option<Vec<u8>>), FilesError> {
        self.bytes_read += size;
        if self.bytes_read > MAX_TOTAL_BYTES {
            return Err(FilesError::TooManyBytes(MAX_TOTAL_BYTES));
        }
        let mut hashes = String::new();
        loop {
            let mut piece = Vec::with_capacity(size.min(MAX_COPIED_BYTES) as usize + 1);
            let read = opened.by_ref().take(MAX_COPIED_BYTES).read_to_end(&mut piece);
            let is_last = (read.map_err(FilesError::reading(path))? as u64) < MAX_COPIED_BYTES;
            if is_last && hashes.is_empty() {
                return Ok((text::fingerprint(&piece), Some(piece)));
            }
            hashes.push_str(&text::fingerprint(&piece));
            if is_last {
                return Ok((text::fingerprint(hashes), None));
            }
            in_time(self.deadline)?;
        }
    }
}
