//! Where our own files live. Claude Code's are in `claude`.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// In the state folder. Each job has a folder there, with its worktree and a [`CHECKOUT_LINK`].
pub const JOB_WORKTREES: &str = "job-worktrees";
/// Leads to the user's checkout.
pub const CHECKOUT_LINK: &str = ".users-checkout";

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

pub fn config_home() -> Option<PathBuf> {
    folder_var("XDG_CONFIG_HOME").or_else(|| Some(home()?.join(".config")))
}

pub fn user_config() -> Option<PathBuf> {
    Some(config_home()?.join("claude-hooks/config.toml"))
}

/// Where the service listens unless it is told otherwise.
pub fn service_socket() -> Option<PathBuf> {
    Some(Path::new(&super::var("XDG_RUNTIME_DIR")?).join("claude-hooks.sock"))
}

/// `/etc`, or the folder that stands in for it in a test or a staged image.
pub fn etc() -> PathBuf {
    folder_var("CLAUDE_HOOKS_SYSTEM_DIR").unwrap_or_else(|| "/etc".into())
}

/// A path from the root of the system whose `/etc` we use, so that a stand-in for `/etc`
/// keeps us away from the real `/usr` and `/run` too.
pub fn in_system(path: &str) -> PathBuf {
    etc().with_file_name(path)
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

/// For a folder in a job's worktree, the same one in the user's checkout. Any other is itself.
pub fn in_users_checkout(folder: &Path) -> Cow<'_, Path> {
    let counterpart = || {
        let is_a_jobs =
            |above: &&Path| above.parent().is_some_and(|it| it.ends_with(JOB_WORKTREES));
        let own = folder.ancestors().find(is_a_jobs)?;
        // A stranger's repository could hold such a link too, and so borrow a project's trust.
        let (found, ours) = (own.parent()?.parent()?, state_dir().ok()?);
        (found == ours || found == ours.canonicalize().ok()?).then_some(())?;
        let checkout = own.join(CHECKOUT_LINK).read_link().ok()?;
        Some(checkout.iter().chain(folder.strip_prefix(own).ok()?.iter().skip(1)).collect())
    };
    counterpart().map_or(folder.into(), Cow::Owned)
}
