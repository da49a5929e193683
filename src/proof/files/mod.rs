//! The proof's files: the scripts that the check runs, the tests, the test runners' settings,
//! and whatever the user has protected.
//!
//! They are compared by content with copies of our own. Times, git's index and ignore rules
//! are the agent's to alter, so a comparison rests on none of them.

mod baseline;
mod changes;
mod compare;
mod content;
mod conventions;
mod error;
mod ignored;
mod mixed;
mod needed;
mod original;
mod protection;
mod scripts;
#[cfg(test)]
mod tests;
mod walk;

pub use baseline::Baseline;
pub use changes::{Change, ChangeKind, Role};
pub use compare::Comparison;
pub use conventions::is_output_folder;
pub use error::FilesError;
pub use original::{Reversal, Version};
pub use protection::validate_glob;
