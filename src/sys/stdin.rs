//! One JSON value on standard input, bounded in size and time.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use rustix::buffer::spare_capacity;
use rustix::io::Errno;
use serde::de::IgnoredAny;

use super::wait;

/// For a caller that has no time limit of its own.
pub const USUAL_PATIENCE: Duration = Duration::from_secs(5);
/// After this much silence, a whole value is taken though its writer has not closed.
const SILENCE: Duration = Duration::from_secs(1);

pub struct Input {
    pub bytes: Vec<u8>,
    /// The writer had neither closed nor finished a value when the time was up.
    pub is_late: bool,
}

/// All of it, or what has come within `patience`. A busy writer may begin late, or pause.
pub fn read_json(limit: usize, patience: Duration) -> Result<Input> {
    let stdin = rustix::stdio::stdin();
    let started = Instant::now();
    let mut input = Vec::new();
    let mut too_large = false;
    let is_late = loop {
        let Some(left) = patience.checked_sub(started.elapsed()) else { break true };
        if !wait::readable(&[stdin], Some(left.min(SILENCE)))?[0] {
            if too_large || serde_json::from_slice::<IgnoredAny>(&input).is_ok() {
                break false;
            }
            continue;
        }
        input.reserve(4096);
        match rustix::io::read(stdin, spare_capacity(&mut input)) {
            Ok(0) => break false,
            Ok(_) | Err(Errno::INTR | Errno::AGAIN) => {}
            Err(error) => return Err(error.into()),
        }
        // The rest is read and dropped, to spare the writer a broken pipe.
        too_large |= input.len() > limit;
        if too_large {
            input.clear();
        }
    };
    if too_large {
        bail!("the input is larger than {} MiB", limit >> 20);
    }
    Ok(Input { bytes: input, is_late })
}
