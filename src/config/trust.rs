//! Which project files may run commands and loosen settings: those whose exact content the user approved.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::Settings;
use super::file::{self, Assignment};
use super::keys::{self, Scope};
use crate::sys::clock::{self, Timestamp};
use crate::sys::file::Durability;
use crate::sys::record::{self, Record};
use crate::sys::{self, paths};
use crate::text;

/// In the state folder.
pub const FOLDER: &str = "trust";
const COMMANDS_FORBIDDEN: &str =
    "trust.project_commands = false forbids commands in a project's file";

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
    Ok(paths::state_dir()?.join(FOLDER).join(format!("{name}.json")))
}

pub fn is_trusted(config_file: &Path, content: &[u8]) -> bool {
    let trust = record_path(config_file).and_then(|path| Ok(record::load::<Trust>(&path)?));
    matches!(trust, Ok(Some(trust)) if trust.sha256 == text::fingerprint(content))
}

/// Trusts the file as it is now, and says what that allows beyond the `settings` in force.
pub fn grant(config_file: &Path, settings: &Settings) -> Result<String> {
    let shown = config_file.display();
    let content = sys::file::read(config_file, file::MAX_BYTES)
        .with_context(|| format!("cannot read {shown}"))?
        .with_context(|| format!("there is no {shown}"))?;
    let assignments = match file::parse(&sys::file::decode(&content)) {
        Ok(assignments) => assignments,
        Err(error) => bail!("{shown}:{}: {}; mend it first", error.line, error.message),
    };
    let allowed: String =
        assignments.iter().filter_map(|assignment| allowance(assignment, settings)).collect();
    if !settings.project_commands && allowed.is_empty() {
        bail!(COMMANDS_FORBIDDEN);
    }
    let trust = Trust {
        path: shown.to_string(),
        sha256: text::fingerprint(&content),
        trusted_at: clock::now(),
    };
    record::save(&record_path(config_file)?, &trust)?;

    let still = if settings.project_commands { "" } else { "\nIts commands stay forbidden." };
    Ok(format!("Trusted {shown} until it changes.{allowed}{still}"))
}

/// A line for an assignment that takes effect only with trust.
fn allowance(Assignment { key, value, .. }: &Assignment, settings: &Settings) -> Option<String> {
    match keys::row_of(key)?.1 {
        Scope::Command => settings.project_commands.then(|| format!("\n  {key} = {value}")),
        _ if settings.is_loosened_by(key, value) => {
            Some(format!("\n  {key} = {value}, in place of {}", settings.describe(key)))
        }
        _ => None,
    }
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
