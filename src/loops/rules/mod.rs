//! The one function through which a loop changes. Nothing here does any I/O.

mod change;
mod claim;
mod input;
mod limits;
mod moves;
mod outcome;
mod plan;
mod record;
mod resume;
mod retry;
mod round;
mod stall;
mod steer;
mod supervision;
mod usage;
mod wait;

pub use input::{Action, ActionKind, Cue, Input, Round};
pub use outcome::{Briefing, Effect, News, Notice, Objection, Outcome, Refusal};
pub use record::Loop;
pub use supervision::{Departure, Orders, Sighting, Used};

use self::change::Change;
use super::state::history::{Happening, HistoryEntry};
use super::state::{ConfiguredLimits, Pause, Phase};
use crate::config::Settings;
use crate::sys::clock::Timestamp;

pub fn advance(before: &Loop, input: Input, settings: &Settings, now: Timestamp) -> Outcome {
    let Input { sender, action, seat, is_seen } = input;
    let mut change = Change::new(before.clone(), sender, seat, settings, now);
    let refusal = match action.is_allowed_from(sender) {
        true => change.apply(action).err(),
        false => Some(Refusal::NeedsPerson),
    };
    if is_seen {
        change.announce();
    }
    Outcome { after: change.current, entries: change.entries, effects: change.effects, refusal }
}

impl Change<'_> {
    fn apply(&mut self, action: Action) -> Result<(), Refusal> {
        let is_here = self.is_at_its_seat();
        match action {
            Action::Start { within } => self.start(within),
            Action::Replace => self.replace()?,
            Action::Finish => self.finish()?,
            Action::Cancel => self.cancel()?,
            Action::Clear => self.clear(),
            Action::Resume(extension) => self.resume_by_request(extension)?,
            Action::Reconfigure => self.set_limits(ConfiguredLimits::of(self.settings)),

            Action::OpenSession => self.open_session(),
            Action::Follow(passage) => self.follow(passage),
            Action::Prompt { cue, silence } => self.on_prompt(cue, silence)?,
            Action::EndRound(round) if is_here => self.end_round(*round),
            // `run` will see its Claude Code go, and knows better why.
            Action::Pause(Pause::SessionEnded, _) if self.current.supervisor().is_some() => {}
            Action::Pause(reason, cause) if is_here => self.pause(reason, cause),
            Action::Pause(Pause::SessionEnded, _) => self.call_off_retry(),
            Action::MissStop { cause, last_event_at } if is_here => {
                self.miss_stop(cause, last_event_at);
            }
            Action::Retry { error, by, claude_waits_for_reset } => {
                self.retry(error, by, claude_waits_for_reset);
            }
            Action::BeginCommands(hook) if is_here => {
                self.current.state.set_phase(Phase::RunningCommands(hook));
            }
            Action::NoteCommand(run) => self.note_command(run),
            Action::EndCommands(hook, runs) => self.end_commands(&hook, runs),
            Action::CloseDialog { how, subject, waited } => {
                self.note_with(how, subject);
                self.attach(|entry| entry.duration_ms = waited.as_millis().try_into().ok());
            }
            Action::NoteCheckpoint(taken) if !self.current.is_active() => {
                let entry = self.entry(Happening::Checkpoint);
                self.entries.push(HistoryEntry { checkpoint: Some(taken), ..entry });
            }
            Action::TakeNotice => self.take_notice(),

            Action::Count(tokens) => self.count(tokens),
            Action::UseTool { agent, answer } => self.use_tool(agent, answer),
            Action::Repeat { agent, tool, times } if is_here => self.on_repeat(agent, tool, times),
            Action::Usage { usage, by } if self.current.is_active() => self.heed_usage(usage, by),

            Action::TakeOrders(orders) => self.take_orders(orders),
            Action::Supervise(sighting) => self.supervise(sighting),
            Action::LoseHooks => self.lose_hooks(),
            Action::Signal(signal) => self.heed_signal(signal),
            Action::SeeOff(departure) => self.see_off(departure),
            Action::HandOver(summary) if is_here => self.hand_over(summary.as_deref()),
            Action::Relay => self.relay(),
            Action::Abandon => self.abandon(),

            Action::EndRound(_)
            | Action::Pause(..)
            | Action::MissStop { .. }
            | Action::BeginCommands(_)
            | Action::NoteCheckpoint(_)
            | Action::Repeat { .. }
            | Action::Usage { .. }
            | Action::HandOver(_)
            | Action::Announce => {}
        }
        Ok(())
    }
}
