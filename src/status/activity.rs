//! What a session's events say that it is doing.
//!
//! An ordinary tool call leaves an [`Activity`] equal, and so costs no write.

use super::{Detail, Phase, SessionState};
use crate::claude::hooks::dialog::{self, Dialog};
use crate::claude::hooks::event::{Author, BackgroundTask, Event, Kind};
use crate::claude::hooks::reply::Reply;
use crate::claude::hooks::tool_call::ToolCall;
use crate::claude::host::session_file::Report;
use crate::session::activity::{Activity, OpenDialog, Pane};
use crate::session::turn::Position;
use crate::sys::clock::Timestamp;
use crate::text;

const MAX_ERROR_BYTES: usize = 60;

impl Activity {
    pub fn new(pane: Option<Pane>, now: Timestamp) -> Self {
        Self { since: now, pane, ..Self::default() }
    }

    pub fn phase(&self) -> Phase {
        let (state, detail) = match self.requests.first() {
            Some(request) => (SessionState::Waiting, Some(request.dialog.into())),
            None if self.compacting => (SessionState::Busy, Some(Detail::Compacting)),
            None if self.error.is_some() => (SessionState::Waiting, Some(Detail::ApiError)),
            None if self.working => (SessionState::Busy, None),
            None if self.result_due || self.has_subagent() => {
                (SessionState::Busy, Some(Detail::Subagent))
            }
            None => (SessionState::Idle, None),
        };
        Phase { state, detail, since: self.since }
    }

    /// Shells do not count as work: a dev server never ends.
    pub fn has_subagent(&self) -> bool {
        self.background.iter().any(BackgroundTask::is_subagent)
    }

    /// Takes in an event, and what the other features have replied to it.
    pub fn observe(
        &mut self,
        (event, json): (&Event, &[u8]),
        position: Position,
        reply: &Reply,
        now: Timestamp,
    ) {
        let (before, shown_before) = (self.phase().state, self.shown_dialog());
        match &event.agent_id {
            None => self.follow_main_agent(event, position, reply),
            Some(agent) => self.follow_subagent(agent, &event.kind),
        }
        self.follow_dialogs(event, json, now);
        self.compacting = match event.kind {
            Kind::PreCompact { .. } => event.is_main_agent() || self.compacting,
            // A compaction that fails reports it as a subagent.
            Kind::PostCompact { .. } | Kind::SessionStart { .. } | Kind::StopFailure { .. } => {
                false
            }
            _ => self.compacting,
        };

        // No event reports an approval, nor an Esc on older versions, so the same state
        // can begin again with nothing seen in between.
        let state = self.phase().state;
        let begins_again = match event.kind {
            _ if self.shown_dialog().is_some() => self.shown_dialog() != shown_before,
            Kind::Prompt { .. } => position.begins_turn() && !reply.is_refusal(),
            Kind::Stop(_) => state == SessionState::Idle,
            _ => position == Position::Interrupts,
        };
        if state != before || begins_again {
            self.since = now;
        }
    }

    fn follow_main_agent(&mut self, event: &Event, position: Position, reply: &Reply) {
        self.context_window = event.context_window.or(self.context_window);
        match &event.kind {
            Kind::Prompt { .. } if reply.is_refusal() => {
                self.working &= position != Position::Interrupts;
            }
            Kind::Prompt { author, .. } => {
                if *author == Author::Person {
                    // Whoever can type has no dialog in the way.
                    self.requests.clear();
                }
                self.set_working(true);
            }
            // The model also goes on after a tool call that we deny.
            Kind::PreTool(_) => self.set_working(!reply.ends_turn()),
            Kind::ToolBatch if reply.ends_turn() => self.set_working(false),
            Kind::Stop(stop) => {
                self.set_working(reply.continues());
                self.set_background(&stop.background);
            }
            Kind::StopFailure { error, .. } => {
                self.set_working(false);
                self.error = Some(text::one_line(error, MAX_ERROR_BYTES));
            }
            // A full context is cured by /compact, which shows that the API answers again.
            Kind::PostCompact { .. } => self.error = None,
            Kind::Interrupt => {
                self.set_working(false);
                self.requests.clear();
            }
            Kind::Notification { kind } if dialog::notifies_of_idleness(kind) => {
                (self.working, self.result_due) = (false, false);
                self.requests.retain(|request| request.agent.is_some());
            }
            Kind::SessionEnd(_) => *self = Self::new(self.pane.take(), self.since),
            _ => {}
        }
    }

    fn follow_subagent(&mut self, agent: &str, kind: &Kind) {
        let is_it = |task: &BackgroundTask| task.id == agent;
        if let Kind::SubagentStop { .. } | Kind::StopFailure { .. } = kind {
            self.result_due |= !self.working && self.background.iter().any(is_it);
            if let Kind::SubagentStop { background } = kind {
                self.background.clone_from(background);
            }
            // It is still listed as running.
            self.background.retain(|task| !is_it(task));
            self.requests.retain(|request| request.agent.as_deref() != Some(agent));
        }
    }

    pub fn drop_answered_dialogs(&mut self, report: Report) {
        self.requests.retain(|request| !report.shows_answer_to(request.asked_at));
    }

    fn shown_dialog(&self) -> Option<(Timestamp, Option<u64>)> {
        self.requests.first().map(|request| (request.asked_at, request.call))
    }

    fn follow_dialogs(&mut self, event: &Event, json: &[u8], asked_at: Timestamp) {
        let (agent, call) = (&event.agent_id, || Some(ToolCall::of_event(json).identity()));
        let unnamed = |dialog| OpenDialog {
            dialog,
            agent: None,
            tool: None,
            text: None,
            call: None,
            asked_at,
        };
        match &event.kind {
            Kind::PermissionRequest(tool) => {
                self.requests.retain(|request| request.call.is_some());
                self.requests.push(OpenDialog {
                    agent: agent.clone(),
                    tool: Some(tool.name.clone()),
                    text: tool.subject.clone(),
                    call: call(),
                    ..unnamed(Dialog::about(tool))
                });
            }
            // Some dialogs are announced in no other way.
            Kind::Notification { kind } if self.requests.is_empty() && self.working => {
                self.requests.extend(Dialog::of_notification(kind).map(unnamed));
            }
            Kind::PreTool(_) => self.requests.retain(|request| request.agent != *agent),
            // Another call can finish while the dialog is open.
            Kind::PostTool(_) => self.requests.retain(|request| {
                request.agent != *agent || (request.call.is_some() && request.call != call())
            }),
            _ => {}
        }
    }

    /// Either way, whatever held up the main agent is over.
    fn set_working(&mut self, working: bool) {
        self.working = working;
        (self.compacting, self.result_due, self.error) = (false, false, None);
        self.requests.retain(|request| request.agent.is_some());
    }

    fn set_background(&mut self, tasks: &[BackgroundTask]) {
        self.background = tasks.to_vec();
        let runs = |agent: &String| tasks.iter().any(|task| task.id == *agent);
        self.requests.retain(|request| request.agent.as_ref().is_some_and(runs));
    }
}
