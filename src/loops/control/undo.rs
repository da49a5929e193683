//! Taking back what a loop has done to the work tree.

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail, ensure};

use super::begin::{AT_LEISURE, running_in_worktree};
use super::diff::{self, Span};
use crate::loops::store::LoopFolder;
use crate::loops::wording::user::Surface;
use crate::loops::{Loop, find};
use crate::storage::Store;
use crate::workspace::{Checkpoints, Restoration, TreeId};

#[derive(Clone, Copy)]
pub enum Direction {
    /// To the start, or to before this round.
    Undo(Option<u32>),
    Redo,
}

pub struct Undo {
    checkpoints: Checkpoints,
    folder: PathBuf,
    /// The checkpoint to go back to, and the loop's last. `None` for a redo.
    span: Option<[TreeId; 2]>,
    /// The last round has no checkpoint, so what it changed counts as a later edit.
    pub lacks_last_round: bool,
}

impl Undo {
    pub fn of(store: &Store, halted: &Loop, direction: Direction) -> Result<Self> {
        ensure!(
            !halted.is_active() && halted.retry_at().is_none(),
            "the loop is still running. Press Esc in its session, or end it with {}",
            Surface::Terminal.command(halted, "cancel", "")
        );
        let history = find::history(store, halted)?.entries;
        let Span { from, to, end, lacks_last_round } =
            diff::last_recorded_span(store, halted, &history)?;
        let span = match direction {
            Direction::Redo => None,
            Direction::Undo(None) => Some([from, to]),
            Direction::Undo(Some(round)) => {
                let before = diff::before_round(halted, &history, round, &end)?;
                let unknown = |cause| anyhow!("round {round} began with no checkpoint: {cause}");
                Some([before.get().map_err(unknown)?.clone(), to])
            }
        };
        let folder = end.worktree.unwrap_or_else(|| halted.workspace_root().into());
        if let Some(other) = running_in_worktree(store, &folder).first() {
            bail!(
                "another loop is running in this worktree. Press Esc in its session, or end it with {}",
                Surface::Terminal.command(other, "cancel", "")
            );
        }
        Ok(Self {
            checkpoints: LoopFolder::of(store, &halted.id).evidence().checkpoints(),
            folder,
            lacks_last_round: lacks_last_round && span.is_some(),
            span,
        })
    }

    /// It records the work tree as it is now, and changes nothing in it.
    pub fn plan(&self) -> Result<Restoration> {
        Ok(match &self.span {
            Some(span) => self.checkpoints.plan_undo(&self.folder, span.each_ref(), AT_LEISURE)?,
            None => self.checkpoints.plan_redo(&self.folder, AT_LEISURE)?,
        })
    }

    pub fn carry_out(&self, plan: &Restoration) -> Result<()> {
        Ok(self.checkpoints.carry_out(plan, AT_LEISURE)?)
    }
}
