//! Changing a settings file that belongs to someone else, and giving it back as it was.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Map, Value};

use super::plan::{self, Plan};
use super::{Target, edit};
use crate::claude::Source;
use crate::claude::settings::{MAX_BYTES, registration};
use crate::sys::{file, user};
use crate::text::encoding::{Decoded, SAVE_AS_UTF8};

/// As many as the kernel follows.
const MAX_LINKS: usize = 40;

pub fn register(plan: &mut Plan, target: &Target, hooks: &Map<String, Value>) -> Result<()> {
    let path = &target.settings;
    let (saved_as, old) = read(path)?.unwrap_or_default();
    let new = edit::with_hooks(&old, hooks).map_err(|why| refusal(path, &why))?;
    if new == old {
        return Ok(());
    }
    let real = writable(path)?;
    // An upgrade must not replace the file as the user had it by one with our entries.
    if path.exists() && !target.is_managed() && edit::without_hooks(&old)? == old {
        plan.write("a backup", &backup_of(path), saved_as.encode(&old), 0o600)?;
    }
    let mode = if target.is_managed() { 0o644 } else { mode_of(&real) };
    plan.write("the hooks", &real, saved_as.encode(&new), mode)
}

pub fn unregister(plan: &mut Plan, target: &Target) -> Result<()> {
    let (path, backup_path) = (&target.settings, backup_of(&target.settings));
    let (saved_as, old) = read(path)?.unwrap_or_default();
    let new = edit::without_hooks(&old).map_err(|why| refusal(path, &why))?;
    if new == old {
        return Ok(());
    }
    let real = writable(path)?;
    let backup = read(&backup_path).ok().flatten().map(|(_, text)| text);
    if backup.is_none() && new == "{}\n" && !path.is_symlink() {
        return plan.remove("the hooks", path);
    }
    // Only the backup knows that the file was empty, or had an empty list that we filled.
    let unchanged =
        backup.as_ref().filter(|backup| after_round_trip(backup).is_ok_and(|text| text == new));
    let restored = match unchanged {
        Some(backup) => backup.clone(),
        None => edit::without_hooks_added_to(backup.as_deref().unwrap_or_default(), &old)?,
    };
    let new = saved_as.encode(&restored);
    plan.write("the settings without the hooks", &real, new, mode_of(&real))?;
    if unchanged.is_some() {
        plan.remove("the backup, which the settings now equal", &backup_path)?;
    } else if backup.is_some() {
        let backup = backup_path.display();
        plan.notes
            .push(format!("The settings have changed since the install, so {backup} is kept."));
    }
    Ok(())
}

/// What is left of `text` once our entries have been added and removed.
fn after_round_trip(text: &str) -> Result<String> {
    let hooks = registration::hooks(Path::new("claude-hooks"), Source::User, None, Duration::ZERO)?;
    edit::without_hooks(&edit::with_hooks(text, &hooks)?)
}

fn backup_of(path: &Path) -> PathBuf {
    path.with_added_extension("before-claude-hooks")
}

fn mode_of(path: &Path) -> u32 {
    path.metadata().map_or(0o600, |file| file.mode() & 0o777)
}

/// Unlike `file::read_text`, it changes no line ending, since all of it is written back.
fn read(path: &Path) -> Result<Option<(SavedAs, String)>> {
    let bytes = file::read(path, MAX_BYTES).map_err(|why| refusal(path, &why.into()))?;
    bytes.as_deref().map(decode_reversibly).transpose().map_err(|why| refusal(path, &why))
}

/// How a file's text becomes its bytes again.
#[derive(Clone, Copy, Default)]
struct SavedAs {
    has_byte_order_mark: bool,
    /// As Windows PowerShell writes. Claude Code reads no other wide encoding.
    is_utf16_le: bool,
}

impl SavedAs {
    fn encode(self, text: &str) -> Vec<u8> {
        let text = format!("{}{text}", if self.has_byte_order_mark { "\u{feff}" } else { "" });
        match self.is_utf16_le {
            true => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            false => text.into(),
        }
    }
}

fn decode_reversibly(bytes: &[u8]) -> Result<(SavedAs, String)> {
    let decoded = Decoded::new(bytes);
    if let Some(loss) = decoded.loss() {
        return Err(loss.into());
    }
    let text = decoded.verbatim();
    let is_utf16_le = decoded.is_utf16_le();
    let saved_as = SavedAs { has_byte_order_mark: text.as_bytes() != bytes, is_utf16_le };
    // JSON has no NUL, but a wide encoding with no byte order mark is full of them.
    ensure!(
        saved_as.encode(text) == bytes && !text.contains('\0'),
        "Claude Code does not read its encoding; {SAVE_AS_UTF8}"
    );
    Ok((saved_as, text.into()))
}

fn refusal(path: &Path, why: &anyhow::Error) -> anyhow::Error {
    anyhow!(
        "nothing was changed: cannot use {}: {why:#}. Mend it, then run this again",
        path.display()
    )
}

/// The file to write, so that a link into someone's dotfiles stays a link.
fn writable(path: &Path) -> Result<PathBuf> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let chain = std::iter::successors(Some(path.to_path_buf()), follow);
    let real = chain.take(MAX_LINKS).last().context("no settings file")?;
    let real = real.canonicalize().unwrap_or(real);
    // Root may write to anything, but a file with no write bit is not meant to be written.
    let is_read_only = real
        .metadata()
        .is_ok_and(|file| file.permissions().readonly() || !user::may_write_file(&real));
    let why = match plan::check_folder(&real) {
        _ if is_read_only => "it is read-only".into(),
        Err(why) => format!("{why:#}"),
        Ok(()) => return Ok(real),
    };
    let link =
        if path.is_symlink() { format!(", a link to {}", real.display()) } else { String::new() };
    bail!(
        "nothing was changed: cannot write {}{link}: {why}. Make it writable. If Nix generates it, \
         give its content as home-manager's `programs.claude-code.settings`, to which \
         `claudeHooks.enable` adds the hooks",
        path.display()
    )
}
