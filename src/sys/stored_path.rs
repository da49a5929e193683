//! A path that can be stored whatever its bytes.

use std::borrow::Borrow;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "Json", into = "Json")]
pub struct StoredPath(PathBuf);

/// JSON has no string for a name that is not UTF-8.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Json {
    Text(String),
    Bytes(Vec<u8>),
}

impl StoredPath {
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self(path.as_ref().into())
    }

    pub fn as_path(&self) -> &Path {
        &self.0
    }
}

impl Borrow<Path> for StoredPath {
    fn borrow(&self) -> &Path {
        &self.0
    }
}

impl From<Json> for StoredPath {
    fn from(json: Json) -> Self {
        match json {
            Json::Text(text) => Self(text.into()),
            Json::Bytes(bytes) => Self(OsString::from_vec(bytes).into()),
        }
    }
}

impl From<StoredPath> for Json {
    fn from(StoredPath(path): StoredPath) -> Self {
        let text = path.into_os_string().into_string();
        text.map_or_else(|name| Self::Bytes(name.into_vec()), Self::Text)
    }
}

/// Without `.`, and with `..` only at its start.
pub fn plain(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => drop(plain.pop()),
            part => plain.push(part),
        }
    }
    plain
}
