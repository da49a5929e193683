//! What a loop, or one of its rounds, has changed.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};

use super::begin::AT_LEISURE;
use crate::loops::history::{Happening, HistoryEntry};
use crate::loops::store::LoopFolder;
use crate::loops::{Loop, find};
use crate::proof::survey::{Checkpoint, Known};
use crate::storage::Store;
use crate::workspace::{Checkout, CheckpointError, Patch, TreeId};

pub struct Diff {
    pub patch: Patch,
    /// The checkpoint that the patch leads to.
    pub end: Checkpoint,
    /// The last round was cut short, so that what it changed is not in the patch.
    pub lacks_last_round: bool,
}

/// The two checkpoints to compare.
pub struct Span {
    pub from: TreeId,
    pub to: TreeId,
    pub end: Checkpoint,
    pub lacks_last_round: bool,
}

pub fn of(store: &Store, shown: &Loop, round: Option<u32>) -> Result<Diff> {
    let history = find::history(store, shown)?.entries;
    let Span { from, to, end, lacks_last_round } =
        span(store, shown, &history, round, Some(AT_LEISURE))?;
    let checkpoints = LoopFolder::of(store, &shown.id).evidence().checkpoints();
    let folder = end.worktree.as_deref().unwrap_or(shown.workspace_root());
    let patch = (checkpoints.patch(folder, [&from, &to], shown.started_at, AT_LEISURE))
        .map_err(|error| explain(shown, error))?;
    Ok(Diff { patch, end, lacks_last_round })
}

/// Checkpoints borrow from the repository, and without it git names only the objects that it misses.
pub fn explain(shown: &Loop, error: CheckpointError) -> CheckpointError {
    match error {
        CheckpointError::Git(_) => {
            let project = shown.project().to_owned();
            match (project.exists(), Checkout::around(&project)) {
                (false, _) => CheckpointError::Gone(project),
                (true, None) => CheckpointError::NotARepository(project),
                (true, Some(_)) => error,
            }
        }
        other => other,
    }
}

/// With `time_to_look`, a round that is under way gets a checkpoint now. Without, nothing is written.
pub fn span(
    store: &Store,
    shown: &Loop,
    history: &[HistoryEntry],
    round: Option<u32>,
    time_to_look: Option<Duration>,
) -> Result<Span> {
    let start = shown.evidence().start.checkpoint.as_ref().context(
        "this loop has no checkpoints: it ran outside git, or an earlier release started it",
    )?;
    let last_round = round.unwrap_or(shown.round());
    let checkpoints = LoopFolder::of(store, &shown.id).evidence().checkpoints();

    let ended = latest_in(history, |of_round| of_round == last_round);
    let so_far = latest_in(history, |of_round| of_round <= last_round).unwrap_or(start);
    let is_last = last_round == shown.round();
    let is_recorded = |entry: &HistoryEntry| entry.checkpoint.is_some();
    let lacks_end = if is_last { !ends_with(shown, history, is_recorded) } else { ended.is_none() };
    // What changes during a pause that began with a checkpoint is the user's own work.
    let is_under_way = is_last && (shown.is_active() || (lacks_end && !shown.status().is_ended()));
    let mut end = so_far.clone();
    let time_to_look = time_to_look.filter(|_| is_under_way);
    if let Some(time_limit) = time_to_look {
        let folder = end.worktree.as_deref().unwrap_or(shown.workspace_root());
        end.tree = checkpoints.take(folder, time_limit).map(|taken| taken.tree).into();
    }
    let from = before_round(shown, history, round.unwrap_or(1), &end)?;

    let unknown =
        |cause: &str| anyhow!("what changed is unknown, as a checkpoint is missing: {cause}");
    let (from, to) =
        (from.get().map_err(unknown)?.clone(), end.tree.get().map_err(unknown)?.clone());
    Ok(Span { from, to, end, lacks_last_round: lacks_end && time_to_look.is_none() })
}

/// From the start to the last checkpoint that did not fail.
pub fn last_recorded_span(store: &Store, shown: &Loop, history: &[HistoryEntry]) -> Result<Span> {
    let has_failed = |taken: &Checkpoint| taken.tree.get().is_err();
    let mut history = history.to_vec();
    history.iter_mut().for_each(|entry| drop(entry.checkpoint.take_if(|taken| has_failed(taken))));
    span(store, shown, &history, None, None)
}

/// What the place of the checkpoint `end` held when `round` began.
pub fn before_round<'a>(
    shown: &Loop,
    history: &'a [HistoryEntry],
    round: u32,
    end: &'a Checkpoint,
) -> Result<&'a Known<TreeId>> {
    if round > shown.round() {
        bail!("the loop has no round {round}; its last is {}", shown.round());
    }
    let before = latest_in(history, |of_round| of_round < round);
    Ok(before
        .filter(|before| before.worktree == end.worktree)
        .map_or(&end.base, |before| &before.tree))
}

/// Whether the agent has done nothing since the work was last looked at.
pub fn ends_with_survey(shown: &Loop, history: &[HistoryEntry]) -> bool {
    ends_with(shown, history, |entry| entry.progress.is_some())
}

fn ends_with(shown: &Loop, history: &[HistoryEntry], is_survey: fn(&HistoryEntry) -> bool) -> bool {
    let goes_on = |entry: &HistoryEntry| {
        matches!(entry.happening, Happening::Resume { .. } | Happening::Woken | Happening::Look)
    };
    let last = history.iter().rfind(|entry| is_survey(entry) || goes_on(entry));
    last.is_some_and(|last| is_survey(last) && last.round == shown.round())
}

fn latest_in(history: &[HistoryEntry], is_wanted: impl Fn(u32) -> bool) -> Option<&Checkpoint> {
    history
        .iter()
        .rev()
        .filter(|entry| is_wanted(entry.round))
        .find_map(|entry| entry.checkpoint.as_ref())
}
