//! The part of each day in which jobs run, such as `22:00-07:00`.

use jiff::civil::Time;
use serde_json::Value;

use super::value::{Setting, Unfit};
use crate::sys::clock::{self, Timestamp};
use crate::text::time_of_day;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hours {
    start: Time,
    end: Time,
}

impl Hours {
    /// `None` while they last.
    pub fn opens_at(self, now: Timestamp) -> Option<Timestamp> {
        clock::next_local(self.start, now).filter(|&start| Some(start) < self.closes_at(now))
    }

    pub fn closes_at(self, now: Timestamp) -> Option<Timestamp> {
        clock::next_local(self.end, now)
    }
}

impl Setting for Hours {
    fn read(value: &Value) -> Result<Self, Unfit> {
        let time = |text: &str| time_of_day::parse(&text.replace("24:00", "0:00"));
        let hours = || {
            let (start, end) = value.as_str()?.split_once(['-', '–'])?;
            Some(Self { start: time(start)?, end: time(end)? })
        };
        hours().filter(|hours| hours.start != hours.end).ok_or(Unfit::NotHours)
    }

    fn show(&self) -> Value {
        format!("{}-{}", self.start.strftime("%H:%M"), self.end.strftime("%H:%M")).into()
    }
}
