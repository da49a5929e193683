//! Every setting of a loop. `/persist`, a header, `loop start` and `run` all read this table.

use super::Spec;
use super::invalid::BadValue;
use crate::config::value::{Effort, Setting as _};
use crate::text::{self, duration};

/// A check is one argument to `sh`, and the kernel takes at most 128 KiB.
const MAX_VALUE_BYTES: usize = 64 << 10;
const MAX_NAME_BYTES: usize = 200;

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
    Prose,
    Count,
    Duration,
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
        key: "max",
        shape: Shape::Count,
        help: "The most continuations [default: 50 after the floors are met]",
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
        shape: Shape::Duration,
        help: "Start no round later than this",
        set: |spec, value| fill(&mut spec.deadline_seconds, seconds(value)?),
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
            let effort = Effort::read(&value.into()).map_err(BadValue::Unparsed)?;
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

fn words(value: &str, limit: usize) -> Result<String, BadValue> {
    match value.len() {
        0 => Err(BadValue::Empty),
        length if length > limit => Err(BadValue::TooLong(limit)),
        _ => Ok(value.into()),
    }
}

fn count(value: &str) -> Result<u32, BadValue> {
    let count = value.parse().ok().filter(|&count| count > 0);
    count.ok_or_else(|| BadValue::NotACount(text::one_line(value, 40)))
}

fn seconds(value: &str) -> Result<u64, BadValue> {
    Ok(duration::parse(value).map_err(BadValue::Unparsed)?.as_secs())
}
