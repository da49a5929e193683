//! The types that settings have, and how each is read.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::sys::{self, paths};
use crate::text::{duration, tokens};

/// Why a value does not suit its key.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unfit {
    #[error("no such key")]
    NoSuchKey,
    #[error("expected true or false")]
    NotASwitch,
    #[error("expected text in quotes")]
    NotText,
    #[error(r#"expected a list of texts in quotes, such as ["a", "b"]"#)]
    NotAList,
    #[error(r#"expected two different times of day, such as "22:00-07:00""#)]
    NotHours,
    #[error("expected a path that starts with / or ~/")]
    NotAPath,
    #[error("expected a whole number from {0} to {1}")]
    NotACount(u32, u32),
    #[error(r#"expected seconds or a duration such as "10m", from 1s to {}"#, duration::show(*.0))]
    NotASpan(Duration),
    #[error("expected a share from 0% to 99%, such as 30%")]
    NotAShare,
    #[error("{0}, or 0")]
    NorZero(Box<Unfit>),
    #[error("expected one of {}", .0.join(", "))]
    NotAChoice(&'static [&'static str]),
    #[error(transparent)]
    NotTokens(#[from] tokens::BadAmount),
}

pub trait Setting: Sized {
    fn read(value: &Value) -> Result<Self, Unfit>;
    fn show(&self) -> Value;
}

impl Setting for bool {
    fn read(value: &Value) -> Result<Self, Unfit> {
        let spelled = || sys::yes_or_no(value.as_str()?);
        let read = value.as_bool().or_else(spelled);
        read.ok_or(Unfit::NotASwitch)
    }

    fn show(&self) -> Value {
        (*self).into()
    }
}

impl Setting for String {
    fn read(value: &Value) -> Result<Self, Unfit> {
        let text = value.as_str().ok_or(Unfit::NotText)?;
        Ok(text.trim().into())
    }

    fn show(&self) -> Value {
        self.as_str().into()
    }
}

/// A single text is a list of one.
impl Setting for Vec<String> {
    fn read(value: &Value) -> Result<Self, Unfit> {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let texts: Result<Self, _> = items.iter().map(String::read).collect();
        let texts = texts.map_err(|_| Unfit::NotAList)?;
        Ok(texts.into_iter().filter(|text| !text.is_empty()).collect())
    }

    fn show(&self) -> Value {
        self.as_slice().into()
    }
}

/// A program's arguments: a list, or one text that is split as a shell would.
#[derive(Clone, Debug)]
pub struct Words(pub Vec<String>);

impl Setting for Words {
    fn read(value: &Value) -> Result<Self, Unfit> {
        let words = match value {
            Value::String(line) => shlex::split(line),
            list => Vec::deserialize(list).ok(),
        };
        words.map(Self).ok_or(Unfit::NotAList)
    }

    fn show(&self) -> Value {
        self.0.as_slice().into()
    }
}

/// An empty string unsets what an earlier layer set.
impl<T: Setting> Setting for Option<T> {
    fn read(value: &Value) -> Result<Self, Unfit> {
        match value.as_str().map(str::trim) {
            Some("") => Ok(None),
            _ => T::read(value).map(Some),
        }
    }

    fn show(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::show)
    }
}

impl Setting for PathBuf {
    fn read(value: &Value) -> Result<Self, Unfit> {
        let text = String::read(value)?;
        match text.strip_prefix("~/") {
            Some(rest) => Ok(paths::home().unwrap_or_else(|| "~".into()).join(rest)),
            None if text.starts_with('/') => Ok(text.into()),
            None => Err(Unfit::NotAPath),
        }
    }

    fn show(&self) -> Value {
        self.to_string_lossy().into()
    }
}

fn whole_number(value: &Value) -> Option<u64> {
    let spelled = || value.as_str()?.trim().parse().ok();
    let number: f64 = value.as_f64().or_else(spelled)?;
    (number >= 0.0 && number.fract() == 0.0).then_some(number as u64)
}

#[derive(Clone, Copy, Debug)]
pub struct Count<const MIN: u32, const MAX: u32>(pub u32);

impl<const MIN: u32, const MAX: u32> Setting for Count<MIN, MAX> {
    fn read(value: &Value) -> Result<Self, Unfit> {
        whole_number(value)
            .and_then(|number| u32::try_from(number).ok())
            .filter(|number| (MIN..=MAX).contains(number))
            .map(Self)
            .ok_or(Unfit::NotACount(MIN, MAX))
    }

    fn show(&self) -> Value {
        self.0.into()
    }
}

/// Seconds, or a duration such as `"10m"`, of at most `MAX` seconds.
#[derive(Clone, Copy, Debug)]
pub struct Span<const MAX: u64>(pub Duration);

pub type Timeout = Span<{ 7 * 86_400 }>;
/// Shorter than the sleeper's timeout in `modules/hooks.json`.
pub type Delay = Span<86_400>;

impl<const MAX: u64> Span<MAX> {
    pub const LONGEST: Duration = Duration::from_secs(MAX);

    pub const fn secs(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }
}

impl<const MAX: u64> Setting for Span<MAX> {
    fn read(value: &Value) -> Result<Self, Unfit> {
        whole_number(value)
            .or_else(|| Some(duration::parse(value.as_str()?).ok()?.as_secs()))
            .filter(|seconds| (1..=MAX).contains(seconds))
            .map(Self::secs)
            .ok_or(Unfit::NotASpan(Self::LONGEST))
    }

    fn show(&self) -> Value {
        self.0.as_secs().into()
    }
}

/// A [`Timeout`], or 0.
#[derive(Clone, Copy, Debug)]
pub struct Patience(pub Duration);

impl Setting for Patience {
    fn read(value: &Value) -> Result<Self, Unfit> {
        if whole_number(value) == Some(0) || value == "0s" {
            return Ok(Self(Duration::ZERO));
        }
        Timeout::read(value).map(|span| Self(span.0)).map_err(|unfit| Unfit::NorZero(unfit.into()))
    }

    fn show(&self) -> Value {
        self.0.as_secs().into()
    }
}

/// A number, or an amount such as `"2M"`.
#[derive(Clone, Copy, Debug)]
pub struct Tokens(pub u64);

impl Setting for Tokens {
    fn read(value: &Value) -> Result<Self, Unfit> {
        Ok(Self(tokens::parse(&value.as_str().map_or_else(|| value.to_string(), String::from))?))
    }

    fn show(&self) -> Value {
        self.0.into()
    }
}

/// A whole share such as `"30%"`, with or without the sign.
#[derive(Clone, Copy, Debug)]
pub struct Percent(pub u8);

impl Setting for Percent {
    fn read(value: &Value) -> Result<Self, Unfit> {
        let bare = value.as_str().and_then(|text| text.trim().strip_suffix('%')).map(Value::from);
        let share = whole_number(bare.as_ref().unwrap_or(value)).filter(|&share| share < 100);
        share.map(|share| Self(share as u8)).ok_or(Unfit::NotAShare)
    }

    fn show(&self) -> Value {
        format!("{}%", self.0).into()
    }
}

/// A choice between fixed words, in any case.
macro_rules! choice {
    ($name:ident { $($variant:ident = $word:literal),* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum $name {
            $(#[serde(rename = $word)] $variant,)*
        }

        impl $name {
            pub fn word(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }
        }

        impl Setting for $name {
            fn read(value: &Value) -> Result<Self, Unfit> {
                match String::read(value)?.to_ascii_lowercase().as_str() {
                    $($word => Ok(Self::$variant),)*
                    _ => Err(Unfit::NotAChoice(&[$($word),*])),
                }
            }

            fn show(&self) -> Value {
                self.word().into()
            }
        }
    };
}

choice!(Effort { Low = "low", Medium = "medium", High = "high", Xhigh = "xhigh", Max = "max" });
choice!(Folder { SessionCwd = "session_cwd", WorkspaceRoot = "workspace_root" });
