//! What a loop tells the user.

mod advice;
mod refusal;
mod running;
mod standing;
mod start;
mod surface;
mod unattended;
mod worktree;

pub use advice::*;
pub use refusal::*;
pub use running::*;
pub use standing::*;
pub use start::*;
pub use surface::*;
pub use unattended::*;
pub use worktree::*;

use crate::loops::Loop;
use crate::text;

pub const NO_LOOP: &str = "No loop is running in this session. Start one with /persist <task>.";
pub const SWITCHED_OFF: &str = "loops are switched off; `claude-hooks config show` says where";
pub const QUEUE_CANCELLED: &str = "The loop that was waiting to start is cancelled.";
pub const AT_NEXT_PROMPT: &str = "It goes on after your next prompt, such as \"continue\".";
pub const AT_ONCE: &str = "It goes on now.";
pub const ONLY_TEXT: &str = "that prompt was scheduled, so it is only text and steers no loop. \
    If you typed it, use other words, or `claude-hooks loop` in another terminal";
pub const CANNOT_GO_ON: &str = "the loop cannot go on";
const TO_STOP: &str = "To stop: ";

fn title(current: &Loop) -> String {
    format!("Loop \"{}\"", text::one_line(&current.name(), 60))
}
