//! The inside of the `claude-hooks` binary. Start reading at [`hook`].
//!
//! This is a library only so that tests and fuzzers can reach the pure parts.
//! The stable interface is the command line, not these items.

#![doc(hidden)]
#![deny(clippy::unwrap_used, clippy::expect_used)]

pub mod claude;
pub mod cli;
pub mod config;
pub mod handoff;
pub mod hook;
pub mod loops;
pub mod proof;
pub mod serve;
pub mod session;
pub mod setup;
pub mod snapshot;
pub mod status;
pub mod sys;
pub mod text;
pub mod workspace;
