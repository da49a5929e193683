//! The binary alone, fed with made-up events.

#![allow(clippy::unwrap_used, clippy::expect_used, reason = "a panic fails the test")]

#[path = "../support/mod.rs"]
mod support;

mod config;
mod configured_commands;
mod doctor;
mod faults;
mod handoff;
mod hook;
mod install;
mod install_settings;
mod job_adding;
mod job_review;
mod job_working;
mod jobs_at_random;
mod journal;
mod latest;
mod layout;
mod loop_budgets;
mod loop_commands;
mod loop_dialogs;
mod loop_diff;
mod loop_moves;
mod loop_progress;
mod loop_queue;
mod loop_resuming;
mod loop_retries;
mod loop_rules;
mod loop_senders;
mod loop_syntax;
mod loop_undo;
mod loop_undo_at_random;
mod loop_waits;
mod loop_wording;
mod notices;
mod other_hosts;
mod page;
mod page_browser;
mod page_link;
mod page_loops;
mod plans;
mod proof_commands;
mod proof_files;
mod proofs;
mod report;
mod review_material;
mod run;
mod run_at_random;
mod secrets;
mod serve;
mod serve_limits;
mod serve_loops;
mod snapshot;
mod snapshot_files;
mod snapshot_git;
mod snapshot_words;
mod state_folder;
mod status;
mod status_loops;
mod status_output;
mod stored;
mod stored_loops;
mod trust;
