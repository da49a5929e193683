//! Filling in a spec, and refusing one that cannot work.

use super::bad_value::BadValue;
use super::invalid::Invalid;
use super::setting::{self, Setting};
use super::spec::{Extension, MAX_TASK_BYTES, Spec};
use crate::config::{Config, Settings};
use crate::sys::clock;

impl Spec {
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), Invalid> {
        let nearest = || Setting::nearest(key).map_or("", |(nearest, _)| nearest.key);
        let setting = Setting::named(key).ok_or_else(|| BadValue::UnknownKey(nearest()));
        setting
            .and_then(|setting| (setting.set)(self, value.trim()))
            .map_err(|cause| cause.of_key(key))
    }

    /// Refuses a loop with nothing to do, or whose settings contradict each other.
    pub fn validate(&self, settings: &Settings) -> Result<(), Invalid> {
        // Every hook reads the config, so its globs are not compiled until a loop needs them.
        for glob in &settings.protect {
            setting::glob(glob).map_err(|cause| cause.of_key("loop.protect in the config"))?;
        }
        let hard_max = settings.hard_max.0;
        let needed = self.rounds.map_or(0, |rounds| rounds - 1);
        let too_many = |limit, allowed| Invalid::TooManyRounds { needed, limit, allowed };
        let tunes_reviewer =
            self.confirm_model.is_some() || self.confirm_reasoning_effort.is_some();
        if let Some(most) = settings.most_tokens().filter(|&most| self.budget > Some(most)) {
            return Err(Invalid::OverLockedBudget(most));
        }
        Err(match (self.max, self.min_seconds, self.seconds_to_deadline(clock::now())) {
            _ if self.away && settings.forbids_away() => Invalid::AwayIsLocked,
            _ if self.task.trim().is_empty() => Invalid::NoTask,
            _ if self.task.len() > MAX_TASK_BYTES => Invalid::TaskTooLarge,
            (Some(max), ..) if max > hard_max => Invalid::OverHardMax { max, hard_max },
            (Some(max), ..) if needed > max => too_many("--max", max),
            _ if needed > hard_max => too_many("loop.hard_max", hard_max),
            (_, Some(min), Some(deadline)) if min > deadline => Invalid::MinAfterDeadline,
            _ if self.allow_test_changes && self.protect_tests => Invalid::TestsAllowedAndProtected,
            _ if tunes_reviewer && self.goal.is_none() => Invalid::NoGoalToReview,
            _ => return Ok(()),
        })
    }

    /// These settings as more room for a loop that is resumed. Its task and name are not read.
    pub fn as_extension(&self) -> Result<Extension, Invalid> {
        let Self { max, deadline_seconds, deadline_time, budget, reserve, away, .. } = *self;
        let allowed =
            Self { max, deadline_seconds, deadline_time, budget, reserve, away, ..Self::default() };
        if (Self { task: String::new(), name: None, ..self.clone() }) != allowed {
            return Err(Invalid::ChangesResumedLoop);
        }
        let seconds = self.seconds_to_deadline(clock::now());
        Ok(Extension {
            continuations: max,
            seconds,
            tokens: budget,
            reserve,
            away,
            ..Extension::default()
        })
    }
}

/// A line for each glob of `loop.protect` that is not valid. Loading a config compiles none.
pub fn bad_globs(config: &Config) -> impl Iterator<Item = String> {
    let causes = config.settings.protect.iter().filter_map(|pattern| setting::glob(pattern).err());
    let origin = config.origin("loop.protect");
    causes
        .map(move |cause| format!("{origin}: no loop can start: {}", cause.of_key("loop.protect")))
}
