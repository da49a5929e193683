//! Running a command on an edited version of a folder, which nobody else sees and which is
//! thrown away afterwards. The folder itself is never written.
//!
//! Our own binary is started again to set that up, since only a process with one thread may
//! enter a namespace. It then runs the command as its child.

mod copy;
mod edit;
mod overlay;
mod scratch;

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{fs, io};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

pub use self::edit::Edit;
pub use self::scratch::Scratch;
use super::stored_path::StoredPath;
use super::{child, process};

/// The first argument that makes our binary set up a view.
pub const ARGUMENT: &str = "--private-view";
const VIEW_FILE: &str = "view.json";
/// Exists once the command has started, so that a fault of ours cannot pass for its failure.
const STARTED_FILE: &str = "started";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Method {
    /// At the folder's own path, in a mount namespace. Nothing is copied until it is written.
    Overlay,
    /// At another path, for where namespaces are forbidden.
    Copy,
}

#[derive(Serialize, Deserialize)]
pub struct View {
    pub method: Method,
    pub top: StoredPath,
    /// Where the command runs, from `top`.
    pub folder: StoredPath,
    /// Folders outside `top` that the command builds in, and that must stay as they are.
    pub builds: Vec<StoredPath>,
    pub git_dirs: Option<GitDirs>,
    pub edits: Vec<Edit>,
}

/// Of a linked worktree or a submodule, which has them outside itself.
#[derive(Clone, Serialize, Deserialize)]
pub struct GitDirs {
    /// It holds the index.
    pub own: StoredPath,
    pub common: StoredPath,
}

impl View {
    /// Add the program and its arguments to what this returns.
    pub fn command(&self, scratch: &Scratch) -> io::Result<Command> {
        fs::write(scratch.path().join(VIEW_FILE), serde_json::to_vec(self)?)?;
        let mut command = process::own_binary(ARGUMENT);
        command.arg(scratch.path());
        Ok(command)
    }

    /// If not, the output says why.
    pub fn was_entered(scratch: &Scratch) -> bool {
        scratch.path().join(STARTED_FILE).exists()
    }
}

/// `args` are those after [`ARGUMENT`].
pub fn main(mut args: impl Iterator<Item = OsString>) -> ExitCode {
    let scratch = PathBuf::from(args.next().unwrap_or_default());
    run(&scratch, args.collect()).unwrap_or_else(|error| {
        eprintln!("{error:#}");
        ExitCode::FAILURE
    })
}

fn run(scratch: &Path, mut words: Vec<OsString>) -> Result<ExitCode> {
    let view: View = serde_json::from_slice(&fs::read(scratch.join(VIEW_FILE))?)?;
    let mut variables: Vec<_> = std::env::vars_os().collect();
    let top = match view.method {
        Method::Overlay => overlay::enter(&view, scratch).map(|()| view.top.as_path().into())?,
        Method::Copy => {
            let copy = copy::make(&view, scratch)?;
            let values = variables.iter_mut().map(|(_, value)| value);
            values.chain(&mut words).for_each(|text| *text = copy.redirect(text));
            copy.into_path()
        }
    };
    edit::apply(&view.edits, &top)?;

    let (program, args) = words.split_first().context("no command was given")?;
    // The edits may have emptied it.
    let folder = top.join(view.folder.as_path());
    fs::create_dir_all(&folder)?;
    let mut command = Command::new(program);
    command.args(args).envs(variables).current_dir(folder);
    child::adopt_orphans();
    let mut running = command.spawn().context("cannot start the command")?;
    fs::write(scratch.join(STARTED_FILE), "")?;
    let status = running.wait()?;
    // A build server would go on answering from files that nobody else has.
    child::kill_orphans();
    // As a shell reports a signal.
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    Ok(code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from))
}
