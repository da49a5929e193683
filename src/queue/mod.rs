//! The jobs as they are stored and shown. `jobs` is what acts on them.

pub mod job;
pub mod store;
pub mod units;
pub mod view;

pub use job::{Job, Stage, Trouble};
pub use store::JobFolder;
