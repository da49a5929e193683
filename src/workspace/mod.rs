//! Where the agent works, and checkpoints of what it has there.

mod checkout;
mod checkpoints;
mod diff;
mod error;
mod index;
mod reflog;
mod store;
#[cfg(test)]
pub(crate) mod test_repository;
#[cfg(test)]
mod tests;

pub(crate) use checkout::first_line;
pub use checkout::{Checkout, working_folder};
pub use checkpoints::{Checkpoints, TreeId};
pub use diff::{FileStat, Patch, with_cut_marked};
pub use error::CheckpointError;
pub use reflog::Commit;

pub const STORE_IS_FULL: &str = "The loop's store for copies is full, so some files are only \
    noted: `loop diff` and `loop undo` leave those out.";
