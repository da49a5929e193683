//! All that a loop tells the agent.
//!
//! The agent may know nothing else about loops, so each text gives its reason and says what to do.

mod brief;
mod interruptions;
mod plan;
mod proofs;

pub use brief::{Brief, context_summary, how_to_finish, overflow};
pub use interruptions::{BUDGET_IS_SPENT, CUT_OFF, DECLINED, task_with_message};
