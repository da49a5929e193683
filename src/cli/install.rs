use std::path::PathBuf;

use anyhow::Result;

use super::{Globals, Usage, output};
use crate::claude::version::Version;
use crate::setup::plan::Plan;
use crate::setup::{Target, install, worker};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    flags: TargetFlags,
    /// Register this program, and copy no binary
    #[arg(long, value_name = "PATH")]
    command: Option<PathBuf>,
    /// Register the events that this release knows [default: ask `claude`]
    #[arg(long, value_name = "VERSION")]
    claude_version: Option<Version>,
    /// Add the /persist skill, and nothing else
    #[arg(long, conflicts_with_all = ["command", "claude_version"])]
    skill_only: bool,
    /// Set up the systemd user units that run jobs through a logout and a reboot, and nothing else
    #[arg(long, conflicts_with_all = ["skill_only", "claude_version", "managed"])]
    worker: bool,
}

// Shared with `uninstall`. A doc comment would replace the description of both.
#[derive(clap::Args)]
pub struct TargetFlags {
    /// For every user of this host, in /etc/claude-code; needs root
    #[arg(long)]
    managed: bool,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: &Args, globals: &Globals) -> Result<()> {
    let target = args.flags.target(globals)?;
    if args.worker {
        let plan = worker::plan(&target, args.command.as_deref())?;
        args.flags.carry_out(&plan, "The units are written.", "The units are up to date.")?;
        if !args.flags.dry_run {
            worker::enable()?;
            output::say("Enabled. Queue a task with: claude-hooks job add <task>")?;
        }
        return Ok(());
    }
    let plan = match args.skill_only {
        true => install::plan_skill(&target)?,
        false => install::plan(&target, args.command.as_deref(), args.claude_version)?,
    };
    let success = "Installed. Start Claude Code and type: /persist <task>";
    args.flags.carry_out(&plan, success, "Already up to date.")
}

impl TargetFlags {
    pub fn target(&self, globals: &Globals) -> Result<Target> {
        match (self.managed, &globals.claude_config_dir) {
            (false, _) => Target::user(globals.claude_dir()),
            (true, None) => Ok(Target::managed()),
            (true, Some(_)) => {
                Err(Usage("--managed is for all users, so it takes no --claude-config-dir".into())
                    .into())
            }
        }
    }

    pub fn changes_own_home(&self) -> bool {
        !self.managed && !self.dry_run
    }

    pub fn carry_out(&self, plan: &Plan, success: &str, nothing_to_do: &str) -> Result<()> {
        let mut report = Vec::new();
        let outcome = if self.dry_run {
            report.extend(plan.changes.iter().map(|change| change.describe(false)));
            Ok(())
        } else {
            // Printed afterwards: a reader that goes away must not stop the work halfway.
            plan.apply(|change| report.push(change.describe(true)))
        };
        report.iter().try_for_each(output::say)?;
        outcome?;
        plan.notes.iter().for_each(|note| output::note(format!("Note: {note}")));
        output::say(match self.dry_run {
            _ if plan.changes.is_empty() => nothing_to_do,
            true => "A dry run: nothing was changed.",
            false => success,
        })
    }
}
