//! All that a loop says, apart from the logic that decides when.

pub mod model;
pub mod user;
