//! The real Claude Code, against a scripted model on loopback.

#![allow(clippy::unwrap_used, clippy::expect_used, reason = "a panic fails the test")]

#[path = "../support/mod.rs"]
mod support;

mod install;
mod managed;
mod plugin;
mod rig;
