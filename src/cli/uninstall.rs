use anyhow::Result;

use super::Globals;
use super::install::TargetFlags;
use crate::setup::uninstall;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    flags: TargetFlags,
    /// Also remove your loops, snapshots, hand-off notes and log
    #[arg(long)]
    purge: bool,
}

pub fn run(args: &Args, globals: &Globals) -> Result<()> {
    let plan = uninstall::plan(&args.flags.target(globals)?, args.purge)?;
    let success = "Uninstalled. Restart any Claude Code that is running.";
    args.flags.carry_out(&plan, success, "Nothing to remove.")
}
