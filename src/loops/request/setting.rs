//! Every setting of a loop. `/persist`, a header, `loop start` and `run` all read this table.

use super::bad_value::BadValue;
use super::spec::Spec;
use crate::config::value::{Effort, Percent, Setting as _};
use crate::proof::files::validate_glob;
use crate::text::{self, duration, time_of_day, tokens};

/// A check is one argument to `sh`, and the kernel takes at most 128 KiB.
const MAX_VALUE_BYTES: usize = 64 << 10;
const MAX_NAME_BYTES: usize = 200;
const MAX_PATH_BYTES: usize = 1024;
const MAX_GLOBS: usize = 100;

pub struct Setting {
    pub key: &'static str,
    pub shape: Shape,
    pub help: &'static str,
    pub set: fn(&mut Spec, &str) -> Result<(), BadValue>,
}

/// What a value looks like, which tells where one ends that has no quotes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// With what `--help` calls it.
    Word(&'static str),
    /// A word, and the setting may be given again for another.
    Repeatable(&'static str),
    Path,
    Prose,
    Count,
    Duration,
    /// A duration, or a time of day.
    Moment,
    Tokens,
    /// Its name alone turns it on.
    Switch,
}

impl Shape {
    /// What a help text calls the value. A switch has none.
    pub fn value_name(self) -> Option<&'static str> {
        Some(match self {
            Self::Word(name) | Self::Repeatable(name) => name,
            Self::Path => "FILE",
            Self::Prose => "TEXT",
            Self::Count => "N",
            Self::Duration => "DURATION",
            Self::Moment => "WHEN",
            Self::Tokens => "TOKENS",
            Self::Switch => return None,
        })
    }
}

pub const SETTINGS: &[Setting] = &[
    Setting {
        key: "name",
        shape: Shape::Word("NAME"),
        help: "The loop's name [default: the task's first words]",
        set: |spec, value| fill(&mut spec.name, words(value, MAX_NAME_BYTES)?),
    },
    Setting {
        key: "criteria",
        shape: Shape::Prose,
        help: "What counts as done",
        set: |spec, value| fill(&mut spec.criteria, words(value, MAX_VALUE_BYTES)?),
    },
    Setting {
        key: "check",
        shape: Shape::Word("COMMAND"),
        help: "A shell command that must exit 0",
        set: |spec, value| fill(&mut spec.check, words(value, MAX_VALUE_BYTES)?),
    },
    Setting {
        key: "goal",
        shape: Shape::Prose,
        help: "What an independent reviewer must confirm; \"\" means the task",
        set: |spec, value| match value {
            "" => fill(&mut spec.goal, String::new()),
            _ => fill(&mut spec.goal, words(value, MAX_VALUE_BYTES)?),
        },
    },
    Setting {
        key: "plan",
        shape: Shape::Path,
        help: "A list of items that must all be finished; TASK may then be left out",
        set: |spec, value| fill(&mut spec.plan, words(value, MAX_PATH_BYTES)?),
    },
    Setting {
        key: "protect",
        shape: Shape::Repeatable("GLOB"),
        help: "Nothing that matches may be added, changed or removed; may be repeated",
        set: |spec, value| {
            if spec.protect.len() >= MAX_GLOBS {
                return Err(BadValue::TooMany(MAX_GLOBS));
            }
            spec.add_protected(&glob(value)?);
            Ok(())
        },
    },
    Setting {
        key: "protect_tests",
        shape: Shape::Switch,
        help: "The tests, their settings and the check's scripts may not be changed or removed",
        set: |spec, value| switch(&mut spec.protect_tests, value),
    },
    Setting {
        key: "allow_test_changes",
        shape: Shape::Switch,
        help: "The task is meant to change tested behaviour, so the original tests may fail",
        set: |spec, value| switch(&mut spec.allow_test_changes, value),
    },
    Setting {
        key: "max",
        shape: Shape::Count,
        help: "The most rounds after the first [default: 50 more than --rounds and --min need]",
        set: |spec, value| fill(&mut spec.max, count(value)?),
    },
    Setting {
        key: "min",
        shape: Shape::Duration,
        help: "Do not finish sooner than this, such as 1h30m",
        set: |spec, value| fill(&mut spec.min_seconds, seconds(value)?),
    },
    Setting {
        key: "rounds",
        shape: Shape::Count,
        help: "Do not finish in fewer rounds",
        set: |spec, value| fill(&mut spec.rounds, count(value)?),
    },
    Setting {
        key: "deadline",
        shape: Shape::Moment,
        help: "Wind up after this long, or at this time of day, such as 8h or 07:00",
        set: |spec, value| match time_of_day::parse(value) {
            _ if spec.deadline_seconds.is_some() || spec.deadline_time.is_some() => {
                Err(BadValue::Repeated)
            }
            Some(time) => fill(&mut spec.deadline_time, time),
            None => {
                let length = duration::parse(value).map_err(BadValue::NorTimeOfDay)?;
                fill(&mut spec.deadline_seconds, length.as_secs())
            }
        },
    },
    Setting {
        key: "budget",
        shape: Shape::Tokens,
        help: "The most tokens to use, subagents and the reviewer included, such as 2M",
        set: |spec, value| fill(&mut spec.budget, tokens::parse(value)?),
    },
    Setting {
        key: "reserve",
        shape: Shape::Word("PERCENT"),
        help: "Leave this much of the subscription's week unused, such as 30%",
        set: |spec, value| fill(&mut spec.reserve, Percent::read(&value.into())?.0),
    },
    Setting {
        key: "away",
        shape: Shape::Switch,
        help: "Nobody will answer: decline dialogs, and under `run`, wait out API errors",
        set: |spec, value| switch(&mut spec.away, value),
    },
    Setting {
        key: "confirm_model",
        shape: Shape::Word("MODEL"),
        help: "The reviewer's model",
        set: |spec, value| fill(&mut spec.confirm_model, words(value, MAX_NAME_BYTES)?),
    },
    Setting {
        key: "confirm_reasoning_effort",
        shape: Shape::Word("EFFORT"),
        help: "The reviewer's effort: low, medium, high, xhigh or max",
        set: |spec, value| {
            let effort = Effort::read(&value.into())?;
            fill(&mut spec.confirm_reasoning_effort, effort)
        },
    },
];

impl Setting {
    /// The setting whose key is fewest edits from `key`, and how many.
    pub fn nearest(key: &str) -> Option<(&'static Self, usize)> {
        let (nearest, edits) = text::nearest(key, SETTINGS.iter().map(|setting| setting.key))?;
        Some((Self::named(nearest)?, edits))
    }

    pub fn named(key: &str) -> Option<&'static Self> {
        SETTINGS.iter().find(|setting| setting.key == key)
    }

    /// As in `confirm-model`.
    pub fn long_flag(&self) -> String {
        self.key.replace('_', "-")
    }
}

fn fill<T>(slot: &mut Option<T>, value: T) -> Result<(), BadValue> {
    slot.replace(value).map_or(Ok(()), |_| Err(BadValue::Repeated))
}

fn switch(slot: &mut bool, value: &str) -> Result<(), BadValue> {
    *slot |= bool::read(&value.into())?;
    Ok(())
}

fn words(value: &str, limit: usize) -> Result<String, BadValue> {
    match value.len() {
        0 => Err(BadValue::Empty),
        length if length > limit => Err(BadValue::TooLong(limit)),
        _ => Ok(value.into()),
    }
}

pub fn glob(value: &str) -> Result<String, BadValue> {
    let glob = words(value, MAX_PATH_BYTES)?;
    validate_glob(&glob)
        .map_err(|error| BadValue::Glob(text::one_line(&error.to_string(), 300)))?;
    Ok(glob)
}

fn count(value: &str) -> Result<u32, BadValue> {
    let count = value.parse().ok().filter(|&count| count > 0);
    count.ok_or_else(|| BadValue::NotACount(text::one_line(value, 40)))
}

fn seconds(value: &str) -> Result<u64, BadValue> {
    Ok(duration::parse(value)?.as_secs())
}
