//! The worker's systemd units: a path unit that starts a service while there is work.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::storage::Store;
use crate::sys::child::{self, Keep, Limits};
use crate::sys::{self, file, paths};

pub const SERVICE: &str = "claude-hooks-worker.service";
pub const PATH_UNIT: &str = "claude-hooks-worker.path";
/// Tells the units that `install` has written from a Nix module's, or the user's own.
pub const SIGNATURE: &str = "# Written by `claude-hooks install --worker`.";
pub const HOW_TO_LINGER: &str = "loginctl enable-linger";

/// Which of systemd's managers has the units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manager {
    User,
    /// As on NixOS, where they are called `claude-hooks-worker-USER`.
    System,
}

impl Manager {
    /// `None` unless a path unit watches this state folder.
    pub fn of(store: &Store) -> Option<Self> {
        let of_system = sys::var("USER").map(|user| {
            paths::etc().join(format!("systemd/system/claude-hooks-worker-{user}.path"))
        });
        let of_user = user_folder().map(|folder| folder.join(PATH_UNIT));
        let watches = |unit: &PathBuf| watched_by(unit) == Some(store.work_dir());
        let system = of_system.filter(watches).map(|_| Self::System);
        system.or_else(|| of_user.filter(watches).map(|_| Self::User))
    }

    /// Whether it runs while the user is logged out.
    pub fn outlasts_logout(self) -> bool {
        let linger = |user| paths::in_system("var/lib/systemd/linger").join(user);
        self == Self::System || sys::var("USER").is_some_and(|user| linger(user).exists())
    }
}

/// As `sd_booted` tells it.
pub fn is_booted() -> bool {
    paths::in_system("run/systemd/system").is_dir()
}

/// For the user's manager, unless the first argument is `--system`. Gives what it prints.
pub fn systemctl(args: &[&str]) -> Result<String> {
    let mut command = Command::new("systemctl");
    command.arg("--user").args(args);
    let limits =
        Limits { timeout: Duration::from_secs(120), keep: Keep::Start(1 << 20), abort: None };
    let finished = child::run(command, &[], &limits).context("cannot run systemctl")?;
    ensure!(finished.succeeded(), "systemctl {}", finished.failure());
    Ok(finished.stdout_text())
}

pub fn user_folder() -> Option<PathBuf> {
    Some(paths::config_home()?.join("systemd/user"))
}

fn watched_by(unit: &Path) -> Option<PathBuf> {
    let text = file::read_text(unit, 64 << 10).ok()??;
    let folder = text.lines().find_map(|line| line.strip_prefix("DirectoryNotEmpty="))?.trim();
    match folder.strip_prefix("%h/") {
        Some(in_home) => Some(paths::home()?.join(in_home.replace("%%", "%"))),
        None => Some(folder.replace("%%", "%").into()),
    }
}

pub fn path_unit(store: &Store) -> Result<String> {
    let folder = literal(store.work_dir().as_os_str())?;
    Ok(format!(
        "{SIGNATURE}
[Unit]
Description=Start the claude-hooks worker when a job is queued

[Path]
DirectoryNotEmpty={folder}

[Install]
WantedBy=default.target
"
    ))
}

pub fn service(program: &Path, variables: &[(&str, std::ffi::OsString)]) -> Result<String> {
    let quoted = |text: String| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
    let mut environment = String::new();
    for (name, value) in variables {
        environment += &format!("Environment={}\n", quoted(format!("{name}={}", literal(value)?)));
    }
    let program = quoted(literal(program.as_os_str())?);
    Ok(format!(
        "{SIGNATURE}
[Unit]
Description=The claude-hooks worker, which runs queued jobs
StartLimitIntervalSec=0

[Service]
ExecStart={program} job work
{environment}Restart=on-failure
RestartSec=10
# The worker ends its job in order, and commits the work.
KillMode=mixed
# A test that runs out of memory must not take the queue with it.
OOMPolicy=continue
"
    ))
}

/// A value that systemd reads as it is.
fn literal(value: &std::ffi::OsStr) -> Result<String> {
    let text = value.to_str().with_context(|| format!("{value:?} is not UTF-8"))?;
    ensure!(!text.contains(char::is_control), "a unit file cannot hold {text:?}");
    Ok(text.replace('%', "%%"))
}
