//! Signals, for a program that has to clean up first, and then be seen to have died of one.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
use signal_hook::low_level;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signal(i32);

pub struct Signals {
    latest: Arc<AtomicUsize>,
}

impl Signals {
    /// Those that we were started with ignored, as under `nohup`, stay ignored.
    pub fn catch() -> io::Result<Self> {
        let status = std::fs::read_to_string("/proc/self/status")?;
        let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
        let ignored = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0);
        let latest = Arc::default();
        for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP] {
            if ignored & (1 << (signal - 1)) == 0 {
                let number = signal.unsigned_abs() as usize;
                signal_hook::flag::register_usize(signal, Arc::clone(&latest), number)?;
            }
        }
        Ok(Self { latest })
    }

    /// The last one since this was asked.
    pub fn take(&self) -> Option<Signal> {
        let number = self.latest.swap(0, Ordering::SeqCst);
        i32::try_from(number).ok().filter(|&number| number != 0).map(Signal)
    }
}

impl Signal {
    /// Whoever read our output has gone.
    pub const BROKEN_PIPE: Self = Self(signal_hook::consts::SIGPIPE);
    pub const SUSPEND: Self = Self(SIGTSTP);

    pub fn of_number(number: i32) -> Self {
        Self(number)
    }

    /// Whether someone has sent it on purpose, and so knows of it.
    pub fn is_request(self) -> bool {
        matches!(self.0, SIGINT | SIGQUIT | SIGTERM)
    }

    /// Does what the signal would have done had we not caught it. Only a suspension returns.
    pub fn obey(self) {
        let _ = low_level::emulate_default_handler(self.0);
    }
}

impl std::fmt::Display for Signal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(low_level::signal_name(self.0).unwrap_or("a signal"))
    }
}
