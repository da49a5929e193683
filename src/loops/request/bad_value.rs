//! Why the value of one setting is refused.

use crate::config::value::Unfit;
use crate::text::{duration, tokens};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadValue {
    #[error("there is no such setting; did you mean {0}?")]
    UnknownKey(&'static str),
    #[error("it is empty")]
    Empty,
    #[error("it is longer than {0} bytes")]
    TooLong(usize),
    #[error("it is given twice")]
    Repeated,
    #[error("it is given more than {0} times")]
    TooMany(usize),
    #[error("\"{0}\" is not a whole number from 1 up")]
    NotACount(String),
    #[error("expected a value, in quotes if it holds a space or =")]
    Missing,
    #[error("the quote {0} is never closed")]
    UnclosedQuote(char),
    #[error("text follows the closing quote; write \\{0} for a quote inside a value")]
    TextAfterQuote(char),
    #[error(transparent)]
    Duration(#[from] duration::BadDuration),
    #[error("{0}, nor a time of day (07:00, 7am)")]
    NorTimeOfDay(duration::BadDuration),
    #[error(transparent)]
    Tokens(#[from] tokens::BadAmount),
    #[error(transparent)]
    Unfit(#[from] Unfit),
    /// In the words of the library that reads globs.
    #[error("{0}")]
    Glob(String),
}
