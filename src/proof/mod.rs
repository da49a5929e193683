//! What must hold before a loop is done.

pub mod files;
pub mod plan;
