//! Where loops are kept. A writer takes the session's lock first, and then the loop's.
//!
//! Replacing the record is the one step that commits a change. The history is written
//! before it, and the index is only a hint that a reader checks against the record.

pub mod find;
mod folder;
pub mod index;
pub mod link;
mod locked;
pub mod meter;
mod migrate;
mod old_formats;
pub mod progress;
pub mod repeats;
pub mod sweep;
pub mod unrecorded;

pub use folder::LoopFolder;
pub use locked::{LockedLoop, Response};
