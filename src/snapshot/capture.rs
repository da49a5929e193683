//! Gathering a snapshot. A part that cannot be read is named, and the rest goes on.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::open_loop::OpenLoop;
use super::repository::Repository;
use super::trail::{self, Trail};
use super::{Snapshot, comm, files, project};
use crate::claude::host::tasks;
use crate::session::Call;
use crate::workspace::Checkout;
use crate::{loops, sys};

const VARIABLES: [&str; 5] = ["USER", "PWD", "SHELL", "NODE_VERSION", "NPM_VERSION"];

pub fn take(call: &mut Call<'_>, trigger: &str, input: &Value) -> Result<Snapshot> {
    let (cwd, live) = (&call.event.cwd, &call.session.live);
    let Trail { requests, mut work, .. } = trail::read(&files(call).trail(), &call.session);
    work.todos.extend(tasks::open_tasks(&live.session_id));
    let current = loops::find::in_session(&call.session.store, &live.session_id).ok().flatten();
    let open =
        current.filter(|found| !found.status().is_ended() && call.config.settings.loop_enable);
    let open = open.filter(|open| !open.is_active() || open.runs_at(&loops::Seat::of(live)));
    let variable = |name: &str| Some((name.into(), sys::var(name)?));
    let mut snapshot = Snapshot {
        session_id: live.session_id.clone(),
        number: 0,
        taken_at: call.now,
        trigger: trigger.into(),
        cwd: cwd.clone(),
        workspace_root: live.workspace_root.clone(),
        requests,
        work,
        open_loop: None,
        git: None,
        manifests: Vec::new(),
        todo_file: None,
        agent_tasks: Vec::new(),
        environment: VARIABLES.into_iter().filter_map(variable).collect(),
        hook_input: input.clone(),
        skipped: Vec::new(),
        summary: None,
        unknown: Default::default(),
    };
    let store = call.session.store.clone();
    let mut look_around = || {
        add_workspace(&mut snapshot);
        let Snapshot { cwd, skipped, .. } = &mut snapshot;
        snapshot.open_loop = open.as_ref().map(|open| OpenLoop::of(open, &store, cwd, skipped));
    };
    // A full disk can keep the lock from being released; then it is held, rather than lose all.
    if call.session.save().is_ok() {
        call.session.run_unlocked(look_around)?;
    } else {
        look_around();
    }
    snapshot.redacted()
}

fn add_workspace(snapshot: &mut Snapshot) {
    let Snapshot { cwd, workspace_root: root, skipped, .. } = snapshot;
    let checkout = Checkout::around(cwd).or_else(|| Checkout::around(root));
    let folders = project_folders(cwd, root, checkout.as_ref().map(|found| found.root.as_path()));
    snapshot.git = checkout.map(|checkout| Repository::read(checkout, skipped));
    snapshot.manifests = project::manifests(&folders, skipped);
    snapshot.todo_file = project::todo_file(&folders, skipped);
    snapshot.agent_tasks = comm::tasks(&folders);
}

/// Where the project's files may be, nearest first: from `cwd` up to the top of the
/// workspace or the checkout, and then the workspace's root if `cwd` is outside it.
fn project_folders(cwd: &Path, root: &Path, checkout: Option<&Path>) -> Vec<PathBuf> {
    let is_inside = |folder: &&Path| {
        *folder == cwd
            || folder.starts_with(root)
            || checkout.is_some_and(|top| folder.starts_with(top))
    };
    let outside = (!cwd.starts_with(root)).then_some(root);
    cwd.ancestors().take_while(is_inside).chain(outside).map(PathBuf::from).collect()
}
