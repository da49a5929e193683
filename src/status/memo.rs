//! Remembering what was read from a file for as long as the file stays the same.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::sys::{clock, descriptors};

/// File times are coarse, so a file this young could change again and keep its stamp.
const SETTLED_AFTER_SECONDS: i64 = 2;

/// The inode, the size, and the time of the last change.
type Stamp = (u64, u64, i64, i64);

struct Remembered<T> {
    /// `None` if the file was absent, or too young for a stamp.
    stamp: Option<Stamp>,
    value: Option<T>,
    is_used: bool,
}

pub struct Memo<T> {
    by_path: HashMap<OsString, Remembered<T>>,
    is_current: bool,
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self { by_path: HashMap::new(), is_current: false }
    }
}

impl<T: Clone> Memo<T> {
    /// If only these files have changed, the others need no look until [`Self::forget_unused`].
    pub fn note_changes(&mut self, changed: Option<&HashSet<OsString>>) {
        self.is_current = changed.is_some();
        for path in changed.into_iter().flatten() {
            self.by_path.remove(path);
        }
    }

    pub fn get(&mut self, path: &Path, read: impl FnOnce(&Path) -> Option<T>) -> Option<T> {
        let mut known = self.by_path.get_mut(path.as_os_str());
        if let Some(known) = known.as_mut().filter(|_| self.is_current) {
            return known.reuse();
        }
        let file = path.metadata().ok();
        let stamp = (file.as_ref())
            .filter(|file| clock::now().as_second() - file.ctime() >= SETTLED_AFTER_SECONDS)
            .map(|file| (file.ino(), file.size(), file.ctime(), file.ctime_nsec()));
        if let Some(known) = known.filter(|known| stamp.is_some() && known.stamp == stamp) {
            return known.reuse();
        }
        let value = file.as_ref().and_then(|_| read(path));
        if file.is_some() && value.is_none() && descriptors::check_for(path).is_err() {
            // The file may be sound.
            self.by_path.remove(path.as_os_str());
            return None;
        }
        self.by_path.insert(path.into(), Remembered { stamp, value: value.clone(), is_used: true });
        value
    }

    /// Forgets what has not been asked for since the last call.
    pub fn forget_unused(&mut self) {
        self.is_current = false;
        self.by_path.retain(|_, known| std::mem::take(&mut known.is_used));
    }
}

impl<T: Clone> Remembered<T> {
    fn reuse(&mut self) -> Option<T> {
        self.is_used = true;
        self.value.clone()
    }
}
