//! What a user asks of a loop: its settings, how they are typed, and why a request is refused.

mod bad_value;
pub mod invalid;
pub mod setting;
pub mod spec;
pub mod syntax;
mod validate;

pub use validate::bad_globs;
