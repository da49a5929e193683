//! How to recognise Claude Code from outside: its process, its spinner and its transcripts.

use std::path::{Path, PathBuf};

use crate::claude::SessionId;
use crate::sys::clock::Timestamp;
use crate::sys::file;

const SPINNER_FRAMES: [char; 7] = ['·', '✢', '✳', '✶', '✻', '✽', '*'];
/// Lines with text, from the bottom. A to-do list and the input box lie below the spinner.
const SPINNER_REACH: usize = 20;

/// `name` is a process's, which the kernel cuts to 15 bytes. Nix wraps the program.
pub fn is_program(name: &str) -> bool {
    matches!(name, "claude" | "claude.exe" | ".claude-wrapped" | ".claude-unwrapp")
}

/// Looks for a line such as `✻ Working… (6m 33s · ↓ 10.6k tokens)`, or just `· Working…`.
pub fn shows_spinner(screen: &str) -> bool {
    let lines = screen.lines().rev().filter(|line| !line.trim().is_empty());
    lines.take(SPINNER_REACH).any(|line| {
        let words = line.strip_prefix(SPINNER_FRAMES).and_then(|rest| rest.strip_prefix(' '));
        let after = words.and_then(|words| words.split_once('…')).map(|(_, after)| after.trim());
        after.is_some_and(|after| after.is_empty() || after.starts_with('('))
    })
}

/// Claude Code runs no hook and writes no file until this is answered.
pub fn asks_for_trust(screen: &str) -> bool {
    screen.lines().any(|line| line.trim_end().ends_with("Yes, I trust this folder"))
}

/// Where the sessions that began in `cwd` keep their transcripts.
fn project_folder(config_dir: &Path, cwd: &Path) -> PathBuf {
    let plain = |unit| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).unwrap_or(b'-');
    let name: String = cwd.to_string_lossy().encode_utf16().map(plain).map(char::from).collect();
    config_dir.join("projects").join(name)
}

pub fn transcript(config_dir: &Path, cwd: &Path, id: &SessionId) -> PathBuf {
    project_folder(config_dir, cwd).join(format!("{id}.jsonl"))
}

/// In whichever project's folder it lies.
pub fn find_transcript(config_dir: &Path, id: &SessionId) -> Option<PathBuf> {
    let candidates =
        file::list(&config_dir.join("projects")).map(|folder| folder.join(format!("{id}.jsonl")));
    candidates.filter(|path| path.exists()).max_by_key(|path| file::modified_at(path))
}

/// The config folder that a transcript lies in.
pub fn config_dir_of(transcript: &Path) -> Option<&Path> {
    let projects = transcript.parent()?.parent()?;
    projects.parent().filter(|_| projects.ends_with("projects"))
}

/// The sessions that began in `cwd`, each with the time of the last write to its transcript.
pub fn sessions_in(config_dir: &Path, cwd: &Path) -> impl Iterator<Item = (Timestamp, SessionId)> {
    file::list(&project_folder(config_dir, cwd)).filter_map(|path| {
        let id = file::named_after(&path, ".jsonl")?;
        Some((file::modified_at(&path)?, id))
    })
}
