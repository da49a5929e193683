//! Loops: sending the agent back, round after round, until its task is done.
//!
//! A `request` says what is wanted. The loop then changes only through `rules::advance`: `events`
//! turns hook events into its inputs, `control` does so for commands, `store` keeps what comes
//! out, and `wording` says it.

pub mod control;
mod events;
pub mod request;
pub mod rules;
pub mod state;
pub mod store;
pub mod view;
pub mod wording;

pub use events::{
    decliner, is_expected_at, note_failure, on_event, on_unsaved_stop, take_notice,
    when_switched_off,
};
pub use request::spec::Spec;
pub use rules::Loop;
pub use state::history::{self, Sender};
pub use state::{Cause, Ending, LoopId, LoopStatus, Pause, Seat};
pub use store::find;
pub use store::sweep::sweep;

pub use crate::proof::Verdict;
