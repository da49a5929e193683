//! A git folder of the loop's own, which borrows the repository's objects.
//!
//! Git reads none of the repository's config here, so it can run no program named there.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::{Checkout, CheckpointError};
use crate::sys::file::{self, Durability};
use crate::sys::git::{self, Call, Deadline};
use crate::sys::record::{self, Record};

/// What decides how files are read, and is therefore taken over from the user's config.
const INHERITED: [&str; 7] = [
    "core.attributesfile",
    "core.autocrlf",
    "core.eol",
    "core.excludesfile",
    "core.filemode",
    "core.ignorecase",
    "core.symlinks",
];
const CONFIG: &str = "[core]
bare = true
sharedRepository = 0600
splitIndex = false
untrackedCache = false
safecrlf = false
[index]
skipHash = true
";

/// What was looked up in the repository, once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Source {
    common_dir: PathBuf,
    /// As `key=value`.
    settings: Vec<String>,
    has_filters: bool,
    is_sha256: bool,
}

impl Record for Source {}

pub struct Store {
    pub folder: PathBuf,
    source: Source,
}

impl Store {
    pub fn open(
        folder: &Path,
        checkout: &Checkout,
        deadline: Deadline,
    ) -> Result<Self, CheckpointError> {
        let path = folder.join("source.json");
        // It is written last, so without it the rest may be half made.
        let source = match record::load::<Source>(&path) {
            Ok(Some(source)) => source,
            _ => {
                let source = Source::look_up(checkout, deadline)?;
                lay_out(folder, &source)
                    .and_then(|()| record::save(&path, &source).map_err(io::Error::other))
                    .map_err(CheckpointError::storage(folder))?;
                source
            }
        };
        if source.common_dir != checkout.common_dir() {
            return Err(CheckpointError::OtherRepository(checkout.root.clone()));
        }
        Ok(Self { folder: folder.into(), source })
    }

    pub fn git(&self) -> Call {
        self.source.settings.iter().fold(Call::isolated(&self.folder), Call::set)
    }

    pub fn has_filters(&self) -> bool {
        self.source.has_filters
    }

    /// How many hex digits an object's id has.
    pub fn id_length(&self) -> usize {
        if self.source.is_sha256 { 64 } else { 40 }
    }
}

impl Source {
    fn look_up(checkout: &Checkout, deadline: Deadline) -> Result<Self, CheckpointError> {
        let query = ["config", "--null", "--list"];
        let config = Call::in_folder(&checkout.root).output(&query, &[], deadline)?;
        let common_dir = checkout.common_dir();
        let mut source =
            Self { common_dir, settings: vec![], has_filters: false, is_sha256: false };
        for entry in git::entries(&config).map(String::from_utf8_lossy) {
            let (key, value) = entry.split_once('\n').unwrap_or((&entry, "true"));
            source.has_filters |= key.starts_with("filter.");
            source.is_sha256 |= (key, value) == ("extensions.objectformat", "sha256");
            if INHERITED.contains(&key) {
                source.settings.push(format!("{key}={value}"));
            }
        }
        Ok(source)
    }
}

fn lay_out(folder: &Path, source: &Source) -> io::Result<()> {
    let write = |name: &str, content: &[u8]| {
        file::write_atomic(&folder.join(name), content, 0o600, Durability::Ordered)
    };
    let format = match source.is_sha256 {
        true => "[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n",
        false => "[core]\nrepositoryFormatVersion = 0\n",
    };
    write("config", [format, CONFIG].concat().as_bytes())?;
    write("HEAD", b"ref: refs/heads/none\n")?;
    // The state folder may lie inside the work tree.
    write(".gitignore", b"*\n")?;
    write("objects/info/alternates", source.common_dir.join("objects").as_os_str().as_bytes())?;
    // A file marked `-diff` would be hidden from the reviewer.
    let attributes = file::read(&source.common_dir.join("info/attributes"), 1 << 20)?;
    write("info/attributes", &[&attributes.unwrap_or_default()[..], b"\n* !diff\n"].concat())?;
    // A link, so that a secret that is excluded later on is not copied either.
    let exclude = folder.join("info/exclude");
    let _ = fs::remove_file(&exclude);
    std::os::unix::fs::symlink(source.common_dir.join("info/exclude"), exclude)?;
    file::create_private_dir(&folder.join("refs"))
}
