//! What `install` does. Run again, it changes only what is out of date.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::plan::{Plan, cause_of_refusal};
use super::{SKILL, Target, find_on_path, is_executable, is_our_skill, settings_file, too_old};
use crate::claude::settings::{self, Scope, SettingsFile, registration};
use crate::claude::version::{Version, how_to_get_newer, is_managed_by_nix};
use crate::sys::{file, process};

/// `command` is registered in place of a copy of this binary. `version` spares asking `claude`.
pub fn plan(target: &Target, command: Option<&Path>, version: Option<Version>) -> Result<Plan> {
    let mut plan = Plan::new(target.is_managed());
    let command = match command {
        Some(command) => given_command(&mut plan, command)?,
        None => copy_binary(&mut plan, target, &target.settings)?,
    };
    let version = version.or_else(|| ask_version(&mut plan));
    if let Some(version) = version.filter(|version| *version < Version::OLDEST_WORKING) {
        plan.notes.push(format!("{}. To get one, {}.", too_old(version), how_to_get_newer()));
    }
    let config = target.config();
    plan.notes.extend(config.problems.iter().map(ToString::to_string));
    let hooks = registration::hooks(
        &command,
        target.source,
        version.as_ref(),
        config.settings.stop_timeout.0,
    )?;
    note_replaced_commands(&mut plan, target, &command);
    // After the binary, since a running session may call the hooks at once.
    settings_file::register(&mut plan, target, &hooks)?;
    // The hooks are worth having without the skill.
    if let Err(why) = add_skill(&mut plan, target) {
        let why = cause_of_refusal(&why);
        plan.notes.push(format!(
            "The /persist skill is not installed: {why}. Some releases of Claude Code refuse \
             /persist without it; a [[CC_LOOP]] header starts a loop in all."
        ));
    }
    Ok(plan)
}

/// For a settings file that something else generates, hooks included.
pub fn plan_skill(target: &Target) -> Result<Plan> {
    let mut plan = Plan::new(target.is_managed());
    add_skill(&mut plan, target)?;
    Ok(plan)
}

/// A container and its host may share the settings file, and not the binary.
fn note_replaced_commands(plan: &mut Plan, target: &Target, command: &Path) {
    let file = SettingsFile::read(Scope::User, &target.settings).ok().flatten();
    let handlers = file.map(|file| file.handlers()).unwrap_or_default();
    let replaced: BTreeSet<_> = handlers
        .into_iter()
        .filter(|(_, handler)| handler.is_generated() && Path::new(&handler.command) != command)
        .map(|(_, handler)| handler.command)
        .collect();
    for old in replaced {
        plan.notes.push(format!(
            "{} replaces {old} in {}. If a container or another host shares that file, put \
             claude-hooks on the PATH of each, and run `claude-hooks install --command claude-hooks`.",
            command.display(),
            target.settings.display()
        ));
    }
}

fn ask_version(plan: &mut Plan) -> Option<Version> {
    let version = Version::ask().inspect_err(|why| {
        let advice = if is_managed_by_nix() {
            "Set `claudeHooks.claudeCode.package` or `claudeHooks.claudeCode.version` and switch again"
                .into()
        } else {
            format!("To get it, {}. Then run this again", how_to_get_newer())
        };
        plan.notes.push(format!(
            "Only the events that every Claude Code knows are registered, since {why}. \
             {advice}, or give --claude-version."
        ));
    });
    version.ok()
}

fn given_command(plan: &mut Plan, command: &Path) -> Result<PathBuf> {
    // Hooks run in each session's own folder. Links are not resolved: a Nix profile's
    // path stays valid after an upgrade, and its target does not.
    let is_bare_name = command.parent() == Some(Path::new(""));
    let command = if is_bare_name { command.into() } else { std::path::absolute(command)? };
    let is_found =
        if is_bare_name { find_on_path(&command).is_some() } else { is_executable(&command) };
    if !is_found {
        plan.notes.push(format!(
            "There is no program at {} yet. The hooks fail until there is.",
            command.display()
        ));
    }
    Ok(command)
}

/// A copy, because the build folder or store path that this runs from may go away. `user`
/// is the file that will name it.
pub(super) fn copy_binary(plan: &mut Plan, target: &Target, user: &Path) -> Result<PathBuf> {
    let binary = target.binary();
    let content = process::read_own_binary().context("cannot read the running binary")?;
    plan.write("the binary", &binary, content, 0o755)?;
    let mut users = target.users_of_binary();
    users.insert(user.into());
    target.set_users_of_binary(plan, &users)?;
    add_link(plan, target);
    if !cfg!(target_feature = "crt-static") {
        plan.notes.push(
            "This binary is dynamically linked, so each hook starts more slowly and depends on the system's libraries. \
             For a static one, run `cargo build --release` in a checkout, with RUSTFLAGS unset."
                .into(),
        );
    }
    Ok(binary)
}

/// Puts `claude-hooks` on the PATH. The hooks work without the link, so a failure is only a note.
fn add_link(plan: &mut Plan, target: &Target) {
    let (link, binary) = (&target.link, target.binary());
    if link.symlink_metadata().is_err() {
        if let Err(why) = plan.link(link, binary) {
            let why = cause_of_refusal(&why);
            return plan.notes.push(format!("{} is not linked: {why}.", link.display()));
        }
    } else if !target.is_linked() {
        let (link, binary) = (link.display(), binary.display());
        return plan
            .notes
            .push(format!("{link} was there already, and is left alone. The hooks run {binary}."));
    }
    let path = std::env::var_os("PATH").unwrap_or_default();
    if let Some(folder) = link.parent()
        && !std::env::split_paths(&path).any(|listed| listed == folder)
        && find_on_path("claude-hooks").is_none()
    {
        plan.notes.push(format!(
            "{} is not on your PATH. Add it to use the `claude-hooks` command.",
            folder.display()
        ));
    }
}

fn add_skill(plan: &mut Plan, target: &Target) -> Result<()> {
    let skill = settings::skill_file(&target.claude_dir);
    if file::read_text(&skill, 1 << 20).is_ok_and(|text| text.as_deref() == Some(SKILL)) {
        return Ok(());
    }
    let is_replaceable = is_our_skill(&skill) && !skill.is_symlink();
    if skill.symlink_metadata().is_ok() && !is_replaceable {
        plan.notes.push(format!(
            "{} is yours, and is left alone. /persist starts a loop all the same, but the model gets that \
             skill's text too. To use ours, move it away and run this again.",
            skill.display()
        ));
        return Ok(());
    }
    let command = settings::command_file(&target.claude_dir);
    if command.exists() {
        let command = command.display();
        plan.notes.push(format!(
            "{command} is left alone, but our skill now answers /persist in its place."
        ));
    }
    plan.write("the /persist skill", &skill, SKILL.into(), 0o644)
}
