//! Remembering what was read from a file for as long as the file stays the same.

use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::sys::clock;

/// File times are coarse, so a file this young could change again and keep its stamp.
const SETTLED_AFTER_SECONDS: i64 = 2;

/// The inode, the size, and the time of the last change.
type Stamp = (u64, u64, i64, i64);

pub struct Memo<T> {
    fresh: HashMap<OsString, (Stamp, Option<T>)>,
    /// Not asked for since the last [`Memo::forget_unused`].
    stale: HashMap<OsString, (Stamp, Option<T>)>,
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self { fresh: HashMap::new(), stale: HashMap::new() }
    }
}

impl<T: Clone> Memo<T> {
    pub fn get(&mut self, path: &Path, read: impl FnOnce(&Path) -> Option<T>) -> Option<T> {
        let file = path.metadata().ok()?;
        if clock::now().as_second() - file.ctime() < SETTLED_AFTER_SECONDS {
            return read(path);
        }
        let stamp = (file.ino(), file.size(), file.ctime(), file.ctime_nsec());
        let known = self.stale.remove(path.as_os_str()).filter(|(then, _)| *then == stamp);
        let value = known.map_or_else(|| read(path), |(_, value)| value);
        self.fresh.insert(path.into(), (stamp, value.clone()));
        value
    }

    pub fn forget_unused(&mut self) {
        self.stale.clear();
        std::mem::swap(&mut self.stale, &mut self.fresh);
    }
}
