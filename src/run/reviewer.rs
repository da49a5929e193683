//! Starts the reviewer on a hook's behalf, with the login that Claude Code keeps from hooks.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread::JoinHandle;

use anyhow::{Context, Result};
use serde_json::Value;

use super::Run;
use crate::claude::headless::isolation::Isolation;
use crate::claude::headless::run_flags::settings_file;
use crate::claude::host::env::{self, RUN_SOCKET};
use crate::proof::question::{self, Question, Refusal, Reply};
use crate::sys::child::Finished;
use crate::sys::local_socket;
use crate::sys::wait::{self, Abort};
use crate::workspace;

/// Serves until it is dropped, which kills a reviewer that is still running.
pub struct ReviewerService {
    /// Closing it tells the thread to stop.
    lifeline: Option<UnixStream>,
    thread: Option<JoinHandle<()>>,
}

impl ReviewerService {
    /// Tells the hooks of `claude`, which is yet to start in `root`, where to ask.
    pub fn start(claude: &mut Command, root: &Path, run: &Run<'_>) -> Result<Self> {
        let cannot = "cannot open a socket for the reviewer";
        let (listener, name) = local_socket::listen().context(cannot)?;
        let (lifeline, stop) = UnixStream::pair().context(cannot)?;
        let server = Server {
            listener,
            stop,
            root: root.into(),
            isolation: Isolation::among(run.flags.args()),
            settings: run.settings.clone().into(),
            claude_dir: run.claude_dir.map(Path::to_owned),
        };
        let thread = std::thread::Builder::new().spawn(move || server.serve()).context(cannot)?;
        claude.env(RUN_SOCKET, name);
        Ok(Self { lifeline: Some(lifeline), thread: Some(thread) })
    }
}

impl Drop for ReviewerService {
    fn drop(&mut self) {
        self.lifeline = None;
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

struct Server {
    listener: UnixListener,
    stop: UnixStream,
    root: PathBuf,
    isolation: Isolation,
    /// The user's `--settings`, as they were at the start.
    settings: Value,
    claude_dir: Option<PathBuf>,
}

impl Server {
    /// One hook at a time: a session has one Stop at a time.
    fn serve(&self) {
        let fds = [self.stop.as_fd(), self.listener.as_fd()];
        while let Ok([false, is_called]) = wait::readable(&fds, None).as_deref() {
            if *is_called && let Ok(hook) = local_socket::accept(&self.listener) {
                // A hook that has gone needs no reply.
                let _ = question::send(&hook, &self.reply_to(&hook));
            }
        }
    }

    fn reply_to(&self, hook: &UnixStream) -> Reply {
        let mut question: Question = question::receive(hook).map_err(|_| Refusal::Malformed)?;
        if question.model.starts_with('-') {
            return Err(Refusal::Model);
        }
        // A folder brings its own settings, and those can name programs.
        let folder = workspace::working_folder(&self.root, &question.folder);
        let asked = question.folder.canonicalize().ok();
        if asked.is_none() || asked != folder.canonicalize().ok() {
            return Err(Refusal::Folder);
        }
        question.folder = folder;
        self.review(&question, hook).map_err(|error| Refusal::NotStarted(error.to_string()))
    }

    fn review(&self, question: &Question, hook: &UnixStream) -> io::Result<Finished> {
        let settings = settings_file(&self.settings)?;
        let mut isolation = self.isolation.clone();
        isolation.settings = Some(settings.path().display().to_string());

        let mut command = question.command(&isolation);
        if let Some(folder) = &self.claude_dir {
            command.env(env::CONFIG_DIR, folder);
        }
        question.answer(command, &Abort::on_hang_up(hook.try_clone()?, self.stop.try_clone()?))
    }
}
