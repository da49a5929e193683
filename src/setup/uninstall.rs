//! What `uninstall` does: it removes what `install` added, and nothing else.

use std::path::Path;

use crate::queue;
use anyhow::{Result, ensure};

use super::plan::{Plan, cause_of_refusal};
use super::{Target, is_our_skill, same_file, settings_file, worker};
use crate::claude::settings::{self, Scope, SettingsFile};
use crate::storage::Store;
use crate::storage::own_files::{self, Own};
use crate::sys::paths;

pub fn plan(target: &Target, purge: bool) -> Result<Plan> {
    let mut plan = Plan::new(target.is_managed());
    // Before the binary, so that no registration is ever left without one.
    settings_file::unregister(&mut plan, target)?;
    if let Err(why) = remove_skill(&mut plan, target) {
        plan.notes.push(format!("The /persist skill stays: {}.", cause_of_refusal(&why)));
    }
    if !target.is_managed() {
        worker::remove(&mut plan)?;
    }
    remove_binary(&mut plan, target)?;
    if purge {
        remove_records(&mut plan)?;
    } else if let Some(state) = paths::state_dir().ok().filter(|state| state.exists()) {
        plan.notes.push(format!("Your records stay in {}. --purge removes them.", state.display()));
    }
    Ok(plan)
}

pub fn plan_skill(target: &Target) -> Result<Plan> {
    let mut plan = Plan::new(target.is_managed());
    remove_skill(&mut plan, target)?;
    Ok(plan)
}

fn remove_skill(plan: &mut Plan, target: &Target) -> Result<()> {
    let skill = settings::skill_file(&target.claude_dir);
    if is_our_skill(&skill) && !skill.is_symlink() {
        plan.remove("the /persist skill", &skill)?;
        plan.remove_if_empty(skill.parent());
    }
    Ok(())
}

fn remove_binary(plan: &mut Plan, target: &Target) -> Result<()> {
    let binary = target.binary();
    let is_this_file = |path: &Path| path == target.settings || same_file(path, &target.settings);
    let mut users = target.users_of_binary();
    let is_unit = |path: &Path| worker::service_file().is_ok_and(|unit| unit == path);
    users.retain(|user| !is_this_file(user) && !is_unit(user) && may_run(user, &binary));
    target.set_users_of_binary(plan, &users)?;
    if let Some(other) = users.first() {
        plan.notes.push(format!("The binary stays, since {} still uses it.", other.display()));
        return Ok(());
    }
    if target.is_linked() {
        plan.remove("the command", &target.link)?;
    }
    plan.remove("the binary", &binary)?;
    plan.remove_if_empty(binary.parent());
    plan.remove_if_empty(Some(&target.data_dir));
    Ok(())
}

/// A file that cannot be read gets the benefit of the doubt.
fn may_run(settings: &Path, binary: &Path) -> bool {
    SettingsFile::read(Scope::User, settings).map_or(true, |file| {
        let handlers = file.map(|file| file.handlers()).unwrap_or_default();
        handlers.iter().any(|(_, handler)| Path::new(&handler.command) == binary)
    })
}

/// `CLAUDE_HOOKS_STATE_DIR` can name a folder that holds other things too, such as the home.
fn remove_records(plan: &mut Plan) -> Result<()> {
    let store = Store::locate()?;
    let open = queue::store::open(&store);
    let names = open.jobs.iter().map(|job| job.name.clone());
    let names: Vec<_> = names.chain(open.unreadable.iter().map(ToString::to_string)).collect();
    ensure!(
        names.is_empty(),
        "nothing was changed: these jobs may hold work, so accept or drop them first: {}",
        names.join(", ")
    );
    let Own { records, folders } = own_files::all(&store);
    plan.remove_within("the records", store.root(), records)?;
    folders.iter().for_each(|folder| plan.remove_if_empty(Some(folder)));
    Ok(())
}
