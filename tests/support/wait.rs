//! Waiting on a condition, so that no test depends on the machine's speed.

use std::time::{Duration, Instant};

/// Only a failing test ever waits this long.
const PATIENCE: Duration = Duration::from_secs(90);

#[track_caller]
pub fn until(what: &str, mut condition: impl FnMut() -> bool) {
    until_some(what, || condition().then_some(()));
}

#[track_caller]
pub fn until_some<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    match within(PATIENCE, probe) {
        Some(found) => found,
        None => panic!("gave up waiting for {what}"),
    }
}

pub fn within<T>(limit: Duration, mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        let expired = start.elapsed() > limit;
        let found = probe();
        if found.is_some() || expired {
            return found;
        }
        // A look at a screen or a loop starts a process, so a long wait looks seldom.
        let pause = start.elapsed() / 4;
        std::thread::sleep(pause.clamp(Duration::from_micros(500), Duration::from_millis(250)));
    }
}
