//! A loop as scripts see it. These fields are a promise; the stored record's are not.

use std::path::Path;

use serde::Serialize;

use super::{Loop, LoopId, Verdict};
use crate::claude::SessionId;
use crate::claude::hooks::background::Awaited;
use crate::config::value::Effort;
use crate::sys::clock::Timestamp;
use crate::text::redact::Redacted;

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
    verdict: Option<Verdict>,
    detail: Option<Redacted>,
    continuations: u32,
    round: u32,
    max: Option<u32>,
    criteria: Option<&'a str>,
    check: Option<&'a str>,
    goal: Option<&'a str>,
    plan: Option<PlanView>,
    protect: &'a [String],
    protect_tests: bool,
    allow_test_changes: bool,
    /// `None` if they are not watched, or could not be compared.
    proof_files_changed: Option<Vec<&'a Path>>,
    proof_files_answer: Option<&'a str>,
    worktree: Option<&'a Path>,
    rounds: Option<u32>,
    min_seconds: Option<u64>,
    deadline_at: Option<Timestamp>,
    tokens: Option<u64>,
    budget: Option<u64>,
    reserve: Option<u8>,
    away: bool,
    retry_at: Option<Timestamp>,
    awaiting: Option<Awaited>,
    confirm_model: Option<&'a str>,
    confirm_reasoning_effort: Option<Effort>,
    started_at: Timestamp,
    updated_at: Timestamp,
}

impl<'a> LoopView<'a> {
    pub fn of(shown: &'a Loop) -> Self {
        let (spec, latest) = (&shown.spec, &shown.evidence().latest);
        let compared = latest.files.as_ref().and_then(|files| files.get().ok());
        Self {
            id: &shown.id,
            session_id: shown.session_id(),
            name: shown.name(),
            slug: shown.slug(),
            task: &spec.task,
            workspace_root: shown.project(),
            state: shown.status().name(),
            reason: shown.status().reason(),
            verdict: shown.verdict(),
            detail: shown.detail(),
            continuations: shown.continuations(),
            round: shown.round(),
            max: shown.shown_max(),
            criteria: spec.criteria.as_deref(),
            check: spec.check.as_deref(),
            goal: spec.goal(),
            plan: PlanView::of(shown),
            protect: &spec.protect,
            protect_tests: spec.protect_tests,
            allow_test_changes: spec.allow_test_changes,
            proof_files_changed: compared
                .map(|all| all.listed.iter().map(|change| &*change.path).collect()),
            proof_files_answer: shown.evidence().answer.as_deref(),
            worktree: shown
                .evidence()
                .worktree()
                .or(shown.is_job().then(|| shown.workspace_root())),
            rounds: spec.rounds,
            min_seconds: spec.min_seconds,
            deadline_at: shown.deadline(),
            tokens: shown.known_tokens(),
            budget: shown.limits().budget,
            reserve: shown.reserve(),
            away: shown.limits().away,
            retry_at: shown.retry_at(),
            awaiting: shown.awaited(),
            confirm_model: spec.confirm_model.as_deref(),
            confirm_reasoning_effort: spec.confirm_reasoning_effort,
            started_at: shown.started_at,
            updated_at: shown.updated_at(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct PlanView {
    file: String,
    done: usize,
    total: usize,
}

impl PlanView {
    pub fn of(shown: &Loop) -> Option<Self> {
        let standing = shown.evidence().latest.plan.as_ref()?;
        Some(Self { file: shown.spec.plan.clone()?, done: standing.done, total: standing.total })
    }
}

/// "3/8"
impl std::fmt::Display for PlanView {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.done, self.total)
    }
}
