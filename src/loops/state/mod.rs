//! The parts that a loop's record is made of. They are plain data, and decide nothing.

mod cause;
mod driver;
mod evidence;
pub mod history;
mod id;
mod limits;
mod spending;
mod stall;
mod status;
mod supervision;
mod variants;

pub use cause::{Cause, Owed};
pub use driver::{Driver, Seat};
pub use evidence::Evidence;
pub use id::LoopId;
pub use limits::{ConfiguredLimits, Limits, RemainingLimits};
pub use spending::{Shortage, Spending};
pub use stall::{NoProgress, RoundProgress, Stall, StallCount};
pub use status::{Ending, LoopStatus, Pause};
pub use supervision::{Restarts, Supervision, WaitStatus};
pub use variants::{Halt, Outage, Phase, State, Wake, WakePurpose};
