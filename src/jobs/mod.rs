//! Jobs: loops that wait their turn, each with a worktree and a branch of its own.
//!
//! `add` stores one, the `worker` gives it its `turn` under `run`, and `reply`, `accept` and
//! `close` are the morning. Nothing here knows of rounds. Each step can be cut off at any moment,
//! and is then done again.

pub mod accept;
pub mod add;
pub mod close;
mod environment;
mod git;
pub mod locked;
mod notices;
pub mod order;
mod plan;
mod program;
pub mod recover;
mod redirect;
pub mod reply;
pub mod starter;
mod turn;
pub mod worker;
mod worktree;
