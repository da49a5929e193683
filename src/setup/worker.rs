//! What `install --worker` does, and its part of `uninstall`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::plan::Plan;
use super::{NO_HOME, Target, install};
use crate::queue::units::{self, HOW_TO_LINGER, Manager, PATH_UNIT, SERVICE, SIGNATURE};
use crate::storage::Store;
use crate::sys::{self, file, paths};
use crate::workspace::Checkout;

/// A service starts with none of a shell's variables. No key or token is among these.
const PASSED_ON: [&str; 5] =
    ["CLAUDE_HOOKS_STATE_DIR", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "SHELL", "TZ"];

/// `command` is run in place of a copy of this binary.
pub fn plan(target: &Target, command: Option<&Path>) -> Result<Plan> {
    let mut plan = Plan::new(false);
    let program = match command {
        Some(command) => which::which(command)
            .with_context(|| format!("there is no program {}", command.display()))?,
        None => install::copy_binary(&mut plan, target, &service_file()?)?,
    };
    let folder = units::user_folder().context(NO_HOME)?;
    let passed_on = PASSED_ON.into_iter().filter_map(|name| Some((name, sys::var(name)?.into())));
    let variables: Vec<_> = [("PATH", search_path()?)].into_iter().chain(passed_on).collect();
    let service = units::service(&std::path::absolute(program)?, &variables)?;
    for (name, text) in [(SERVICE, service), (PATH_UNIT, units::path_unit(&Store::locate()?)?)] {
        let path = folder.join(name);
        anyhow::ensure!(
            path.symlink_metadata().is_err() || is_ours(&path),
            "nothing was changed: {} is yours, or a Nix module's",
            path.display()
        );
        plan.write("a unit", &path, text.into(), 0o644)?;
    }
    if !Manager::User.outlasts_logout() {
        plan.notes.push(format!(
            "The worker stops while you are logged out. `{HOW_TO_LINGER}` mends that."
        ));
    }
    Ok(plan)
}

/// Once the plan is carried out.
pub fn enable() -> Result<()> {
    // A restart makes the path unit watch the folder that it names now.
    let steps: [&[&str]; 3] = [&["daemon-reload"], &["enable", PATH_UNIT], &["restart", PATH_UNIT]];
    steps
        .into_iter()
        .try_for_each(|step| units::systemctl(step).map(drop))
        .context("the units are not enabled. Until they are, `job add` starts the worker itself")
}

/// Before the units are removed.
pub fn disable() {
    if service_file().is_ok_and(|service| is_ours(&service)) {
        let _ = units::systemctl(&["disable", "--now", PATH_UNIT]);
        let _ = units::systemctl(&["stop", SERVICE]);
    }
}

pub(super) fn remove(plan: &mut Plan) -> Result<()> {
    let units = units::user_folder()
        .into_iter()
        .flat_map(|folder| [PATH_UNIT, SERVICE].map(|name| folder.join(name)));
    units.filter(|unit| is_ours(unit)).try_for_each(|unit| plan.remove("a unit", &unit))
}

pub(super) fn service_file() -> Result<PathBuf> {
    Ok(units::user_folder().context(NO_HOME)?.join(SERVICE))
}

fn is_ours(unit: &Path) -> bool {
    !unit.is_symlink()
        && file::read_text(unit, 64 << 10)
            .is_ok_and(|text| text.is_some_and(|text| text.starts_with(SIGNATURE)))
}

/// This shell's, less what belongs to the project that it stands in.
fn search_path() -> Result<OsString> {
    let here = Checkout::around(&std::env::current_dir()?)
        .filter(|it| Some(&it.root) != paths::home().as_ref());
    let is_general = |folder: &PathBuf| {
        folder.is_absolute() && here.as_ref().is_none_or(|it| !folder.starts_with(&it.root))
    };
    let path = std::env::var_os("PATH").unwrap_or_default();
    Ok(std::env::join_paths(std::env::split_paths(&path).filter(is_general))?)
}
