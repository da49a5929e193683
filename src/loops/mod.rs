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
pub mod invalid;
mod pre_continue;
pub mod rules;
pub mod setting;
pub mod spec;
pub mod state;
pub mod store;
pub mod syntax;
pub mod undo;
pub mod view;
pub mod wording;

pub use events::{is_expected_at, on_event, on_unsaved_stop, take_notice, when_switched_off};
pub use rules::Loop;
pub use spec::Spec;
pub use state::history::{self, Sender};
pub use state::{Cause, Ending, LoopId, LoopStatus, Pause, Seat};
pub use store::find;
pub use store::sweep::sweep;
