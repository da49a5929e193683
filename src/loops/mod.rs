//! Loops: sending the agent back, round after round, until its task is done.
//!
//! A loop changes only through [`rules::advance`]. `events` turns hook events into its
//! inputs, `control` does so for commands, and `store` keeps what comes out.

pub mod alarm;
pub mod begin;
pub mod control;
pub mod decliner;
pub mod diff;
mod events;
pub mod find;
pub mod history;
mod id;
pub mod invalid;
pub mod meter;
mod pre_continue;
pub mod progress;
pub mod record;
pub mod rules;
pub mod setting;
pub mod spec;
pub mod spending;
mod state;
pub mod store;
pub mod syntax;
pub mod undo;
pub mod view;
pub mod waking;
pub mod wording;

pub use events::{is_expected_at, on_event, take_notice, when_switched_off};
pub use id::LoopId;
pub use record::Loop;
pub use spec::Spec;
pub use state::{Ending, LoopState, Pause};
pub use store::sweep::sweep;
