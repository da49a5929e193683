//! Why a request for a loop is refused before it starts or changes anything.

use super::bad_value::BadValue;
use super::setting::{Setting, Shape};
use crate::text::{one_line, tokens};

const OR_BACKTICKS: &str =
    "If it is part of the task, put it in `backticks`, or put -- before the whole task";
const OR_DASHES: &str = "If it is the task, put -- before it";

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Invalid {
    #[error("{}: {cause}", Setting::named(key).map_or_else(|| one_line(key, 40), |setting| format!("--{}", setting.long_flag())))]
    Value { key: String, cause: BadValue },

    #[error("there is no task")]
    NoTask,
    #[error("the task is larger than 1 MiB; put it in a file, and name the file")]
    TaskTooLarge,
    #[error("--max is {max}, and loop.hard_max allows at most {hard_max}")]
    OverHardMax { max: u32, hard_max: u32 },
    #[error("--rounds asks for {}, and {limit} allows only {} rounds", needed + 1, allowed.saturating_add(1))]
    TooManyRounds { needed: u32, limit: &'static str, allowed: u32 },
    #[error("the system's config locks loop.budget, and allows at most {} tokens", tokens::show(*.0))]
    OverLockedBudget(u64),
    #[error("the system's config locks loop.away, and allows no loop to be away")]
    AwayIsLocked,
    #[error("--min is longer than --deadline, so the loop could never finish")]
    MinAfterDeadline,
    #[error("--confirm-model and --confirm-reasoning-effort need --goal")]
    NoGoalToReview,
    #[error("--protect-tests forbids what --allow-test-changes allows, so give only one")]
    TestsAllowedAndProtected,
    #[error(
        "a resumed loop keeps its settings, and only --max, --deadline, --budget, --reserve and --away can be given"
    )]
    ChangesResumedLoop,

    #[error("the header has no name")]
    NoName,
    #[error("the header is not closed with ]]")]
    UnclosedHeader,
    #[error("expected key=\"value\" or ]] at \"{0}\"")]
    NotAnAttribute(String),
    #[error("[[CC_LOOP {0}]] must be sent by itself")]
    CommandWithTask(String),

    #[error("did you mean /persist {0}? {OR_DASHES}")]
    NearCommand(&'static str),
    #[error("there is no /persist {0}. {OR_DASHES}")]
    NoSuchCommand(String),
    #[error("there is no option {typed}; did you mean --{meant}? {OR_BACKTICKS}")]
    Misspelt { typed: String, meant: String },
    #[error(
        "--{flag}: {doubt}. If it is an option, end the prompt with --{flag}{value}. {OR_BACKTICKS}"
    )]
    Option { flag: String, value: String, doubt: Doubt },
}

/// Why an option of `/persist` is not taken.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Doubt {
    #[error("it is in the middle of the task, or it is not clear where it ends")]
    Misplaced,
    #[error("it reads like part of the task")]
    ReadsAsProse,
    #[error("it needs a value")]
    NoValue,
    #[error("a command goes in quotes, not backticks")]
    InBackticks,
    #[error("found no program \"{0}\"")]
    NoSuchProgram(String),
    #[error("the file \"{0}\" does not exist")]
    NoSuchFile(String),
    #[error(transparent)]
    BadValue(BadValue),
}

impl Doubt {
    pub fn about(self, setting: &Setting) -> Invalid {
        let value = match (setting.shape, setting.shape.value_name()) {
            (_, None) => String::new(),
            (Shape::Count | Shape::Duration | Shape::Moment | Shape::Tokens, Some(name)) => {
                format!(" {name}")
            }
            (_, Some(name)) => format!(" \"{name}\""),
        };
        Invalid::Option { flag: setting.long_flag(), value, doubt: self }
    }
}

impl BadValue {
    pub fn of_key(self, key: &str) -> Invalid {
        Invalid::Value { key: key.into(), cause: self }
    }
}
