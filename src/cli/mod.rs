//! The command line: a file per command, which parses arguments and prints.

mod completions;
mod config;
mod doctor;
mod handoff;
mod install;
mod jobs;
mod jump;
mod loops;
pub mod output;
mod run;
mod serve;
mod snapshot;
mod status;
mod statusline;
mod stored;
mod trust;
mod uninstall;

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};

use crate::claude::host::env;
use crate::config::Config;

/// Keeps Claude Code working until the job is done, carries its context over compaction
/// and idle time, and shows which session needs you.
#[derive(Parser)]
#[command(name = "claude-hooks", version, max_term_width = 100)]
struct Cli {
    #[command(flatten)]
    globals: Globals,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Args)]
pub struct Globals {
    /// Claude Code's config folder [default: $CLAUDE_CONFIG_DIR, else ~/.claude]
    #[arg(long, global = true, value_name = "DIR", display_order = 900)]
    claude_config_dir: Option<PathBuf>,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Start, inspect and stop loops
    #[command(visible_alias = "persist")]
    Loop(loops::Args),
    /// Run one headless loop, with nothing installed
    Run(Box<run::Args>),
    /// Queue the night's work, and review its branches in the morning
    #[command(visible_alias = "jobs")]
    Job(jobs::Args),
    /// Read what was saved before each compaction
    Snapshot(snapshot::Args),
    /// Read the notes that idle sessions wrote
    Handoff(handoff::Args),
    /// Show what every session is doing
    Status(status::Args),
    /// Switch tmux to the session that has waited longest, or to a named one
    Jump(jump::Args),
    /// Print a line for Claude Code's status line, from its JSON on stdin
    Statusline(statusline::Args),
    /// Serve the status over HTTP, with a live page
    Serve(serve::Args),
    /// Register the hooks with Claude Code, or bring them up to date
    #[command(visible_alias = "upgrade")]
    Install(install::Args),
    /// Remove what install added
    Uninstall(uninstall::Args),
    /// Find out why nothing happens
    Doctor(doctor::Args),
    /// Let this project's config file, as it is now, run commands and loosen your settings
    Trust(trust::Args),
    /// Show or check the settings
    #[command(subcommand)]
    Config(config::Command),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Write the manual pages into a folder
    #[command(hide = true)]
    Man { folder: PathBuf },
    /// Print the version
    Version {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Handle one event on stdin; Claude Code calls this
    #[command(disable_help_flag = true)]
    Hook {
        #[arg(hide = true, allow_hyphen_values = true)]
        args: Vec<std::ffi::OsString>,
    },
}

pub fn main() -> ExitCode {
    let Cli { globals, command } = Cli::parse();
    dispatch(command, &globals).unwrap_or_else(|error| {
        output::note(format!("claude-hooks: {error:#}"));
        ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
    })
}

fn dispatch(command: Command, globals: &Globals) -> Result<ExitCode> {
    match command {
        Command::Loop(args) => loops::run(args, globals)?,
        Command::Run(args) => return run::run(*args, globals),
        Command::Job(args) => return jobs::run(args, globals),
        Command::Snapshot(args) => snapshot::run(&args)?,
        Command::Handoff(args) => handoff::run(&args)?,
        Command::Status(args) => status::run(&args, globals)?,
        Command::Jump(args) => jump::run(&args, globals)?,
        Command::Statusline(args) => statusline::run(&args)?,
        Command::Serve(args) => serve::run(args, globals)?,
        Command::Install(args) => install::run(&args, globals)?,
        Command::Uninstall(args) => uninstall::run(&args, globals)?,
        Command::Doctor(args) => return doctor::run(&args, globals),
        Command::Trust(args) => trust::run(&args, globals)?,
        Command::Config(command) => return config::run(command, globals),
        Command::Completions { shell } => completions::print(shell)?,
        Command::Man { folder } => completions::write_man_pages(&folder)?,
        Command::Version { json } => version(json)?,
        Command::Hook { args } => return Ok(crate::hook::main(args.into_iter())),
    }
    Ok(ExitCode::SUCCESS)
}

fn version(json: bool) -> Result<()> {
    let version = env!("CARGO_PKG_VERSION");
    if json {
        output::json(&serde_json::json!({ "version": version }))
    } else {
        output::say(format!("claude-hooks {version}"))
    }
}

/// A mistake in the command line that clap cannot see. It exits 2, as clap's do.
#[derive(Debug)]
pub struct Usage(pub String);

impl Usage {
    pub fn of(error: anyhow::Error) -> Self {
        Self(format!("{error:#}"))
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

impl Globals {
    pub fn claude_dir(&self) -> Option<PathBuf> {
        self.claude_config_dir.clone().or_else(env::config_dir)
    }

    /// The settings of a session that works in `cwd`.
    pub fn config(&self, cwd: &Path) -> Config {
        Config::load(self.claude_dir().as_deref(), cwd, &env::workspace_root(cwd))
    }
}

fn current_dir() -> Result<PathBuf> {
    std::env::current_dir().context("cannot find the current folder")
}
