//! The empty files that Claude Code makes in a project, which are nobody's work.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

const PLACEHOLDERS: [&str; 9] = [
    ".env",
    ".gitmodules",
    ".npmrc",
    ".yarnrc",
    "bunfig.toml",
    "package-lock.json",
    "package.json",
    "pnpm-lock.yaml",
    "yarn.lock",
];

/// While a command runs, the sandbox has one of these at each path that it denies.
pub fn is_mount_point(found: &Metadata) -> bool {
    found.is_file() && found.len() == 0 && found.mode() & 0o222 == 0
}

/// `CLAUDE_CODE_SUBPROCESS_ENV_SCRUB=1` leaves these, and others such as `.env.local`.
pub fn is_placeholder(path: &Path, found: &Metadata) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_named = |stem: &&str| {
        name.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    found.is_file() && found.len() == 0 && PLACEHOLDERS.iter().any(is_named)
}
