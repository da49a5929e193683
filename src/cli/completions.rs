//! `completions` and `man`: what is generated from the command line's definition.

use std::path::Path;

use anyhow::{Context, Result};
use clap::CommandFactory;

use super::{Cli, output};

pub fn print(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "claude-hooks", &mut script);
    output::raw(String::from_utf8_lossy(&script).trim_end())
}

pub fn write_man_pages(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), folder))
        .with_context(|| format!("cannot write to {}", folder.display()))
}
