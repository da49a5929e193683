//! Whether a job would run tonight. Nothing here starts Claude Code, as that can spend a login.

use std::collections::BTreeMap;
use std::path::Path;

use super::{Check, Finding};
use crate::claude::headless::login;
use crate::claude::headless::stream::Payer;
use crate::config::Config;
use crate::queue::units::{self, HOW_TO_LINGER, Manager, PATH_UNIT, SERVICE};
use crate::queue::view::QueueView;
use crate::storage::Store;
use crate::sys::{self, file};

const INSTALL: &str = "run `claude-hooks install --worker`";

type Variables = BTreeMap<String, String>;

pub fn examine(claude_dir: &Path, config: &Config) -> Vec<Finding> {
    let Ok(store) = Store::locate() else { return Vec::new() };
    let (check, view) = (Check("worker"), QueueView::of(&store, &config.settings));
    let mut findings: Vec<_> = view
        .unreadable
        .iter()
        .map(|error| check.error(error, "mend or remove that file; the job's branch stays"))
        .collect();
    let Some(manager) = Manager::of(&store) else {
        findings.push(match view.rows.len() {
            0 => check.ok("no units; only jobs need them"),
            _ => {
                check.warning("it has no units, so a logout or a reboot may stop the jobs", INSTALL)
            }
        });
        return findings;
    };
    let user = sys::var("USER").unwrap_or_default();
    let (scope, path_unit, service) = match manager {
        Manager::User => ("--user", PATH_UNIT.into(), SERVICE.into()),
        Manager::System => (
            "--system",
            format!("claude-hooks-worker-{user}.path"),
            format!("claude-hooks-worker-{user}.service"),
        ),
    };
    let show = |unit: &str, property: &str| {
        units::systemctl(&[scope, "show", "--value", "-p", property, unit])
    };
    let state = show(&path_unit, "ActiveState")
        .and_then(|active| Ok((active, show(&path_unit, "UnitFileState")?)));
    findings.push(match state {
        Err(why) => check.warning(
            format!("{why:#}"),
            "log in through systemd, or run `claude-hooks job work` yourself",
        ),
        Ok((active, enabled)) if active == "active" && enabled != "disabled" => {
            check.ok(format!("{path_unit} is active"))
        }
        Ok((active, enabled)) => check.error(
            format!("{path_unit} is {active} and {enabled}, so a reboot would stop the jobs"),
            format!("run `systemctl {scope} enable --now {path_unit}`"),
        ),
    });
    findings.extend(["--user", "--system"].into_iter().flat_map(|scope| failures(scope, &user)));
    findings.push(match manager.outlasts_logout() {
        true => Check("linger").ok("the worker runs while you are logged out"),
        false => Check("linger")
            .warning("the worker stops while you are logged out", format!("run `{HOW_TO_LINGER}`")),
    });
    if let (Ok(of_manager), Ok(of_unit)) =
        (units::systemctl(&[scope, "show-environment"]), show(&service, "Environment"))
    {
        let of_unit = shlex::split(&of_unit).unwrap_or_default();
        let pairs = of_manager
            .lines()
            .chain(of_unit.iter().map(String::as_str))
            .filter_map(|pair| pair.split_once('='));
        let variables: Variables = pairs.map(|(name, value)| (name.into(), value.into())).collect();
        let exec_start = show(&service, "ExecStart").unwrap_or_default();
        findings.push(search_path(&variables, &exec_start, manager));
        // Only systemd can read those. `show` cannot tell whether there is a credential.
        let unit = units::systemctl(&[scope, "cat", &service]).unwrap_or_default();
        let ways = ["EnvironmentFile=", "LoadCredential", "StandardInput=file:"];
        let has_files = unit.lines().any(|line| ways.iter().any(|way| line.starts_with(way)));
        findings.push(if has_files {
            Check("worker-login").ok("it is given in a file")
        } else {
            log_in(&variables, claude_dir, manager)
        });
    }
    findings
}

/// A worker that cannot start, or a declared job that was not added, shows nowhere in the queue.
fn failures(scope: &str, user: &str) -> Vec<Finding> {
    let patterns = ["claude-hooks-worker*.service", "claude-hooks-job-*.service"];
    let shown =
        units::systemctl(&[&[scope, "show", "-p", "Id,User,Result"][..], &patterns].concat());
    let failure = |properties: &str| {
        let value = |name| properties.lines().find_map(|line| line.strip_prefix(name));
        let (unit, is_ours) = (value("Id=")?, scope == "--user" || value("User=") == Some(user));
        let result = value("Result=").filter(|result| is_ours && *result != "success")?;
        Some(Check("worker").error(
            format!("{unit} has failed ({result})"),
            format!("`journalctl {scope} -u {unit}` says why; mend that, and start it again"),
        ))
    };
    shown.unwrap_or_default().split("\n\n").filter_map(failure).collect()
}

/// `exec_start` is as in `{ path=/bin/true ; argv[]=…`.
fn search_path(variables: &Variables, exec_start: &str, manager: Manager) -> Finding {
    let check = Check("worker-path");
    let program =
        exec_start.strip_prefix("{ path=").and_then(|rest| Some(rest.split_once(" ; ")?.0));
    if let Some(program) = program.filter(|program| !file::is_executable(program.as_ref())) {
        return check.error(format!("its unit starts {program}, which is gone"), INSTALL);
    }
    let is_missing = |name: &&str| {
        !which::which_in_global(name, variables.get("PATH"))
            .is_ok_and(|mut all| all.next().is_some())
    };
    match ["claude", "git", "bash"].into_iter().filter(is_missing).collect::<Vec<_>>().join(", ") {
        missing if missing.is_empty() => check.ok("has claude, git and bash"),
        missing => check.error(
            format!("the worker's PATH lacks {missing}"),
            match manager {
                Manager::User => format!("{INSTALL} in a shell that has them"),
                Manager::System => "add them to claudeHooks.queue.path".into(),
            },
        ),
    }
}

fn log_in(variables: &Variables, claude_dir: &Path, manager: Manager) -> Finding {
    let check = Check("worker-login");
    let with = match manager {
        Manager::User => format!("`systemctl --user edit {SERVICE}`"),
        Manager::System => "claudeHooks.queue.environmentFile or oauthTokenFile".into(),
    };
    let fix = format!("log in with /login, or give it a key with {with}");
    let variable = |name: &str| variables.get(name).cloned();
    match (Payer::by_variables(variable), Payer::by_environment()) {
        _ if !login::is_possible(variable, claude_dir) => {
            check.error("the worker has no login", fix)
        }
        (its, ours) if its != ours => check.warning(
            format!("jobs are paid for by {its}, and this shell's sessions by {ours}"),
            fix,
        ),
        (its, _) => check.ok(format!("it has a login, and jobs are paid for by {its}")),
    }
}
