//! What can be said to a loop, and by whom.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::Round;
use crate::loops::Pause;
use crate::loops::history::Happening;
use crate::loops::record::Seat;
use crate::proof::CommandRun;
use crate::proof::survey::Checkpoint;
use crate::sys::clock::Timestamp;
use crate::sys::process::Process;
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Sender {
    Person,
    Agent,
    /// Claude Code, another program, or claude-hooks itself.
    Machine,
    /// A project's config file that the user has not trusted.
    ProjectFile,
}

#[derive(Clone, Debug)]
pub enum Action {
    /// For a draft. The agent's loop is held within what its predecessor had left.
    Start {
        within: Option<Allowance>,
    },
    /// Make way for a new loop.
    Replace,
    /// From the agent, this is only a claim.
    Finish,
    Cancel,
    /// `/clear`.
    Clear,
    Resume(Extension),
    /// The work goes on at the input's seat. A pause since `since` is the move's own doing.
    Follow {
        since: Timestamp,
        keeps_context: bool,
    },
    /// A prompt that is no command.
    Prompt {
        cue: Cue,
        silence: Duration,
    },
    EndRound(Box<Round>),
    Pause(Pause, Option<String>),
    /// Plan to lift the pause that an API error has caused, which may pass.
    Retry(Prospect),
    /// The agents have used this many tokens.
    Count(u64),
    /// The main agent, or this subagent, is about to call a tool.
    UseTool {
        agent: Option<String>,
        /// Which of the model's answers holds the call, if that is known.
        answer: Option<String>,
    },
    CloseDialog {
        /// [`Happening::Declined`] or [`Happening::Asked`].
        how: Happening,
        subject: Option<Redacted>,
        waited: Duration,
    },
    /// Claude Code says that the agents have cost this many more millionths of a dollar.
    Bill(u64),
    /// Ask for the notice that its pause or end is owed.
    TakeNotice,
    /// Claude Code has stopped at its own `--max-budget-usd`.
    RunOutOfDollars,
    /// The Claude Code that `run` started for it has gone, or never came.
    Abandon,
    /// This context is over, and `run` holds the loop until it has started the next.
    HandOver {
        supervisor: Process,
        summary: String,
    },
    /// The Claude Code that `run` starts next, for that context or a retry, is at the input's seat.
    Relay,
    /// Take the config's limits, even if they are higher.
    Reconfigure,
    /// These two name the hook that runs the commands.
    BeginCommands(Option<Process>),
    EndCommands(Option<Process>, Vec<CommandRun<Happening>>),
    /// What the work tree held after a round that was cut short.
    NoteCheckpoint(Checkpoint),
    /// Only hear of a pause or an end that has not been announced.
    Announce,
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

/// What is known of when an API error will have passed.
#[derive(Clone, Debug, Default)]
pub struct Prospect {
    pub resets_at: Option<Timestamp>,
    /// Until then Claude Code is left to go on by itself.
    pub own_resume_ends_at: Option<Timestamp>,
    /// Who will retry.
    pub by: Option<Process>,
}

/// How much more a resumed loop may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extension {
    pub continuations: Option<u32>,
    pub seconds: Option<u64>,
    pub tokens: Option<u64>,
    pub away: bool,
}

/// What a loop had left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allowance {
    pub continuations: u32,
    pub seconds: Option<u64>,
    pub tokens: Option<u64>,
    pub away: bool,
}

impl Sender {
    /// What each sender may ask at all. The rules for each action narrow it further.
    pub(super) fn may(self, action: &Action) -> bool {
        use Action::*;
        match self {
            Self::Person => true,
            Self::Agent => matches!(action, Start { .. } | Replace | Finish | Cancel | EndRound(_)),
            Self::Machine => matches!(
                action,
                Prompt { .. }
                    | Pause(..)
                    | Retry(_)
                    | Count(_)
                    | UseTool { .. }
                    | CloseDialog { .. }
                    | Bill(_)
                    | TakeNotice
                    | RunOutOfDollars
                    | Abandon
                    | HandOver { .. }
                    | Relay
                    | BeginCommands(_)
                    | EndCommands(..)
                    | NoteCheckpoint(_)
                    | Announce
            ),
            Self::ProjectFile => false,
        }
    }
}
