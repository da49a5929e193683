//! All that a loop tells the agent.
//!
//! The agent may know nothing else about loops, so each text gives its reason and says what to do.

mod brief;
mod interruptions;
mod plan;
mod proofs;

pub use brief::{Brief, context_summary, how_to_finish, overflow};
pub use interruptions::{DECLINED, cut_off, task_with_message, tools_are_off};
