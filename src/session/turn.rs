//! Where a session is in its turn, which no single event says.

use serde::{Deserialize, Serialize};

use crate::claude::hooks::event::{End, Event, Kind, Start};
use crate::claude::hooks::reply::Reply;
use crate::claude::transcript::rewind::Bookmark;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    pub prompt_id: Option<String>,
    /// The model is working, as far as events have told us.
    pub open: bool,
    /// Since the last Stop.
    pub used_tool: bool,
    /// Continuations in a row with no tool call, which is what Claude Code caps.
    pub bare_continuations: u32,
    pub compaction: Compaction,
    /// A plan awaits the user's answer. In a session that has ended, the answer was yes.
    pub shows_plan: bool,
    /// Set until it is known whether the user rewound before this turn.
    pub bookmark: Option<Bookmark>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Compaction {
    #[default]
    None,
    Running,
    Failed,
}

/// How an event stands to the turn before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// No turn is running, and this event does not begin one.
    Between,
    Within,
    Begins,
    /// It begins a turn, and the last one never stopped. Before 2.1.337 that is
    /// the only sign of an Esc.
    Interrupts,
}

impl Position {
    pub fn begins_turn(self) -> bool {
        matches!(self, Self::Begins | Self::Interrupts)
    }
}

impl Turn {
    /// A queued prompt and a `!command` begin a turn with no prompt event.
    pub(super) fn is_begun_by(&self, event: &Event) -> bool {
        let can_begin = matches!(
            event.kind,
            Kind::Prompt { .. } | Kind::PreTool(_) | Kind::Stop(_) | Kind::StopFailure { .. }
        );
        // The batch of an interrupted turn may come after the next one has begun.
        (can_begin || (matches!(event.kind, Kind::ToolBatch) && !self.open))
            && event.is_main_agent()
            && event.prompt_id.is_some()
            && event.prompt_id != self.prompt_id
    }

    /// Takes in an event, before the features see it.
    pub fn observe(&mut self, event: &Event) -> Position {
        let unnamed_prompt = event.prompt_id.is_none() && matches!(event.kind, Kind::Prompt { .. });
        let position = match (self.is_begun_by(event), self.open) {
            (true, true) if self.prompt_id.is_some() => Position::Interrupts,
            (true, _) => Position::Begins,
            // 2.1.187 names no turn, and fires no event for what is typed during one.
            (false, true) if unnamed_prompt => Position::Interrupts,
            (false, false) if unnamed_prompt => Position::Begins,
            (false, true) => Position::Within,
            (false, false) => Position::Between,
        };
        if position.begins_turn() {
            *self = Self {
                prompt_id: event.prompt_id.clone(),
                compaction: self.compaction,
                ..Self::default()
            };
        }
        match event.kind {
            // Typed as the last turn was stopping, and named after it. Its own turn's
            // name must not look like an interruption.
            Kind::Prompt { .. } if position == Position::Between => self.prompt_id = None,
            Kind::PreTool(_) | Kind::PostTool(_) if event.is_main_agent() => {
                // A tool's result can still arrive after an Esc, and reopens nothing.
                self.open |= matches!(event.kind, Kind::PreTool(_));
                self.used_tool = true;
                self.bare_continuations = 0;
            }
            Kind::ToolBatch => self.open |= position.begins_turn(),
            Kind::PreCompact { .. } => self.compaction = Compaction::Running,
            Kind::StopFailure { .. } if self.compaction == Compaction::Running => {
                self.compaction = Compaction::Failed;
            }
            Kind::SessionStart { source: Start::Compact, .. } | Kind::PostCompact { .. } => {
                self.compaction = Compaction::None;
            }
            _ => {}
        }
        if event.is_main_agent() {
            self.shows_plan = self.shows_plan_after(event);
        }
        position
    }

    fn shows_plan_after(&self, event: &Event) -> bool {
        match &event.kind {
            Kind::PermissionRequest(tool) => tool.presents_plan(),
            // Accepting a plan with a cleared context looks like `/clear`, but within the turn.
            Kind::SessionEnd(End::Clear) => self.shows_plan && event.prompt_id == self.prompt_id,
            Kind::Notification { .. } => self.shows_plan,
            _ => false,
        }
    }

    /// Takes in our reply, which decides whether a turn starts or ends.
    pub fn settle(&mut self, event: &Event, reply: &Reply) {
        match event.kind {
            Kind::Prompt { .. } => self.open |= !reply.is_refusal(),
            Kind::Stop(_) => {
                self.open = reply.continues();
                self.used_tool = false;
                self.bare_continuations = if self.open { self.bare_continuations + 1 } else { 0 };
            }
            Kind::StopFailure { .. } | Kind::Interrupt if event.is_main_agent() => {
                self.open = false
            }
            _ if event.is_main_agent() && reply.ends_turn() => self.open = false,
            Kind::SessionEnd(_) => self.open = false,
            _ => {}
        }
    }
}
