//! Where our own files live. Claude Code's are in `claude`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// A variable that names a folder. A relative one would land in the user's repository.
fn folder_var(name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(std::env::var_os(name)?);
    path.is_absolute().then_some(path)
}

/// From `HOME` alone: a static binary has no user database to ask.
pub fn home() -> Option<PathBuf> {
    folder_var("HOME")
}

fn xdg(name: &str, in_home: &str) -> Option<PathBuf> {
    let base = folder_var(name).or_else(|| Some(home()?.join(in_home)))?;
    Some(base.join("claude-hooks"))
}

pub fn state_dir() -> Result<PathBuf> {
    folder_var("CLAUDE_HOOKS_STATE_DIR")
        .or_else(|| xdg("XDG_STATE_HOME", ".local/state"))
        .context("there is no state folder: set HOME or CLAUDE_HOOKS_STATE_DIR to an absolute path")
}

pub fn data_dir() -> Option<PathBuf> {
    xdg("XDG_DATA_HOME", ".local/share")
}

pub fn user_config() -> Option<PathBuf> {
    Some(xdg("XDG_CONFIG_HOME", ".config")?.join("config.toml"))
}

/// Where the service listens unless it is told otherwise.
pub fn service_socket() -> Option<PathBuf> {
    Some(Path::new(&super::var("XDG_RUNTIME_DIR")?).join("claude-hooks.sock"))
}

/// `/etc`, or the folder that stands in for it in a test or a staged image.
pub fn etc() -> PathBuf {
    folder_var("CLAUDE_HOOKS_SYSTEM_DIR").unwrap_or_else(|| "/etc".into())
}

pub fn system_config() -> PathBuf {
    const IN_ETC: &str = "claude-hooks/config.toml";
    let (real, chosen) = (Path::new("/etc").join(IN_ETC), etc().join(IN_ETC));
    // A variable must not lift an administrator's locks. A debug build allows it,
    // so that the tests pass on a host that has the module enabled.
    let protected = chosen != real && !cfg!(debug_assertions) && real.exists();
    if protected { real } else { chosen }
}

/// The nearest folder from `start` upwards that looks like a project, else `start`.
pub fn workspace_root(start: &Path) -> PathBuf {
    let home = home();
    let is_project = |folder: &&Path| {
        // `~/.claude` is Claude Code's own, and does not make the home folder a project.
        folder.join(".git").exists()
            || (folder.join(".claude").is_dir() && Some(*folder) != home.as_deref())
    };
    start.ancestors().find(is_project).unwrap_or(start).into()
}
