//! A path that can be stored whatever its bytes.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// JSON has no string for a name that is not UTF-8.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum StoredPath {
    Text(String),
    Bytes(Vec<u8>),
}

impl StoredPath {
    pub fn new(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref().as_os_str();
        path.to_str()
            .map_or_else(|| Self::Bytes(path.as_bytes().into()), |text| Self::Text(text.into()))
    }

    pub fn as_path(&self) -> &Path {
        match self {
            Self::Text(text) => Path::new(text),
            Self::Bytes(bytes) => Path::new(OsStr::from_bytes(bytes)),
        }
    }
}
