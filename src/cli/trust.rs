use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::{Globals, current_dir, output};
use crate::claude::host::env;
use crate::config::{self, Config, trust};

#[derive(clap::Args)]
pub struct Args {
    /// The file [default: the nearest claude-hooks.toml or cc-loop.toml]
    file: Option<PathBuf>,
    /// Take the trust away
    #[arg(long)]
    revoke: bool,
}

pub fn run(args: &Args, globals: &Globals) -> Result<()> {
    let cwd = current_dir()?;
    let file = match &args.file {
        Some(file) => cwd.join(file),
        None => config::project_file(&cwd, &env::workspace_root(&cwd))
            .context("this project has no claude-hooks.toml or cc-loop.toml to trust")?,
    };
    if args.revoke {
        return output::say(trust::revoke(&file)?);
    }
    if env::is_inside_session() {
        bail!(
            "only the user can trust a file: type /persist trust, or run this in another terminal"
        );
    }
    let config = Config::load_with(globals.claude_dir().as_deref(), &file);
    output::say(trust::grant(&file, &config.settings)?)
}
