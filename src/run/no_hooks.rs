//! Why a Claude Code has run none of our hooks.

use std::path::Path;

use super::Run;
use crate::claude::headless;
use crate::claude::headless::run_flags::HOOKLESS;
use crate::claude::host::env;
use crate::claude::settings::{self, Scope, SettingsFile};
use crate::sys;

pub fn cause(run: &Run<'_>, project: &Path) -> String {
    let by_mode = || {
        let flag = HOOKLESS.into_iter().find(|flag| run.flags.has(flag));
        let variable = || settings::HOOKLESS_MODES.into_iter().find(|name| sys::flag(name));
        Some(format!("{} switches hooks off", flag.or_else(variable)?))
    };
    let by_file = || {
        let claude_dir = run.claude_dir.map(Path::to_owned).or_else(env::config_dir)?;
        let files: Vec<SettingsFile> = settings::locations(&claude_dir, project)
            .into_iter()
            .filter_map(|(scope, path)| SettingsFile::read(scope, &path).ok()?)
            .collect();
        let (key, file) = settings::hidden_by(&files, Scope::User, false)?;
        Some(format!("{key} is set in {}", file.display()))
    };
    let by_flag = || {
        if run.settings.get(settings::DISABLE_ALL) == Some(&true.into()) {
            return Some(format!("{} is set in --settings", settings::DISABLE_ALL));
        }
        let problem = headless::problem_with_settings(&run.settings)?;
        Some(format!("Claude Code has dropped all of --settings, and our hooks with it: {problem}"))
    };
    by_mode().or_else(by_file).or_else(by_flag).unwrap_or_else(|| {
        let policy = "a policy such as allowManagedHooksOnly may hide them";
        let value = "Claude Code drops them if a value in --settings is invalid, and ";
        let value = if run.settings.is_empty() { "" } else { value };
        format!("{value}{policy}; run `claude-hooks doctor`")
    })
}
