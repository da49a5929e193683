//! What the user asked of a loop, in whichever spelling.

use std::path::PathBuf;

use jiff::civil::Time;
use serde::{Deserialize, Serialize};

use crate::config::Settings;
use crate::config::value::Effort;
use crate::proof::Demands;
use crate::sys::clock::{self, Timestamp};
use crate::sys::record::UnknownFields;
use crate::text::{self, redact};

pub const MAX_TASK_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spec {
    pub name: Option<String>,
    pub task: String,
    pub criteria: Option<String>,
    pub check: Option<String>,
    /// Empty when the task itself is the goal.
    pub goal: Option<String>,
    pub max: Option<u32>,
    pub min_seconds: Option<u64>,
    pub rounds: Option<u32>,
    pub deadline_seconds: Option<u64>,
    /// The deadline as a local time of day, in place of `deadline_seconds`.
    pub deadline_time: Option<Time>,
    /// In tokens.
    pub budget: Option<u64>,
    /// In percent of the subscription's week.
    pub reserve: Option<u8>,
    pub away: bool,
    pub confirm_model: Option<String>,
    pub confirm_reasoning_effort: Option<Effort>,
    /// Globs that nothing may be added to, changed in or removed from.
    pub protect: Vec<String>,
    /// The proof's files may not be changed or removed.
    pub protect_tests: bool,
    /// The task is meant to change what the tests expect.
    pub allow_test_changes: bool,
    /// `loop.replay` was off at the start. An edit of a trusted file must not switch it back on.
    pub skips_replay: bool,
    /// As typed: from the workspace root, unless it is absolute.
    pub plan: Option<String>,
    /// From `run --fresh`, so that `run --resume` goes on in the same way.
    pub fresh: bool,
    /// A header with a floor, a check, a goal or a plan ends without the agent's claim.
    pub claim_optional: bool,
    /// It was asked for in a header, so its lines name that spelling.
    pub is_from_header: bool,
    /// For a job's loop: the folder in the user's checkout where the job was added.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job_of: Option<PathBuf>,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

/// How much more a resumed loop may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extension {
    pub continuations: Option<u32>,
    pub seconds: Option<u64>,
    pub tokens: Option<u64>,
    /// It comes with a message for the agent, which can send back a loop that is done.
    pub has_message: bool,
    /// Nobody else may resume a job's loop.
    pub is_by_worker: bool,
    pub reserve: Option<u8>,
    pub away: bool,
}

impl Spec {
    /// With a plan, the task may be left out. The loop is then named after the file.
    pub fn with_task(self, task: &str) -> Self {
        match self.plan.clone().filter(|_| task.trim().is_empty()) {
            Some(plan) => {
                let file = plan.rsplit('/').next().map(|file| text::one_line(file, 60));
                Self {
                    task: format!("Finish every item in {plan}."),
                    name: self.name.or(file),
                    ..self
                }
            }
            None => Self { task: task.into(), ..self },
        }
    }

    /// The given name, else the task's first words.
    pub fn name(&self) -> String {
        self.name.clone().unwrap_or_else(|| slug(&redact::excerpt(&self.task, 200), 4))
    }

    pub fn slug(&self) -> String {
        slug(&self.name(), usize::MAX)
    }

    /// Adds what the config gives to every loop.
    pub fn with_defaults(mut self, settings: &Settings) -> Self {
        settings.protect.iter().for_each(|glob| self.add_protected(glob));
        self.protect_tests |= settings.protect_tests;
        self.allow_test_changes |= settings.allow_test_changes;
        self.skips_replay = !settings.replay;
        let check = Some(settings.check.trim()).filter(|check| !check.is_empty());
        self.check = self.check.or(check.map(String::from));
        self.away |= settings.away;
        self.budget = self.budget.or(settings.budget.map(|budget| budget.0));
        self.reserve = self.reserve.or(settings.reserve.map(|reserve| reserve.0));
        self
    }

    pub(super) fn add_protected(&mut self, glob: &str) {
        if !self.protect.iter().any(|known| known == glob) {
            self.protect.push(glob.into());
        }
    }

    pub fn seconds_to_deadline(&self, now: Timestamp) -> Option<u64> {
        let by_clock = || Some(clock::between(now, clock::next_local(self.deadline_time?, now)?));
        self.deadline_seconds.or_else(|| Some(by_clock()?.as_secs_f64().ceil() as u64))
    }

    pub fn demands(&self) -> Demands<'_> {
        Demands {
            task: &self.task,
            criteria: self.criteria.as_deref(),
            check: self.check.as_deref(),
            goal: self.goal.as_deref(),
            model: self.confirm_model.as_deref(),
            effort: self.confirm_reasoning_effort,
            plan: self.plan.as_deref(),
            protect: &self.protect,
            protect_tests: self.protect_tests,
            allows_test_changes: self.allow_test_changes && !self.protect_tests,
            replays: !self.skips_replay,
        }
    }

    pub fn goal(&self) -> Option<&str> {
        let goal = self.goal.as_deref()?;
        Some(if goal.is_empty() { &self.task } else { goal })
    }

    /// Whether something other than the agent has to agree that the work is done.
    pub fn needs_proof(&self) -> bool {
        self.check.is_some() || self.goal.is_some() || self.plan.is_some() || self.is_protected()
    }

    pub fn is_protected(&self) -> bool {
        self.protect_tests || !self.protect.is_empty()
    }
}

fn slug(text: &str, max_words: usize) -> String {
    let start = &text[..text.floor_char_boundary(200)];
    let words = start.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let slug = words.take(max_words).collect::<Vec<_>>().join("-").to_lowercase();
    match slug[..slug.floor_char_boundary(48)].trim_end_matches('-') {
        "" => "loop".into(),
        slug => slug.into(),
    }
}
