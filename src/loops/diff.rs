//! What a loop, or one of its rounds, has changed.

use anyhow::{Context, Result, anyhow, bail};

use super::begin::AT_LEISURE;
use super::history::HistoryEntry;
use super::store::LoopFolder;
use super::{Loop, find};
use crate::proof::survey::Checkpoint;
use crate::session::Store;
use crate::workspace::Patch;

pub struct Diff {
    pub patch: Patch,
    /// The checkpoint that the patch leads to.
    pub end: Checkpoint,
    /// The last round was cut short, so that what it changed is not in the patch.
    pub lacks_last_round: bool,
}

pub fn of(store: &Store, shown: &Loop, round: Option<u32>) -> Result<Diff> {
    let start = shown.evidence.start.checkpoint.as_ref().context(
        "this loop has no checkpoints: it ran outside git, or an earlier release started it",
    )?;
    let last_round = round.unwrap_or(shown.round());
    if last_round > shown.round() {
        bail!("the loop has no round {last_round}; its last is {}", shown.round());
    }
    let history = find::history(store, shown)?.entries;
    let checkpoints = LoopFolder::of(store, &shown.id).evidence().checkpoints();

    let ended = latest_in(&history, |of_round| of_round == last_round);
    let so_far = latest_in(&history, |of_round| of_round <= last_round).unwrap_or(start);
    let is_under_way = last_round == shown.round() && !shown.state.is_ended();
    let mut end = so_far.clone();
    if is_under_way {
        let folder = end.worktree.as_ref().unwrap_or(&shown.workspace_root);
        end.tree = checkpoints.take(folder, AT_LEISURE).into();
    }
    let before = round.and_then(|round| latest_in(&history, |of_round| of_round < round));
    let from = before
        .filter(|before| before.worktree == end.worktree)
        .map_or(&end.base, |before| &before.tree);

    let unknown =
        |cause: &str| anyhow!("what changed is unknown, as a checkpoint is missing: {cause}");
    let (from, to) = (from.get().map_err(unknown)?, end.tree.get().map_err(unknown)?);
    let patch = checkpoints.patch(from, to, AT_LEISURE)?;
    Ok(Diff { patch, end, lacks_last_round: ended.is_none() && !is_under_way })
}

fn latest_in(history: &[HistoryEntry], is_wanted: impl Fn(u32) -> bool) -> Option<&Checkpoint> {
    history
        .iter()
        .rev()
        .filter(|entry| is_wanted(entry.round))
        .find_map(|entry| entry.checkpoint.as_ref())
}
