//! The causes of a pause or an end, in words. Each completes "paused (…) in round 3: ".

use std::{fmt, io};

use super::{replay, user};
use crate::claude::headless::run_flags::{DOLLAR_LIMIT, TURN_LIMIT};
use crate::claude::hooks::tool_call::flag_allowing;
use crate::claude::version::{self, Version};
use crate::loops::state::{Cause, NoProgress, Owed};
use crate::sys::child::Exit;
use crate::text::{self, duration};

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Quote(text) | Self::ApiError { code: text } => write!(f, "{text}"),
            Self::RetriedFor(time) => {
                write!(f, "it is not tried again after {} of trying", duration::show(*time))
            }
            Self::RetryPastDeadline => {
                write!(f, "it is not tried again, as its deadline comes first")
            }

            Self::ExtraUsage { .. } => write!(
                f,
                "the usage limit is reached, and more would be paid for as extra usage \
                 (loop.extra_usage = true allows that)"
            ),
            Self::Reserve { reserve, left, .. } => {
                write!(f, "{left}% of the subscription's week is left, and {reserve}% is reserved")
            }
            Self::UsageUnknown => write!(
                f,
                "Claude Code does not say how much of the week is used, as with an API key, so \
                 the reserve cannot be kept (resuming with --reserve 0% drops it)"
            ),

            Self::Killed => write!(f, "its Claude Code was killed, or crashed"),
            Self::Unsaved { folder, errno } => {
                let (folder, error) = (folder.display(), io::Error::from_raw_os_error(*errno));
                write!(f, "the last round's end could not be saved in {folder}: {error}")
            }
            Self::MissedStop => {
                write!(
                    f,
                    "the last round's end was not recorded; `claude-hooks doctor` may say why"
                )
            }
            Self::HookKilled => write!(f, "its hook was killed during the check or the review"),
            Self::Rewound => write!(f, "you rewound the conversation to before it started"),
            Self::ClaudeTooOld(running) => write!(
                f,
                "Claude Code {running} lets no hook send the agent back to work. Loops need {} or \
                 later: {}.",
                Version::OLDEST_WORKING,
                version::how_to_get_newer()
            ),
            Self::BareRegistration => write!(
                f,
                "This program runs hooks without their arguments, as old releases of Claude Code \
                 do, and those cannot be sent back to work. Loops need Claude Code {} or later: {}.",
                Version::OLDEST_WORKING,
                version::how_to_get_newer()
            ),
            Self::MoveKilledCommands => write!(f, "the move cut its check or review short"),
            Self::MoveEndedWait => write!(f, "the move cut its wait short"),
            Self::MoveEndedRound => write!(f, "after the move, Claude Code waits for a prompt"),

            Self::NeverRan => write!(f, "it never ran"),
            Self::NoHooks => write!(f, "Claude Code ran none of its hooks"),
            Self::DollarLimit => write!(f, "Claude Code reached its {DOLLAR_LIMIT}"),
            Self::TurnLimit => write!(f, "Claude Code reached its {TURN_LIMIT}"),
            Self::CostUnknown => {
                write!(f, "it did not say what it cost, so {DOLLAR_LIMIT} has to be given again")
            }
            Self::ClaudeLeft(status) => {
                write!(f, "Claude Code {}", Exit::Exited((*status).into()))
            }
            Self::ClaudeSilent(time) => {
                write!(f, "Claude Code was silent for {}", duration::show(*time))
            }
            Self::Restarted(times) => write!(f, "it was started again {times} times in this round"),
            Self::Signalled(signal) => write!(f, "`run` got {signal}"),
            Self::RunKilled => write!(f, "`run` was killed, or its machine went down"),

            Self::SetAside { item, why } => write!(f, "\"{item}\": {why}"),
            Self::TriedToReplace => write!(f, "it tried to replace the loop"),
            Self::TriedToCancel => write!(f, "it tried to cancel the loop"),
            Self::KeptCallingTools => {
                write!(f, "the agent kept calling tools, so its turn was ended")
            }
            Self::RanPastDeadline => write!(f, "the round did not end in time, so it was cut off"),
            Self::Stall(stall) => match remedy(&stall.last) {
                Some(remedy) => write!(f, "{stall} ({remedy})"),
                None => write!(f, "{stall}"),
            },
            Self::Repeated { tool, times } => {
                write!(f, "it repeated its {tool} call {times} times, with no new result")
            }
            Self::WaitedInVain { awaited, waits } => {
                let waits = text::count(*waits, "wait");
                write!(f, "nothing came of {waits} for {}", user::name_of_awaited(*awaited))
            }
            Self::Silent { awaited, time } => {
                write!(
                    f,
                    "{} was silent for {}",
                    user::name_of_awaited(*awaited),
                    duration::show(*time)
                )
            }

            Self::Replayed(conclusion) => write!(f, "{}", replay::conclusion(conclusion)),
            Self::CheckNotTried => write!(f, "the check was not tried"),
            Self::CheckNotRun(why) => write!(f, "the check could not be run: {why}"),
            Self::OnlyCheckPassed(review) => write!(f, "the check passed, but {review}"),
            Self::PassedBut { summary, owed } => write!(f, "{summary}, but {}", describe(*owed)),
            Self::ProtectedChangedDuringCheck => {
                write!(f, "it passed, but protected files changed while it ran")
            }
            Self::ProtectionUnknown(why) => {
                write!(f, "the protected files could not be compared: {why}")
            }
        }
    }
}

/// What the user can do about it.
fn remedy(lack: &NoProgress) -> Option<String> {
    match lack {
        NoProgress::Refusal(tool) => {
            Some(format!("Claude Code's {} allows it", flag_allowing(tool)?))
        }
        NoProgress::PlanMode => Some("accept a plan, or choose another --permission-mode".into()),
        _ => None,
    }
}

fn describe(owed: Owed) -> &'static str {
    match owed {
        Owed::ProtectedFiles => "protected files differ",
        Owed::PlanItems => "the plan has open items",
        Owed::Floors => "it had not run as long as you asked",
        Owed::Claim => "the agent has not claimed to be done",
        Owed::TokensForReview => "no tokens were left for the reviewer",
        Owed::BackgroundAgent => "another agent was still at work",
    }
}
