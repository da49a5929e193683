//! Which project files may run commands: those whose exact content the user approved.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::file;
use super::keys::{KEYS, Scope};
use crate::sys::clock::{self, Timestamp};
use crate::sys::file::Durability;
use crate::sys::record::{self, Record};
use crate::sys::{self, paths};
use crate::text;

#[derive(Serialize, Deserialize)]
struct Trust {
    path: String,
    sha256: String,
    trusted_at: Timestamp,
}

impl Record for Trust {
    const DURABILITY: Durability = Durability::Synced;
}

fn record_path(config_file: &Path) -> Result<PathBuf> {
    // Only the folder is resolved: a symlink to a trusted file must not carry its trust
    // into a project where `./script` means something else.
    let absolute = std::path::absolute(config_file)?;
    let folder = absolute.parent().unwrap_or(&absolute).canonicalize()?;
    let path = folder.join(absolute.file_name().unwrap_or_default());
    let name = text::fingerprint(path.as_os_str().as_bytes());
    Ok(paths::state_dir()?.join(format!("trust/{name}.json")))
}

pub fn is_trusted(config_file: &Path, content: &[u8]) -> bool {
    let trust = record_path(config_file).and_then(|path| Ok(record::load::<Trust>(&path)?));
    matches!(trust, Ok(Some(trust)) if trust.sha256 == text::fingerprint(content))
}

/// Trusts the file as it is now, and says which commands that allows.
pub fn grant(config_file: &Path, settings: &super::Settings) -> Result<String> {
    let shown = config_file.display();
    if !settings.project_commands {
        bail!("trust.project_commands = false forbids commands in a project's file");
    }
    let content = sys::file::read(config_file, file::MAX_BYTES)
        .with_context(|| format!("cannot read {shown}"))?
        .with_context(|| format!("there is no {shown}"))?;
    let assignments = match file::parse(&sys::file::decode(&content)) {
        Ok(assignments) => assignments,
        Err(error) => bail!("{shown}:{}: {}; mend it first", error.line, error.message),
    };
    let trust = Trust {
        path: shown.to_string(),
        sha256: text::fingerprint(&content),
        trusted_at: clock::now(),
    };
    record::save(&record_path(config_file)?, &trust)?;

    let commands = assignments
        .iter()
        .filter(|assignment| KEYS.contains(&(&assignment.key, Scope::Command)))
        .map(|assignment| format!("\n  {} = {}", assignment.key, assignment.value));
    Ok(format!("Trusted {shown} until it changes.{}", commands.collect::<String>()))
}

pub fn revoke(config_file: &Path) -> Result<String> {
    let shown = config_file.display();
    match std::fs::remove_file(record_path(config_file)?) {
        Ok(()) => Ok(format!("{shown} is no longer trusted.")),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
            Ok(format!("{shown} was not trusted."))
        }
        Err(error) => Err(error).context("cannot remove the trust record"),
    }
}
