//! The lists that git reads and writes with `-z`.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{Call, Deadline, GitError};

/// Each key in lower case, with the value that wins.
pub type Config = HashMap<String, String>;

pub fn entries(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split(|&byte| byte == 0).filter(|entry| !entry.is_empty())
}

/// Entries that are some words, a tab and a path.
pub fn rows(list: &[u8]) -> impl Iterator<Item = (Vec<&str>, PathBuf)> {
    entries(list).filter_map(|row| {
        let tab = memchr::memchr(b'\t', row)?;
        let words = str::from_utf8(&row[..tab]).ok()?.split_ascii_whitespace();
        Some((words.collect(), path(&row[tab + 1..])))
    })
}

pub fn path(entry: &[u8]) -> PathBuf {
    OsStr::from_bytes(entry).into()
}

pub fn path_list(paths: &[impl AsRef<Path>]) -> Vec<u8> {
    paths.iter().flat_map(|path| [path.as_ref().as_os_str().as_bytes(), b"\0"].concat()).collect()
}

/// The config that applies in `folder`.
pub fn config(folder: &Path, deadline: Deadline) -> Result<Config, GitError> {
    let list = Call::in_folder(folder).output(&["config", "--null", "--list"], &[], deadline)?;
    let setting = |entry| {
        let entry = String::from_utf8_lossy(entry);
        let (key, value) = entry.split_once('\n').unwrap_or((&entry, "true"));
        (key.into(), value.into())
    };
    Ok(entries(&list).map(setting).collect())
}
