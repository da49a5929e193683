//! All that a loop says, apart from the logic that decides when.

mod cause;
mod evidence;
pub mod help;
pub mod model;
pub mod replay;
pub mod user;
