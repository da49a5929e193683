//! Answers "why did nothing happen?". It only reads, and each finding comes with its fix.

mod host;
mod predecessors;
mod registrations;
mod worker;

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use crate::claude::headless::login::Withheld;
use crate::claude::headless::subscription;
use crate::claude::host::env;
use crate::claude::settings::{self, SettingsFile};
use crate::claude::version::{Version, how_to_get_newer};
use crate::config::{self, Config, Problem, keys};
use crate::loops::request;
use crate::sys;
use crate::sys::process::Process;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Ok,
    /// Worth a look, but the hooks can work.
    Warning,
    /// The hooks, or something that the user has set, cannot work.
    Error,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub level: Level,
    pub message: String,
    pub fix: Option<String>,
}

/// The name under which findings are reported.
#[derive(Clone, Copy)]
struct Check(&'static str);

impl Check {
    fn ok(self, message: impl Into<String>) -> Finding {
        Finding { check: self.0, level: Level::Ok, message: message.into(), fix: None }
    }

    fn warning(self, message: impl Into<String>, fix: impl Into<String>) -> Finding {
        Finding { level: Level::Warning, fix: Some(fix.into()), ..self.ok(message) }
    }

    fn error(self, message: impl Into<String>, fix: impl Into<String>) -> Finding {
        Finding { level: Level::Error, ..self.warning(message, fix) }
    }

    /// The `problems`, or one finding that says that all is well.
    fn unless(self, problems: Vec<Finding>, all_is_well: &str) -> Vec<Finding> {
        if problems.is_empty() { vec![self.ok(all_is_well)] } else { problems }
    }
}

/// Looks at things as a session in `project` would meet them.
pub fn examine(claude_dir: &Path, project: &Path, config: &Config) -> Vec<Finding> {
    let version = Version::ask();
    let mut findings = vec![claude_code(&version)];
    let files = read_settings(claude_dir, project, &mut findings);
    findings.extend(registrations::examine(&files, claude_dir, version.ok().as_ref(), config));
    findings.extend(configuration(config));
    findings.extend(files.iter().flat_map(variables));
    findings.extend(reviewer(claude_dir, project));
    findings.extend(usage(&files, config));
    findings.extend(host::examine(claude_dir));
    findings.extend(worker::examine(claude_dir, config));
    findings.extend(predecessors::examine(&files, claude_dir));
    findings
}

fn claude_code(version: &anyhow::Result<Version>) -> Finding {
    let check = Check("claude-code");
    let get_it = how_to_get_newer();
    match version {
        Err(why) => check.warning(why.to_string(), format!("put it on the PATH, or {get_it}")),
        Ok(version) if *version < Version::OLDEST_WORKING => {
            check.error(super::too_old(*version), get_it)
        }
        Ok(version) if *version < Version::OLDEST_TESTED => {
            let oldest = Version::OLDEST_TESTED;
            check.warning(
                format!("version {version} is older than {oldest}, the oldest that is tested"),
                get_it,
            )
        }
        Ok(version) => check.ok(format!("version {version}")),
    }
}

fn read_settings(
    claude_dir: &Path,
    project: &Path,
    findings: &mut Vec<Finding>,
) -> Vec<SettingsFile> {
    let read = |(scope, path): (_, std::path::PathBuf)| {
        SettingsFile::read(scope, &path).unwrap_or_else(|why| {
            findings.push(
                Check("settings")
                    .error(format!("{why:#}"), "mend it: Claude Code cannot use the file either"),
            );
            None
        })
    };
    settings::locations(claude_dir, project).into_iter().filter_map(read).collect()
}

fn configuration(config: &Config) -> Vec<Finding> {
    let check = Check("config");
    let mend = "mend it; `claude-hooks config show` lists the keys, and the values in force";
    let finding = |problem: &Problem| match problem.is_mistake() {
        true => check.error(problem.to_string(), mend),
        false => check.warning(problem.to_string(), "trust the file, or remove that line"),
    };
    let mut problems: Vec<_> = config.problems.iter().map(finding).collect();
    problems.extend(request::bad_globs(config).map(|message| check.error(message, mend)));
    if let Some(path) = &config.untrusted {
        let message = format!("{} is not trusted, so its commands are skipped", path.display());
        problems.push(check.warning(message, "read it, then run `claude-hooks trust`"));
    }
    for key in keys::switches().filter(|key| config.settings.get(key) == false) {
        let message = format!("{key} is switched off by {}", config.origin(key));
        let report =
            if config.settings.any_feature_enabled() { Check::warning } else { Check::error };
        problems.push(report(check, message, "remove that, if it is not what you want"));
    }
    check.unless(problems, "no problems, and every feature is on")
}

/// Hooks see a settings file's `env`, and this command does not.
fn variables(file: &SettingsFile) -> impl Iterator<Item = Finding> {
    let check = Check("config");
    file.variables().into_iter().filter_map(move |(name, value)| {
        let value = value.as_str().map_or_else(|| value.to_string(), String::from);
        let sets = format!("{} sets {name} for its sessions", file.path.display());
        match name.as_str() {
            config::DISABLE_VARIABLE if sys::yes_or_no(&value) == Some(true) => Some(
                check
                    .error(format!("{sets}, which switches the hooks off"), "remove it from `env`"),
            ),
            "CLAUDE_HOOKS_STATE_DIR" | "XDG_STATE_HOME" | "XDG_CONFIG_HOME"
                if sys::var(&name).as_ref() != Some(&value) =>
            {
                Some(check.warning(
                    format!("{sets}, so the hooks use another folder than this shell"),
                    "export the same value in your shell",
                ))
            }
            _ => None,
        }
    })
}

/// In a session, its own environment counts. In a shell, that of a session started from there.
fn reviewer(claude_dir: &Path, project: &Path) -> Option<Finding> {
    let session = env::process().or_else(Process::current);
    let session = session.filter(|_| sys::var(env::RUN_SOCKET).is_none())?;
    let cause = Withheld::in_session_of(&session, claude_dir, project)?;
    let message = format!("the reviewer of a --goal will not be able to log in, as {cause}");
    Some(Check("reviewer").warning(message, Withheld::FIX))
}

/// Says nothing unless the config has a setting that depends on the subscription's usage.
fn usage(files: &[SettingsFile], config: &Config) -> Option<Finding> {
    let (check, settings, name) = (Check("usage"), &config.settings, subscription::NO_LOOK_UP);
    let has_reserve = settings.reserve.is_some_and(|reserve| reserve.0 > 0);
    let is_off =
        sys::var(name).is_some() || files.iter().any(|it| it.variables().contains_key(name));
    let outcome = match (has_reserve, settings.away && !settings.extra_usage) {
        (true, _) if is_off => "loop.reserve pauses every loop there",
        (_, true) if is_off => "a loop there could go on as paid extra usage",
        _ => {
            let allowed = format!(
                "{} lets loops go on as paid extra usage",
                config.origin("loop.extra_usage")
            );
            return settings.extra_usage.then(|| check.ok(allowed));
        }
    };
    let message = format!("{name} hides the subscription's usage from a session, so {outcome}");
    Some(check.warning(message, "unset it, or use `claude-hooks run`"))
}

/// Each plugin that is on, with the strongest file that says so.
fn enabled_plugins(files: &[SettingsFile]) -> BTreeMap<String, &SettingsFile> {
    let switches = files
        .iter()
        .flat_map(|file| file.plugins().map(move |(id, is_on)| (id, is_on.then_some(file))));
    let in_force: BTreeMap<_, _> = switches.collect();
    in_force.into_iter().filter_map(|(id, file)| Some((id, file?))).collect()
}
