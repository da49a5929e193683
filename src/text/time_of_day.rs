//! Times of day as people type them: `07:00`, `7am`, `7:30 PM`, `noon`.

use jiff::civil::Time;

/// `None` unless `text` is one. A bare number is not, as it could be a duration.
pub fn parse(text: &str) -> Option<Time> {
    let lower = text.trim().to_ascii_lowercase().replace("a.m.", "am").replace("p.m.", "pm");
    let (clock, hours_before) = match lower.as_str() {
        "midnight" => ("0:00", None),
        "noon" => ("12:00", None),
        other => match (other.strip_suffix("am"), other.strip_suffix("pm")) {
            (Some(clock), _) => (clock.trim_end(), Some(0)),
            (_, Some(clock)) => (clock.trim_end(), Some(12)),
            _ => (other, None),
        },
    };
    let (hour, minute) = clock.split_once(':').or(hours_before.map(|_| (clock, "00")))?;
    let number = |digits: &str| {
        digits.parse::<i8>().ok().filter(|_| digits.bytes().all(|byte| byte.is_ascii_digit()))
    };
    let (hour, minute) = (number(hour)?, number(minute).filter(|_| minute.len() == 2)?);
    let hour = match hours_before {
        Some(before) if (1..=12).contains(&hour) => before + hour % 12,
        Some(_) => return None,
        None => hour,
    };
    Time::new(hour, minute, 0, 0).ok()
}
