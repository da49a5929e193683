//! Where a loop runs, and who keeps it going.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::supervision::Supervision;
use crate::claude::SessionId;
use crate::claude::host::env::RUN_MARKER;
use crate::session::Live;
use crate::sys;
use crate::sys::process::Process;
use crate::text::redact::Redacted;

/// It changes when the loop is taken up in the other way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Driver {
    /// A Claude Code that the user has started. Its sleeper wakes it.
    Session,
    /// `claude-hooks run`, which starts each Claude Code itself.
    Run(Box<Supervision>),
}

/// A place where a loop can run: a session, in one Claude Code process.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Seat {
    pub session_id: SessionId,
    /// `None` stands for whichever process has the session next.
    pub process: Option<Process>,
    pub workspace_root: PathBuf,
    pub is_under_run: bool,
}

impl Driver {
    pub fn at(seat: &Seat) -> Self {
        if seat.is_under_run { Self::Run(Box::default()) } else { Self::Session }
    }

    pub fn is_run(&self) -> bool {
        matches!(self, Self::Run(_))
    }

    pub fn become_run(&mut self) {
        if !self.is_run() {
            *self = Self::Run(Box::default());
        }
    }

    pub fn supervision(&self) -> Option<&Supervision> {
        match self {
            Self::Session => None,
            Self::Run(supervision) => Some(supervision),
        }
    }

    pub fn supervision_mut(&mut self) -> Option<&mut Supervision> {
        match self {
            Self::Session => None,
            Self::Run(supervision) => Some(supervision),
        }
    }

    pub fn earlier_contexts(&self) -> &[Redacted] {
        self.supervision().map_or(&[], |run| &run.earlier_contexts)
    }
}

impl Seat {
    /// For a hook of this session.
    pub fn of(live: &Live) -> Self {
        Self {
            session_id: live.session_id.clone(),
            process: live.process.clone(),
            workspace_root: live.workspace_root.clone(),
            is_under_run: sys::flag(RUN_MARKER),
        }
    }
}
