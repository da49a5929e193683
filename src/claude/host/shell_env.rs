//! What hooks have added to the environment of the agent's shell, through `CLAUDE_ENV_FILE`.

use std::path::{Path, PathBuf};

use super::env;
use crate::claude::SessionId;
use crate::claude::settings::{self, SettingsFile};
use crate::sys::{self, file};

/// The events whose hooks get such a file, in the order in which the files are applied.
const EVENTS: [&str; 4] = ["setup", "sessionstart", "cwdchanged", "filechanged"];
const MAX_BYTES: u64 = 16 << 20;

/// The shell code that the Bash tool runs before each command, if there is any.
pub fn script(session_id: &SessionId) -> Option<Vec<u8>> {
    let users_own = sys::var("CLAUDE_ENV_FILE").map(PathBuf::from);
    let files = users_own.into_iter().chain(files_of_hooks(session_id));
    // Claude Code too passes over a file that it cannot read.
    let mut parts: Vec<_> = files.filter_map(|path| file::read(&path, MAX_BYTES).ok()?).collect();
    parts.retain(|part| !part.trim_ascii().is_empty());
    (!parts.is_empty()).then(|| parts.join(&b'\n'))
}

fn files_of_hooks(session_id: &SessionId) -> Vec<PathBuf> {
    let Some(claude_dir) = env::config_dir() else { return Vec::new() };
    let rank = |path: &Path| {
        let (event, number) =
            path.file_name()?.to_str()?.strip_suffix(".sh")?.split_once("-hook-")?;
        Some((EVENTS.iter().position(|known| *known == event)?, number.parse::<u64>().ok()?))
    };
    let folder = claude_dir.join("session-env").join(session_id.as_str());
    let mut files: Vec<_> = file::list(&folder).filter(|path| rank(path).is_some()).collect();
    files.sort_by_key(|path| rank(path));
    files
}

/// The shell that [`script`] is written for. The Bash tool uses only bash or zsh.
pub fn shell() -> PathBuf {
    let chosen = ["CLAUDE_CODE_SHELL", "SHELL"].into_iter().filter_map(sys::var).map(PathBuf::from);
    let on_path = ["bash", "zsh"].into_iter().filter_map(|name| which::which_global(name).ok());
    let suits = |path: &PathBuf| {
        (path.ends_with("bash") || path.ends_with("zsh"))
            && path.is_absolute()
            && file::is_executable(path)
    };
    chosen.chain(on_path).find(suits).unwrap_or_else(|| "/bin/sh".into())
}

/// Whether the agent's PATH may differ from ours.
pub fn may_change_path(session_id: &SessionId, project: &Path) -> bool {
    // Seen from outside, a session's settings are not applied, and its hooks may be yet to run.
    let is_outside = sys::var(env::SESSION_ID).as_deref() != Some(session_id.as_str());
    let may_set_it = |file: SettingsFile| {
        let mut hooks = file.handlers().into_iter().filter(|(_, handler)| !handler.is_ours());
        hooks.any(|(event, _)| EVENTS.contains(&event.to_lowercase().as_str()))
            || file.variables().contains_key("PATH")
            || file.plugins().any(|(_, is_on)| is_on)
    };
    let in_force = || {
        let files = settings::locations(&env::config_dir().unwrap_or_default(), project);
        files.into_iter().filter_map(|(scope, path)| SettingsFile::read(scope, &path).ok()?)
    };
    script(session_id).is_some() || (is_outside && in_force().any(may_set_it))
}
