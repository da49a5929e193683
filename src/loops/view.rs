//! A loop as scripts see it. These fields are a promise; the stored record's are not.

use std::path::Path;

use serde::Serialize;

use super::{Loop, LoopId};
use crate::claude::SessionId;
use crate::config::value::Effort;
use crate::sys::clock::Timestamp;

#[derive(Serialize)]
pub struct LoopView<'a> {
    id: &'a LoopId,
    session_id: &'a SessionId,
    name: String,
    slug: String,
    task: &'a str,
    workspace_root: &'a Path,
    state: &'static str,
    reason: Option<&'static str>,
    detail: Option<&'a str>,
    continuations: u32,
    round: u32,
    max: Option<u32>,
    criteria: Option<&'a str>,
    check: Option<&'a str>,
    goal: Option<&'a str>,
    rounds: Option<u32>,
    min_seconds: Option<u64>,
    deadline_at: Option<Timestamp>,
    confirm_model: Option<&'a str>,
    confirm_reasoning_effort: Option<Effort>,
    started_at: Timestamp,
    updated_at: Timestamp,
}

impl<'a> LoopView<'a> {
    pub fn of(shown: &'a Loop) -> Self {
        let spec = &shown.spec;
        Self {
            id: &shown.id,
            session_id: &shown.session_id,
            name: shown.name(),
            slug: shown.slug(),
            task: &spec.task,
            workspace_root: &shown.workspace_root,
            state: shown.state.name(),
            reason: shown.state.reason(),
            detail: shown.detail.as_deref(),
            continuations: shown.continuations,
            round: shown.round(),
            max: shown.shown_max(),
            criteria: spec.criteria.as_deref(),
            check: spec.check.as_deref(),
            goal: spec.goal(),
            rounds: spec.rounds,
            min_seconds: spec.min_seconds,
            deadline_at: shown.deadline(),
            confirm_model: spec.confirm_model.as_deref(),
            confirm_reasoning_effort: spec.confirm_reasoning_effort,
            started_at: shown.started_at,
            updated_at: shown.updated_at,
        }
    }
}
