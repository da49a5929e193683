//! The binary alone, fed with made-up events.

#![allow(clippy::unwrap_used, clippy::expect_used, reason = "a panic fails the test")]

#[path = "../support/mod.rs"]
mod support;

mod doctor;
mod install;
mod install_settings;
