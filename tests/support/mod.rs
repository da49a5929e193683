//! The test rig, shared by both test binaries.
//!
//! - [`Home`] is a throw-away home and git project in which the binary runs.
//! - [`Session`] plays Claude Code, and feeds the hook made-up events.
//! - [`Lab`] adds the real Claude Code, talking to a scripted [`Model`].
//! - [`Terminal`] is that Claude Code's terminal UI, in a private tmux.

#![allow(dead_code, unused_imports, reason = "each test binary uses a part")]
#![allow(clippy::unwrap_used, clippy::expect_used, reason = "a panic fails the test")]

mod home;
mod jobs;
mod lab;
mod loops;
mod machine;
mod model;
mod process;
mod release;
mod reply;
mod script;
mod service;
mod session;
mod stand_in;
mod status;
mod terminal;
mod wait;

pub use home::{BINARY, Home, read, search_path, write};
pub use jobs::{CLAIM, Queue};
pub use lab::Lab;
pub use loops::{FINISHED_WORK, answer_line, usage_line, verdict};
pub use machine::Machine;
pub use model::Model;
pub use process::{Output, Running, is_alive, run, signal};
pub use release::Release;
pub(crate) use release::{each_release, each_release_and_oldest, on_release};
pub use reply::Reply;
pub use rustix::process::Signal;
pub use script::{Answer, Gate, Kind, Request, SUBAGENT_TASK, in_turn, with_subagent};
pub use service::{Response, Service, request};
pub use session::Session;
pub use status::Tmux;
pub use terminal::Terminal;
pub use wait::{until, until_some, within};

#[track_caller]
pub fn assert_contains(text: impl AsRef<str>, part: &str) {
    let text = text.as_ref();
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: impl AsRef<str>, part: &str) {
    let text = text.as_ref();
    assert!(!text.contains(part), "did not expect {part:?} in:\n{text}");
}

/// Reports that a test cannot run on this machine, which in CI is a failure.
#[track_caller]
pub fn cannot_run(why: &str) {
    use std::io::Write;
    assert!(std::env::var_os("CI").is_none(), "cannot run in CI: {why}");
    let thread = std::thread::current();
    let line = format!("SKIPPED {}: {why}\n", thread.name().unwrap_or("a test"));
    // Not `eprintln!`, which the harness hides for a test that passes.
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

/// An id shaped like Claude Code's, and random, so that short prefixes differ.
pub fn uuid() -> String {
    uuid::Uuid::new_v4().to_string()
}

/// Sets each field of `extra` in `object`.
pub fn merge(object: &mut serde_json::Value, extra: serde_json::Value) {
    let serde_json::Value::Object(extra) = extra else { panic!("not an object: {extra}") };
    object.as_object_mut().unwrap().extend(extra);
}
