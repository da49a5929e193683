//! What can be said to a loop, and by whom.

use std::time::Duration;

use strum::{EnumDiscriminants, VariantArray};

use super::supervision::{Departure, Orders, Sighting};
use crate::claude::hooks::background::Background;
use crate::claude::host::lineage::Passage;
use crate::claude::transcript::api_error::ApiError;
use crate::claude::usage::Usage;
use crate::loops::request::spec::Extension;
use crate::loops::request::syntax::marker::Marker;
use crate::loops::state::history::{Happening, Sender};
use crate::loops::state::{Cause, Pause, RemainingLimits, RoundProgress, Seat};
use crate::proof::survey::{Checkpoint, PlanStanding, Survey};
use crate::proof::{CommandRun, Finding};
use crate::sys::clock::Timestamp;
use crate::sys::process::Process;
use crate::sys::signals::Signal;
use crate::text::redact::Redacted;

#[derive(Clone, Debug)]
pub struct Input {
    pub sender: Sender,
    pub action: Action,
    /// The session that it comes from, or is meant for. A command may name none.
    pub seat: Option<Seat>,
    /// Whether the user will see what the loop answers in its session.
    pub is_seen: bool,
}

/// The property tests go through `ActionKind`, so that they cannot leave an action out.
#[derive(Clone, Debug, EnumDiscriminants)]
#[strum_discriminants(name(ActionKind), derive(VariantArray))]
pub enum Action {
    /// Starts a draft. The agent's own loop is held within what its predecessor had left.
    Start {
        within: Option<RemainingLimits>,
    },
    /// Make way for a new loop.
    Replace,
    /// From the agent, this is only a claim.
    Finish,
    Cancel,
    /// `/clear`.
    Clear,
    Resume(Extension),
    /// Take the config's limits, even if they are higher.
    Reconfigure,

    /// A Claude Code has opened the loop's session.
    OpenSession,
    /// The session at the input's seat has come from the loop's, in this way.
    Follow(Passage),
    /// A prompt that is no command. `silence` is how long nothing had happened before it.
    Prompt {
        cue: Cue,
        silence: Duration,
    },
    EndRound(Box<Round>),
    Pause(Pause, Option<Cause>),
    /// A turn has begun, and the one before it had no Stop. With no cause, that was an Esc.
    MissStop {
        cause: Option<Cause>,
        last_event_at: Timestamp,
    },
    /// `by` offers to lift a pause that an API error has caused. `error` is what the transcript
    /// says of it.
    Retry {
        error: Option<ApiError>,
        by: Option<Process>,
        claude_waits_for_reset: bool,
    },
    /// This hook is about to run the check, the reviewer or `pre_loop_continue`.
    BeginCommands(Process),
    /// One of them has begun or ended, and more are to follow.
    NoteCommand(CommandRun<Happening>),
    EndCommands(Process, Vec<CommandRun<Happening>>),
    /// `how` is [`Happening::Declined`] or [`Happening::Asked`].
    CloseDialog {
        how: Happening,
        subject: Option<Redacted>,
        waited: Duration,
    },
    /// What the work tree held after a round that was cut short.
    NoteCheckpoint(Checkpoint),
    /// Asks for the notice of a pause or an end. Only the first to ask gets it.
    TakeNotice,
    /// Changes nothing, but like any input that is seen, it gets a pause or an end announced.
    Announce,

    /// The agents have used this many tokens in all.
    Count(u64),
    /// The main agent, or this subagent, is about to call a tool, or has had its results. `answer`
    /// is the id of the model's answer that holds the call, if that is known.
    UseTool {
        agent: Option<String>,
        answer: Option<String>,
    },
    /// So many of its answers in a row have only repeated calls, with the same results.
    Repeat {
        agent: Option<String>,
        tool: String,
        times: u32,
    },
    /// All that is known of the subscription after an answer. With no week in it, the week is
    /// still unknown. `by` offers to lift the pause at the reset.
    Usage {
        usage: Usage,
        by: Option<Process>,
    },

    /// A `run` is about to start the loop, or to take it up.
    TakeOrders(Orders),
    /// `run` asks whether its Claude Code may go on.
    Supervise(Sighting),
    /// The model has answered under `run`, and no hook had reported.
    LoseHooks,
    /// `run` has been asked to end.
    Signal(Signal),
    /// The Claude Code of `run` has gone.
    SeeOff(Departure),
    /// `run` is to start another Claude Code. With a summary of this context, in a new one.
    HandOver(Option<String>),
    /// The Claude Code that `run` starts next, for that context or a retry, is at the input's seat.
    Relay,
    /// The process that held the loop was killed.
    Abandon,
}

/// What a prompt means to a paused loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cue {
    /// "continue", or the like.
    GoOn,
    WorkFinished,
    LimitReset,
    /// The loop's own wake.
    Alarm,
    Other,
}

/// What is known about the round that has just ended.
#[derive(Clone, Debug, Default)]
pub struct Round {
    pub marker: Option<Marker>,
    /// The agent's last message, without its marker.
    pub message: String,
    pub progress: RoundProgress,
    pub length: Duration,
    pub background: Background,
    /// A sleeper can wake the session later.
    pub can_be_woken: bool,
    /// The Stop hook itself can wait.
    pub can_hold: bool,
    /// A new loop is waiting for this turn to end.
    pub awaits_successor: bool,
    /// How long the session had been silent.
    pub silence: Duration,
    /// The context is nearly full, and no compaction will come.
    pub context_full: bool,
    /// Claude Code would ignore one more continuation.
    pub at_host_cap: bool,
    /// `None` unless it could stop the loop.
    pub usage: Option<Usage>,
    pub survey: Survey,
    /// If the agent has asked for help: how the plan would stand with that item set aside.
    pub plan_with_question: Option<PlanStanding>,
    /// The answer to `Effect::Prove(Scope::All)`.
    pub finding: Option<Finding>,
    /// The answer to `Effect::Prove(Scope::Check)`.
    pub trial: Option<Finding>,
}

impl Action {
    /// A person may ask anything. The rules for each action narrow this further.
    pub(super) fn is_allowed_from(&self, sender: Sender) -> bool {
        use ActionKind::*;
        let other = match self.into() {
            Clear | Resume | Reconfigure | Follow => None,
            Start | TakeOrders | Replace | Finish | Cancel | EndRound => Some(Sender::Agent),
            OpenSession | Prompt | Pause | MissStop | Retry | BeginCommands | NoteCommand
            | EndCommands | CloseDialog | NoteCheckpoint | TakeNotice | Announce | Count
            | UseTool | Repeat | Usage | LoseHooks | Signal | SeeOff | HandOver | Relay
            | Supervise | Abandon => Some(Sender::Machine),
        };
        sender == Sender::Person || Some(sender) == other
    }
}
