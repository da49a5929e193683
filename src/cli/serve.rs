use std::path::PathBuf;

use anyhow::Result;

use super::{Globals, output, status};
use crate::serve::{self, Address, Options};
use crate::storage::Store;

#[derive(clap::Args)]
pub struct Args {
    /// A unix socket's path, or HOST:PORT; may be repeated
    /// [default: the sockets from systemd, else $XDG_RUNTIME_DIR/claude-hooks.sock]
    #[arg(long, value_name = "PATH|HOST:PORT")]
    listen: Vec<Address>,
    /// A file with the token that TCP clients must send [default: a new token, printed in the URL]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
}

pub fn run(args: Args, globals: &Globals) -> Result<()> {
    let settings = status::settings(globals);
    serve::run(Options {
        addresses: args.listen,
        token_file: args.token_file,
        store: Store::locate()?,
        claude_dir: globals.claude_dir(),
        status_dir: settings.status_dir,
        announce: output::say,
        complain: |problem| output::note(format!("claude-hooks: {problem}")),
    })
}
