use anyhow::Result;

use super::Globals;
use super::install::TargetFlags;
use crate::setup::{uninstall, worker};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    flags: TargetFlags,
    /// Also remove your loops, snapshots, hand-off notes and log
    #[arg(long)]
    purge: bool,
    /// Remove the /persist skill, and nothing else
    #[arg(long, conflicts_with = "purge")]
    skill_only: bool,
}

pub fn run(args: &Args, globals: &Globals) -> Result<()> {
    let target = args.flags.target(globals)?;
    let plan = match args.skill_only {
        true => uninstall::plan_skill(&target)?,
        false => uninstall::plan(&target, args.purge)?,
    };
    if !args.skill_only && args.flags.changes_own_home() {
        worker::disable();
    }
    let success = "Uninstalled. Restart any Claude Code that is running.";
    args.flags.carry_out(&plan, success, "Nothing to remove.")
}
