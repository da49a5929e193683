//! Whether Claude Code will call us: once, for the right events, with a binary that exists.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::{Check, Finding};
use crate::claude::settings::registration::{Handler, OUTDATED_LIMITS, Registration};
use crate::claude::settings::{self, Scope, SettingsFile};
use crate::claude::version::{Version, is_managed_by_nix};
use crate::config::Config;
use crate::setup::{find_on_path, is_executable, plan};
use crate::sys::{self, file, paths};
use crate::text::duration;

const PLUGIN: &str = "persist@claude-hooks";

/// A settings file that registers us.
struct Site<'a> {
    file: &'a SettingsFile,
    /// Empty where the file enables the plugin, which brings its own.
    handlers: Vec<(String, Handler)>,
}

impl Site<'_> {
    fn is_plugin(&self) -> bool {
        self.handlers.is_empty()
    }

    fn name(&self) -> String {
        let path = self.file.path.display();
        if self.is_plugin() {
            format!("the plugin {PLUGIN} (enabled in {path})")
        } else {
            path.to_string()
        }
    }

    fn renewal(&self) -> &'static str {
        match self.file.scope {
            Scope::User if is_managed_by_nix() => {
                "check `claudeHooks.claudeCode.version` and switch again, or without home-manager run `claude-hooks install`"
            }
            Scope::Managed if is_managed_by_nix() => {
                "check `claudeHooks.claudeCode.version` and rebuild, or without NixOS run `sudo claude-hooks install --managed`"
            }
            Scope::User => "run `claude-hooks install`",
            Scope::Project => "remove the entries from that file, and run `claude-hooks install`",
            Scope::Managed => "run `sudo claude-hooks install --managed`",
            Scope::Server => "ask your organisation's administrator to update the entries",
        }
    }
}

pub fn examine(
    files: &[SettingsFile],
    claude_dir: &Path,
    version: Option<&Version>,
    config: &Config,
) -> Vec<Finding> {
    let sites = sites(files);
    let mut findings = vec![registration(&sites)];
    for site in &sites {
        findings.extend(binary(site));
        if !site.is_plugin() {
            findings.extend(events(site, version, config));
        }
    }
    if !sites.is_empty() {
        findings.push(skill(&sites, claude_dir));
    }
    findings.extend(policy(files, &sites));
    findings
}

fn sites(files: &[SettingsFile]) -> Vec<Site<'_>> {
    let ours = |file| {
        let mut handlers = SettingsFile::handlers(file);
        handlers.retain(|(_, handler)| handler.is_ours());
        (!handlers.is_empty()).then_some(Site { file, handlers })
    };
    let plugin = super::enabled_plugins(files)
        .remove(PLUGIN)
        .map(|file| Site { file, handlers: Vec::new() });
    files.iter().filter_map(ours).chain(plugin).collect()
}

fn registration(sites: &[Site<'_>]) -> Finding {
    let check = Check("registration");
    let names = sites.iter().map(Site::name).collect::<Vec<_>>().join(" and ");
    match sites.len() {
        0 if is_managed_by_nix() => check.error(
            "the hooks are not registered",
            "set `claudeHooks.enable` in NixOS or home-manager and switch, or with neither run `claude-hooks install`. \
             If `home.file` writes settings.json, give its content as `programs.claude-code.settings` instead",
        ),
        0 => check.error("the hooks are not registered", "run `claude-hooks install`"),
        1 => check.ok(names),
        _ => check.warning(
            format!("the hooks are registered more than once, in {names}; only one acts, but each costs a process"),
            format!("keep one: `claude-hooks uninstall` removes the user's, and `claude plugin disable {PLUGIN}` the plugin's"),
        ),
    }
}

fn binary(site: &Site<'_>) -> Vec<Finding> {
    let check = Check("binary");
    let found = |path: PathBuf| check.ok(path.display().to_string());
    if site.is_plugin() {
        // Where the plugin's launcher looks.
        let in_home = [".local", ".cargo", ".nix-profile"]
            .map(|prefix| Some(paths::home()?.join(prefix).join("bin/claude-hooks")));
        let path = find_on_path("claude-hooks")
            .or_else(|| in_home.into_iter().flatten().find(|path| is_executable(path)));
        let missing = || {
            check.error(
                "the plugin finds no claude-hooks binary",
                "put it on the PATH, or in ~/.local/bin",
            )
        };
        return vec![path.map_or_else(missing, found)];
    }
    // A shell line can name its program in more ways than can be followed here.
    let direct = site.handlers.iter().filter(|(_, handler)| !handler.args.is_empty());
    let commands: BTreeSet<&str> = direct.map(|(_, handler)| handler.command.as_str()).collect();
    let examine = |command: &str| {
        let path = if command.contains('/') { Some(command.into()) } else { find_on_path(command) };
        let message = format!("{} runs {command}, which is missing or not executable", site.name());
        path.filter(|path| is_executable(path))
            .map_or_else(|| check.error(message, site.renewal()), found)
    };
    commands.into_iter().map(examine).collect()
}

fn events(site: &Site<'_>, version: Option<&Version>, config: &Config) -> Vec<Finding> {
    let (check, name, fix) = (Check("events"), site.name(), site.renewal());
    let mut problems = Vec::new();
    let mut missing = BTreeMap::<bool, BTreeSet<String>>::new();
    let mut doubled = BTreeSet::new();
    for row in Registration::all().unwrap_or_default() {
        let event = &row.event;
        let present: Vec<_> =
            site.handlers.iter().filter(|(event, handler)| row.is_met_by(event, handler)).collect();
        if present.len() > 1 {
            doubled.insert(event.clone());
        }
        let Some((_, handler)) = present.first() else {
            if row.suits(version) && !row.optional {
                missing.entry(row.since.is_some()).or_default().insert(event.clone());
            }
            if row.event == "PostToolBatch" {
                let message = format!(
                    "{name} lacks an entry for {event}, so a budget misses the calls that Claude Code rejects"
                );
                problems.push(check.warning(message, fix));
            }
            continue;
        };
        if let Some(version) = version.filter(|version| !row.suits(Some(version))) {
            let message =
                format!("{name} registers {event}, which Claude Code {version} does not know");
            problems.push(check.error(message, fix));
        }
        if row.is_newer_than(handler) {
            let message = format!("{name} has an older release's entries, which {OUTDATED_LIMITS}");
            problems.push(check.warning(message, fix));
        }
        let wanted = config.settings.stop_timeout.0;
        if row.takes_stop_timeout()
            && handler.timeout.is_some_and(|seconds| seconds < wanted.as_secs_f64())
        {
            let wanted = duration::show(wanted);
            let message = format!(
                "{name} gives {event} less time than hooks.stop_timeout_seconds, which is {wanted}"
            );
            problems.push(check.warning(message, fix));
        }
    }
    let list = |events: BTreeSet<String>| Vec::from_iter(events).join(", ");
    for (is_newer, events) in missing {
        let report = if is_newer { Check::warning } else { Check::error };
        problems.push(report(check, format!("{name} lacks entries for {}", list(events)), fix));
    }
    if !doubled.is_empty() {
        let message = format!("{name} registers {} more than once", list(doubled));
        problems.push(
            check.warning(
                message,
                format!("remove the entries that were written by hand, then {fix}"),
            ),
        );
    }
    check.unless(problems, "all that this Claude Code knows are registered")
}

fn skill(sites: &[Site<'_>], claude_dir: &Path) -> Finding {
    const MISSING: &str = "there is no /persist skill, and older releases then refuse the command";
    let check = Check("skill");
    let files = [&settings::managed_claude_dir(), claude_dir].map(settings::skill_file);
    match files.iter().find(|file| file.exists()) {
        Some(file) => check.ok(file.display().to_string()),
        None if sites.iter().any(Site::is_plugin) => check.ok("comes with the plugin"),
        None => match plan::check_folder(&settings::skill_file(claude_dir)) {
            Ok(()) => check.error(MISSING, sites[0].renewal()),
            Err(error) => check.warning(
                format!("{MISSING}: {error:#}"),
                "make that folder writable and run `claude-hooks install --skill-only`, or add the skill where the folder is made",
            ),
        },
    }
}

fn policy(files: &[SettingsFile], sites: &[Site<'_>]) -> Vec<Finding> {
    let check = Check("policy");
    let hidden_by = |site: &Site<'_>| settings::hidden_by(files, site.file.scope, site.is_plugin());
    let report = if sites.iter().all(|site| hidden_by(site).is_some()) {
        Check::error
    } else {
        Check::warning
    };
    let mut problems = Vec::new();
    for site in sites {
        let Some((key, path)) = hidden_by(site) else { continue };
        let fix = match key {
            settings::DISABLE_ALL => "remove that setting, or ask whoever owns the file",
            _ => {
                "ask an administrator to run `claude-hooks install --managed`, or to set `claudeHooks.enable` on NixOS"
            }
        };
        problems.push(report(
            check,
            format!("{key} in {} keeps the hooks of {} from running", path.display(), site.name()),
            fix.to_owned(),
        ));
    }
    let server = files.iter().find(|file| file.scope == Scope::Server && !file.is_empty());
    if let Some(server) =
        server.filter(|_| sites.iter().any(|site| site.file.scope == Scope::Managed))
    {
        let message = format!(
            "server-managed settings ({}) can displace the files in /etc",
            server.path.display()
        );
        problems.push(check.warning(
            message,
            "have your organisation add the hooks to its server-managed settings",
        ));
    }
    for variable in settings::HOOKLESS_MODES.into_iter().filter(|variable| sys::flag(variable)) {
        problems.push(
            check.warning(
                format!("{variable} is set, which switches a user's hooks off"),
                "unset it",
            ),
        );
    }
    problems.extend(set_aside_policies(check));
    check.unless(problems, "no setting hides the hooks")
}

/// The NixOS module once left these behind when it replaced a policy that was placed by hand.
fn set_aside_policies(check: Check) -> impl Iterator<Item = Finding> {
    const BACKUP: &str = "managed-settings.json.before-claude-hooks";
    let folder = settings::managed_dir();
    let is_backup = |path: &PathBuf| {
        path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(BACKUP))
    };
    file::list(&folder).filter(is_backup).map(move |backup| {
        let (backup, drop_ins) = (backup.display(), settings::drop_in_dir());
        check.warning(
            format!("{backup} holds a policy that does not apply: an earlier release set it aside"),
            format!(
                "to apply it, move it into {} under a new name that ends in .json; \
                 if you no longer need it, move it out of {}",
                drop_ins.display(),
                folder.display()
            ),
        )
    })
}
