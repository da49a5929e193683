//! Versioned JSON files: everything that we store.

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use anyhow::Context;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::file::{self, Durability};

const MAX_BYTES: u64 = 32 << 20;

pub trait Record: Serialize + DeserializeOwned {
    /// Raise it only with a migration, and keep a sample of the old one in `tests/fixtures`.
    const VERSION: u32 = 1;
    const DURABILITY: Durability = Durability::Ordered;
    const INDENTED: bool = false;
}

#[derive(Debug)]
pub struct Unreadable {
    path: PathBuf,
    cause: Cause,
}

#[derive(Debug)]
enum Cause {
    Io(io::Error),
    Damaged(serde_json::Error),
    Newer(u32),
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path.display();
        match &self.cause {
            Cause::Io(error) => write!(f, "cannot read {path}: {error}"),
            Cause::Damaged(error) => write!(f, "{path}:{} is damaged: {error}", error.line()),
            Cause::Newer(version) => write!(
                f,
                "{path} is from a newer claude-hooks (format {version}) and is left alone: upgrade this one"
            ),
        }
    }
}

impl std::error::Error for Unreadable {}

impl Unreadable {
    /// Moves a damaged file out of the way, and gives the line that says so.
    /// A file that may be sound stays where it is, and stays an error.
    pub fn set_aside(self) -> Result<String, Self> {
        let stamp = super::clock::now().as_millisecond();
        let aside = self.path.with_extension(format!("{stamp}.damaged"));
        match self.cause {
            Cause::Damaged(_) if fs::rename(&self.path, &aside).is_ok() => {
                Ok(format!("{self}. It is kept as {}", aside.display()))
            }
            _ => Err(self),
        }
    }
}

pub fn load<T: Record>(path: &Path) -> Result<Option<T>, Unreadable> {
    let loaded = match file::read(path, MAX_BYTES) {
        Ok(bytes) => bytes.as_deref().map(parse).transpose(),
        Err(error) => Err(Cause::Io(error)),
    };
    loaded.map_err(|cause| Unreadable { path: path.into(), cause })
}

fn parse<T: Record>(bytes: &[u8]) -> Result<T, Cause> {
    #[derive(Deserialize)]
    struct Header {
        version: u32,
    }
    let Header { version } = serde_json::from_slice(bytes).map_err(Cause::Damaged)?;
    if version > T::VERSION {
        return Err(Cause::Newer(version));
    }
    serde_json::from_slice(bytes).map_err(Cause::Damaged)
}

pub fn save<T: Record>(path: &Path, record: &T) -> anyhow::Result<()> {
    #[derive(Serialize)]
    struct Versioned<'a, T> {
        version: u32,
        #[serde(flatten)]
        record: &'a T,
    }
    let render = if T::INDENTED { serde_json::to_vec_pretty } else { serde_json::to_vec };
    let mut json = render(&Versioned { version: T::VERSION, record })?;
    json.push(b'\n');
    file::write_atomic(path, &json, 0o600, T::DURABILITY)
        .with_context(|| format!("cannot write {}", path.display()))
}
