//! Seeded random tests of the pure parts. `PROPTEST_CASES` and `SEED` make a longer or another run.

#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

mod found;
mod laws;
mod loop_inputs;
mod loops;
mod parsers;
mod run;
mod secrets;
mod spending;
mod status;
mod wakes;

use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    let seed = std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap());
    Config { rng_seed: RngSeed::Fixed(seed), failure_persistence: None, ..Config::default() }
}
