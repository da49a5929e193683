//! The hook protocol: the events that we are sent, and our replies.

pub mod background;
pub mod dialog;
pub mod event;
pub mod reply;
pub mod schedule;
pub mod tool_call;
pub mod work;
