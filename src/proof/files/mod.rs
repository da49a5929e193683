//! The proof's files: the scripts that the check runs, the tests, the test runners' settings,
//! and whatever the user has protected.
//!
//! They are compared by content with copies of our own. Times, git's index and ignore rules
//! are the agent's to alter, so a comparison rests on none of them.

mod baseline;
mod cases;
mod compare;
mod content;
mod conventions;
mod error;
mod ignored;
mod parts;
mod protection;
mod removal;
mod rust;
mod scripts;
#[cfg(test)]
mod tests;
mod walk;

pub use baseline::Baseline;
pub use compare::{Change, ChangeKind, Role};
pub use error::FilesError;
pub use protection::validate_glob;
