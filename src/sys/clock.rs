//! Wall-clock time, with arithmetic that survives a clock that jumps.

use std::time::Duration;

pub use jiff::Timestamp;

/// Now, to the millisecond, which is what Claude Code's own files hold.
pub fn now() -> Timestamp {
    let now = Timestamp::now();
    Timestamp::from_millisecond(now.as_millisecond()).unwrap_or(now)
}

/// Zero if `to` is the earlier one.
pub fn between(from: Timestamp, to: Timestamp) -> Duration {
    to.duration_since(from).try_into().unwrap_or_default()
}

pub fn after(start: Timestamp, duration: Duration) -> Timestamp {
    start.checked_add(duration).unwrap_or(Timestamp::MAX)
}

/// For people, in the local time zone.
pub fn local(time: Timestamp) -> String {
    let zoned = time.to_zoned_datetime(jiff::tz::TimeZone::system());
    zoned.strftime("%Y-%m-%d %H:%M:%S").to_string()
}

/// As [`local`], but only `07:00` for a time within a day of `now`.
pub fn local_near(time: Timestamp, now: Timestamp) -> String {
    let is_near = time.duration_since(now).as_secs().abs() < 86_400;
    let zoned = time.to_zoned_datetime(jiff::tz::TimeZone::system());
    zoned.strftime(if is_near { "%H:%M" } else { "%Y-%m-%d %H:%M" }).to_string()
}

/// When the local clock next shows `time`.
pub fn next_local(time: jiff::civil::Time, now: Timestamp) -> Option<Timestamp> {
    let zone = jiff::tz::TimeZone::system();
    let today = zone.to_datetime(now).with().time(time).build().ok()?;
    let times = [today, today.tomorrow().ok()?].map(|day| zone.to_timestamp(day).ok());
    times.into_iter().flatten().find(|&at| at > now)
}

/// Since boot, suspends included. It never jumps.
pub fn uptime() -> Duration {
    let now = rustix::time::clock_gettime(rustix::time::ClockId::Boottime);
    now.try_into().unwrap_or_default()
}
