//! What the user asked of a loop, in whichever spelling.

use serde::{Deserialize, Serialize};

use crate::config::Settings;
use crate::config::value::{Effort, Setting};
use crate::text::{self, duration};

pub const MAX_TASK_BYTES: usize = 1 << 20;
/// A check is one argument to `sh`, and the kernel takes at most 128 KiB.
const MAX_VALUE_BYTES: usize = 64 << 10;
const MAX_NAME_BYTES: usize = 200;

pub const KEYS: [&str; 10] = [
    "name",
    "criteria",
    "check",
    "goal",
    "max",
    "min",
    "rounds",
    "deadline",
    "confirm_model",
    "confirm_reasoning_effort",
];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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
    pub confirm_model: Option<String>,
    pub confirm_reasoning_effort: Option<Effort>,
    /// A header with a floor, a check or a goal ends without the agent's claim.
    pub claim_optional: bool,
}

impl Spec {
    /// Sets one of [`KEYS`] from text.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        let value = value.trim();
        let words = |limit: usize| match value.len() {
            0 if key != "goal" => Err("it is empty".into()),
            length if length > limit => Err(format!("it is longer than {limit} bytes")),
            _ => Ok(value.to_owned()),
        };
        let count = || {
            let count = value.parse().ok().filter(|&count: &u32| count > 0);
            let shown = text::one_line(value, 40);
            count.ok_or_else(|| format!("\"{shown}\" is not a whole number from 1 up"))
        };
        let seconds = || duration::parse(value).map(|duration| duration.as_secs());
        match key {
            "name" => fill(&mut self.name, words(MAX_NAME_BYTES)),
            "criteria" => fill(&mut self.criteria, words(MAX_VALUE_BYTES)),
            "check" => fill(&mut self.check, words(MAX_VALUE_BYTES)),
            "goal" => fill(&mut self.goal, words(MAX_VALUE_BYTES)),
            "max" => fill(&mut self.max, count()),
            "min" => fill(&mut self.min_seconds, seconds()),
            "rounds" => fill(&mut self.rounds, count()),
            "deadline" => fill(&mut self.deadline_seconds, seconds()),
            "confirm_model" => fill(&mut self.confirm_model, words(MAX_NAME_BYTES)),
            "confirm_reasoning_effort" => {
                fill(&mut self.confirm_reasoning_effort, Effort::read(&value.into()))
            }
            _ => {
                let nearest = text::nearest(key, KEYS).map_or("", |(key, _)| key);
                Err(format!("there is no such setting; did you mean {nearest}?"))
            }
        }
        .map_err(|why| format!("{}: {why}", text::one_line(key, 40)))
    }

    /// Refuses a loop with nothing to do, or whose settings contradict each other.
    pub fn validate(&self, settings: &Settings) -> Result<(), String> {
        let hard_max = settings.hard_max.0;
        let forced = self.rounds.map_or(0, |rounds| rounds - 1);
        let tunes_reviewer =
            self.confirm_model.is_some() || self.confirm_reasoning_effort.is_some();
        let why = match (self.max, self.min_seconds, self.deadline_seconds) {
            _ if self.task.trim().is_empty() => "there is no task".into(),
            _ if self.task.len() > MAX_TASK_BYTES => {
                "the task is larger than 1 MiB; put it in a file, and name the file".into()
            }
            (Some(max), ..) if max > hard_max => {
                format!("max is {max}, and loop.hard_max allows at most {hard_max}")
            }
            (Some(max), ..) if forced > max => {
                format!("rounds needs {forced} continuations, and max allows only {max}")
            }
            _ if forced > hard_max => {
                format!("rounds needs {forced} continuations, and loop.hard_max allows {hard_max}")
            }
            (_, Some(min), Some(deadline)) if min > deadline => {
                "min is longer than deadline, so the loop could never finish".into()
            }
            _ if tunes_reviewer && self.goal.is_none() => {
                "confirm_model and confirm_reasoning_effort need a goal".into()
            }
            _ => return Ok(()),
        };
        Err(why)
    }

    pub fn goal(&self) -> Option<&str> {
        let goal = self.goal.as_deref()?;
        Some(if goal.is_empty() { &self.task } else { goal })
    }

    /// Whether something other than the agent has to agree that the work is done.
    pub fn needs_proof(&self) -> bool {
        self.check.is_some() || self.goal.is_some()
    }
}

fn fill<T>(slot: &mut Option<T>, value: Result<T, String>) -> Result<(), String> {
    match slot.replace(value?) {
        Some(_) => Err("it is given twice".into()),
        None => Ok(()),
    }
}
