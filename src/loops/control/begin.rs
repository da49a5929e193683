//! Getting a loop ready to start: its evidence, and what the user should know at once.

use std::path::Path;
use std::time::Duration;

use crate::config::Settings;
use crate::loops::find::Search;
use crate::loops::state::{Evidence, Seat};
use crate::loops::store::LoopFolder;
use crate::loops::wording::user;
use crate::loops::{Loop, LoopId, Spec};
use crate::proof::evidence::{Beginning, Unprovable};
use crate::proof::{check, review};
use crate::storage::Store;
use crate::sys::clock;
use crate::workspace::Checkout;

/// For a command, which no hook's timeout hurries.
pub const AT_LEISURE: Duration = Duration::from_secs(300);

/// This runs git and reads the project, for at most `time_limit`, so hold no lock.
pub fn draft(
    store: &Store,
    id: LoopId,
    spec: Spec,
    seat: Seat,
    settings: &Settings,
    time_limit: Duration,
) -> Result<Loop, Unprovable> {
    let spec = spec.with_defaults(settings);
    let folder = LoopFolder::of(store, &id);
    let begun = folder.evidence().begin(&spec.demands(), &seat.workspace_root, time_limit);
    let Beginning { survey, unmatched_globs, repositories } =
        begun.inspect_err(|_| folder.discard())?;

    // `run` starts the reviewer itself, with its own login.
    let needs_login = spec.goal.is_some() && !seat.is_under_run;
    let login_problem = needs_login.then(|| review::login_problem(settings)).flatten();
    let mut caveats = Vec::from_iter(login_problem.map(|problem| format!("Warning: {problem}.")));
    let missing = |line| check::missing_program(line, &seat.workspace_root, &seat.session_id);
    caveats.extend(spec.check.as_deref().and_then(missing).as_deref().map(user::missing_program));
    caveats.extend(unmatched_globs.iter().map(|glob| user::unmatched_glob(glob)));
    caveats.extend(
        survey
            .checkpoint
            .iter()
            .filter_map(|taken| taken.tree.get().err())
            .map(user::no_checkpoint),
    );
    caveats
        .extend(survey.files.iter().filter_map(|files| files.get().err()).map(user::no_baseline));
    caveats.extend(survey.is_store_full().then(|| user::STORE_IS_FULL.into()));
    caveats.extend(user::other_repositories(&repositories, survey.files.is_some()));
    caveats.extend(neighbour(store, &seat).as_ref().map(user::shared_worktree));

    let reflog_bytes =
        Checkout::around(&seat.workspace_root).map_or(0, |checkout| checkout.reflog_length());
    let evidence =
        Evidence { start: survey.clone(), latest: survey, reflog_bytes, ..Evidence::default() };
    let mut draft = Loop::draft(id, spec, seat, evidence, clock::now());
    draft.caveats = caveats;
    Ok(draft)
}

/// A loop that another session is running in the same worktree.
fn neighbour(store: &Store, seat: &Seat) -> Option<Loop> {
    let mut running = running_in_worktree(store, &seat.workspace_root).into_iter();
    running.find(|other| *other.session_id() != seat.session_id)
}

pub(super) fn running_in_worktree(store: &Store, folder: &Path) -> Vec<Loop> {
    let top = |folder: &Path| Some(Checkout::around(&folder.canonicalize().ok()?)?.root);
    let Some(ours) = top(folder) else { return Vec::new() };
    let mut open = Search::new(store).open();
    open.retain(|other| {
        let folder = other.evidence().worktree().unwrap_or(other.workspace_root());
        (other.is_active() || other.retry_at().is_some()) && top(folder).as_ref() == Some(&ours)
    });
    open
}
