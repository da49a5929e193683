//! Durations as people type them: `90s`, `1h30m`, `1.5h`, `30 mins 1 Hour`.
//!
//! No library takes exactly these: jiff refuses `30m 1h` and accepts `-5m`, and
//! humantime reads `1M` as a month.

use std::time::Duration;

const DAY: u64 = 86_400;
const LONGEST: u64 = 365 * DAY;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("\"{text}\" is not a duration: {why} (examples: 90s, 1h30m, 1.5h)")]
pub struct BadDuration {
    text: String,
    why: &'static str,
}

pub fn parse(text: &str) -> Result<Duration, BadDuration> {
    let invalid = |why| BadDuration { text: super::one_line(text, 40), why };
    let mut rest = text.trim();
    let mut seconds = 0.0;
    loop {
        let (number, after) = take_while(rest, |c| c.is_ascii_digit() || c == '.');
        let (unit, after) = take_while(after.trim_start(), |c| c.is_ascii_alphabetic());
        let number: f64 = number.parse().map_err(|_| invalid("expected a number"))?;
        let unit = unit_seconds(unit).ok_or_else(|| invalid("the units are s, m, h and d"))?;
        seconds += number * unit as f64;
        rest = after.trim_start_matches(|c: char| c.is_whitespace() || c == ',');
        if rest.is_empty() {
            break;
        }
    }
    match seconds.round() as u64 {
        0 => Err(invalid("it must be at least 1s")),
        whole if whole > LONGEST => Err(invalid("it must be at most 365d")),
        whole => Ok(Duration::from_secs(whole)),
    }
}

fn take_while(text: &str, wanted: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !wanted(c)).unwrap_or(text.len()))
}

fn unit_seconds(unit: &str) -> Option<u64> {
    match unit.to_ascii_lowercase().as_str() {
        "s" | "sec" | "secs" | "second" | "seconds" => Some(1),
        "m" | "min" | "mins" | "minute" | "minutes" => Some(60),
        "h" | "hr" | "hrs" | "hour" | "hours" => Some(3600),
        "d" | "day" | "days" => Some(DAY),
        _ => None,
    }
}

/// The two largest units, for people: `45s`, `5m3s`, `1h30m`, `2d`.
pub fn show(duration: Duration) -> String {
    let seconds = duration.as_secs();
    let (large, large_unit, small, small_unit) = match seconds {
        0..60 => (seconds, "s", 0, ""),
        60..3600 => (seconds / 60, "m", seconds % 60, "s"),
        3600..DAY => (seconds / 3600, "h", seconds % 3600 / 60, "m"),
        _ => (seconds / DAY, "d", seconds % DAY / 3600, "h"),
    };
    match small {
        0 => format!("{large}{large_unit}"),
        _ => format!("{large}{large_unit}{small}{small_unit}"),
    }
}
