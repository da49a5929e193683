//! Where the agent works, checkpoints of what it has there, and the way back to one.

mod checkout;
mod checkpoints;
mod compare;
mod conversion;
mod entry;
mod error;
mod extract;
mod index;
mod ledger;
mod originals;
mod record;
mod reflog;
mod restore;
mod store;
#[cfg(test)]
pub(crate) mod test_repository;
#[cfg(test)]
mod tests;

pub(crate) use checkout::first_line;
pub use checkout::{Checkout, working_folder};
pub use checkpoints::Checkpoints;
pub use compare::{FileStat, LeftOut, Omission, Patch};
pub use entry::TreeId;
pub use error::CheckpointError;
pub use reflog::Commit;
pub use restore::{Restoration, Step};
