//! The real Claude Code, against a scripted model on loopback.

#![allow(clippy::unwrap_used, clippy::expect_used, reason = "a panic fails the test")]

#[path = "../support/mod.rs"]
mod support;

mod budgets;
mod cheats;
mod dialogs;
mod guide;
mod handoff;
mod install;
mod jobs;
mod loops;
mod managed;
mod moves;
mod night;
mod nix_modules;
mod notices;
mod old_releases;
mod outages;
mod plans;
mod plugin;
mod proof_commands;
mod proofs;
mod rig;
mod senders;
mod snapshot;
mod status;
mod supervisor;
mod undo;
mod waits;
mod worktrees;
