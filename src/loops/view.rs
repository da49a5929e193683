//! A loop as scripts see it. These fields are a promise; the stored record's are not.

use std::path::Path;

use serde::Serialize;

use super::Loop;
use crate::claude::SessionId;
use crate::config::value::Effort;
use crate::sys::clock::Timestamp;

#[derive(Serialize)]
pub struct View<'a> {
    session_id: &'a SessionId,
    name: String,
    slug: String,
    task: &'a str,
    workspace_root: &'a Path,
    state: &'static str,
    reason: Option<String>,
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

impl<'a> View<'a> {
    pub fn of(it: &'a Loop) -> Self {
        let spec = &it.spec;
        Self {
            session_id: &it.session_id,
            name: it.name(),
            slug: it.slug(),
            task: &spec.task,
            workspace_root: &it.workspace_root,
            state: it.status.name(),
            reason: it.status.reason(),
            detail: it.detail.as_deref(),
            continuations: it.continuations,
            round: it.round(),
            max: it.max,
            criteria: spec.criteria.as_deref(),
            check: spec.check.as_deref(),
            goal: spec.goal(),
            rounds: spec.rounds,
            min_seconds: spec.min_seconds,
            deadline_at: it.deadline(),
            confirm_model: spec.confirm_model.as_deref(),
            confirm_reasoning_effort: spec.confirm_reasoning_effort,
            started_at: it.started_at,
            updated_at: it.updated_at,
        }
    }
}
