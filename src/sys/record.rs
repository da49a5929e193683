//! Versioned JSON files: everything that we store.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use anyhow::Context;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::file::{self, Durability};

const MAX_BYTES: u64 = 32 << 20;

pub trait Record: Serialize + DeserializeOwned {
    /// Raise it only with a migration, and keep a sample of the old one in `tests/fixtures`.
    const VERSION: u32 = 1;
    const DURABILITY: Durability = Durability::Ordered;
    const INDENTED: bool = false;
}

/// The fields that a later release has added. Flattened into a record, they survive a save.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct UnknownFields(BTreeMap<String, Value>);

impl<'de> Deserialize<'de> for UnknownFields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut fields = BTreeMap::deserialize(deserializer)?;
        // `save` writes its own.
        fields.remove("version");
        Ok(Self(fields))
    }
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
    /// For a file that cannot be used until something else has succeeded.
    pub fn because(path: &Path, error: anyhow::Error) -> Self {
        error.downcast().unwrap_or_else(|error| Self {
            path: path.into(),
            cause: Cause::Io(io::Error::other(format!("{error:#}"))),
        })
    }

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
    Unparsed::read(path)?.map(|unparsed| unparsed.parse()).transpose()
}

/// A record of which only the version is known, for a file whose shape has changed.
pub struct Unparsed<'a> {
    pub version: u32,
    path: &'a Path,
    bytes: Vec<u8>,
}

impl<'a> Unparsed<'a> {
    pub fn read(path: &'a Path) -> Result<Option<Self>, Unreadable> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        let unreadable = |cause| Unreadable { path: path.into(), cause };
        let bytes = file::read(path, MAX_BYTES).map_err(Cause::Io).map_err(unreadable)?;
        let Some(bytes) = bytes else { return Ok(None) };
        let Header { version } =
            serde_json::from_slice(&bytes).map_err(Cause::Damaged).map_err(unreadable)?;
        Ok(Some(Self { version, path, bytes }))
    }

    pub fn parse<T: Record>(&self) -> Result<T, Unreadable> {
        match self.version {
            newer if newer > T::VERSION => Err(self.unreadable(Cause::Newer(newer))),
            _ => self.parse_as(),
        }
    }

    /// Whatever its version.
    pub fn parse_as<T: DeserializeOwned>(&self) -> Result<T, Unreadable> {
        serde_json::from_slice(&self.bytes).map_err(|error| self.unreadable(Cause::Damaged(error)))
    }

    /// Reads what a migration has made of this file.
    pub fn convert<T: Record>(&self, migrated: Value) -> Result<T, Unreadable> {
        serde_json::from_value(migrated).map_err(|error| self.unreadable(Cause::Damaged(error)))
    }

    fn unreadable(&self, cause: Cause) -> Unreadable {
        Unreadable { path: self.path.into(), cause }
    }
}

pub fn save<T: Record>(path: &Path, record: &T) -> anyhow::Result<()> {
    save_with(path, record, T::DURABILITY)
}

pub fn save_with<T: Record>(path: &Path, record: &T, durability: Durability) -> anyhow::Result<()> {
    #[derive(Serialize)]
    struct Versioned<'a, T> {
        version: u32,
        #[serde(flatten)]
        record: &'a T,
    }
    let render = if T::INDENTED { serde_json::to_vec_pretty } else { serde_json::to_vec };
    let mut json = render(&Versioned { version: T::VERSION, record })?;
    json.push(b'\n');
    file::write_atomic(path, &json, 0o600, durability)
        .with_context(|| format!("cannot write {}", path.display()))
}
