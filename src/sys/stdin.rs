//! Standard input, bounded in size and time.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use rustix::buffer::spare_capacity;
use rustix::io::Errno;

use super::wait;

const LONGEST_SILENCE: Duration = Duration::from_secs(1);
const LONGEST_READ: Duration = Duration::from_secs(5);

/// All of it, or what came before a writer that never closes fell silent.
pub fn read(limit: usize) -> Result<Vec<u8>> {
    let stdin = rustix::stdio::stdin();
    let started = Instant::now();
    let mut input = Vec::new();
    let mut too_large = false;
    while started.elapsed() < LONGEST_READ && wait::readable(&[stdin], Some(LONGEST_SILENCE))?[0] {
        input.reserve(4096);
        match rustix::io::read(stdin, spare_capacity(&mut input)) {
            Ok(0) => break,
            Ok(_) | Err(Errno::INTR | Errno::AGAIN) => {}
            Err(error) => return Err(error.into()),
        }
        // The rest is read and dropped, to spare the writer a broken pipe.
        too_large |= input.len() > limit;
        if too_large {
            input.clear();
        }
    }
    if too_large {
        bail!("the input is larger than {} MiB", limit >> 20);
    }
    Ok(input)
}
