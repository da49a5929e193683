//! What a loop answers to an input.

use super::record::Loop;
use crate::claude::hooks::background::Awaited;
use crate::loops::state::history::HistoryEntry;
use crate::loops::state::{Ending, RemainingLimits, Shortage, Stall};
use crate::proof::files::Change as FileChange;
use crate::proof::{Feedback, Scope};
use crate::sys::process::Process;

#[derive(Debug)]
pub struct Outcome {
    pub after: Loop,
    pub entries: Vec<HistoryEntry>,
    pub effects: Vec<Effect>,
    /// Why the input was not obeyed. The loop may have changed all the same.
    pub refusal: Option<Refusal>,
}

/// What the caller is to do, once the outcome is stored.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Run these proofs, and send the round's end again with what they found.
    Prove(Scope),
    /// Continue the turn.
    SendBack(Box<News>),
    Brief(Briefing),
    Tell(Notice),
    /// Send the user a notice, as they may be elsewhere.
    Notify,
    /// Deny the tool call, as a limit is reached.
    DenyTool,
    /// Deny it, and end the turn or the subagent.
    CutOff,
    /// Make this hook kill its command.
    StopWorker(Process),
    /// Start the agent's next loop within these limits.
    LimitSuccessor(RemainingLimits),
}

/// What a round adds to the agent's standing instructions.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct News {
    pub nudge: Option<Stall>,
    /// The agent claimed before the floors were met.
    pub too_early: bool,
    pub marker_was_ignored: bool,
    /// The title of the plan's item that was next, if an item was finished.
    pub finished_item: Option<String>,
    /// The title of an item that was set aside for the user.
    pub item_set_aside: Option<String>,
    pub objection: Option<Objection>,
    /// Why a proof failed: for the user, and for the agent.
    pub failure: Option<(String, Feedback)>,
    /// Under `run --fresh`, the next round is to have a new context.
    pub ends_context: bool,
}

/// Why the agent is sent back without a proof being run.
#[derive(Clone, Debug, PartialEq)]
pub enum Objection {
    /// These protected files differ.
    Breach(Vec<FileChange>),
    OpenItems,
}

/// What the agent is told outside a continuation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Briefing {
    Opening,
    Resumption,
    /// Without the task, since the user may have rewound to before it.
    Reminder,
    Retry,
    Look(Awaited),
    IdleWaits,
    /// So many answers in a row have brought no news.
    Repeating(u32),
    WindUp(Shortage),
}

/// What the user is told in the session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notice {
    Started,
    /// The session has taken up a loop that was started or resumed from outside it.
    Introduced,
    Resumed,
    Followed,
    /// This session is a copy, and the loop stays with the original.
    StaysBehind,
    /// Another Claude Code has this session open too, and runs the loop.
    HeldElsewhere,
    Waiting,
    Looking(Awaited),
    /// It has paused or ended.
    Halted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    NeedsPerson,
    HasEnded,
    HasProof,
    WaitsForPerson,
    NothingLeft,
    /// A resume that does not lift the ceiling that the loop ended at.
    NeedsMore(Ending),
    /// Nothing is left of `--max-turns` or `--max-budget-usd`.
    AtClaudesLimit,
    OverHardMax,
    OverLockedBudget,
    AwayIsLocked,
    /// A machine's prompt would set the agent to work for a loop that does not want it.
    Unwanted,
    OtherProject,
    /// Only its worker resumes it.
    IsJob,
    /// Another loop is to be resumed in the session that holds this one.
    SessionIsTaken,
}

impl News {
    /// The item that the agent has moved on from.
    pub fn item_left(&self) -> Option<&str> {
        self.finished_item.as_deref().or(self.item_set_aside.as_deref())
    }
}

impl Objection {
    pub fn files(&self) -> &[FileChange] {
        match self {
            Self::Breach(files) => files,
            Self::OpenItems => &[],
        }
    }
}
