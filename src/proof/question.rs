//! One call of the reviewer or the interpreter, and how a hook hands it to `claude-hooks run`.
//!
//! Claude Code keeps some logins from its hooks, and `run` has them. The hook sends a line of
//! JSON and gets one back. Hanging up before that kills the reviewer.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use super::failure::Refusal;
use super::{Failure, Job, wording};
use crate::claude::headless::isolation::Isolation;
use crate::claude::headless::stream::Stream;
use crate::claude::headless::{self, Tools};
use crate::claude::host::env::{REVIEWER_MARKER, RUN_SOCKET};
use crate::config::value::Effort;
use crate::sys::child::{self, Exit, Finished, Keep, Limits};
use crate::sys::wait::{self, Abort};
use crate::sys::{self, local_socket};

/// The result comes last.
const RESULT: Keep = Keep::End(24 << 20);
const MAX_LINE_BYTES: u64 = 128 << 20;
/// How long one side may pause in the middle of a line.
const PATIENCE: Duration = Duration::from_secs(10);
/// For `run` to kill a reviewer that has timed out, and say so.
const GRACE: Duration = Duration::from_secs(1);

/// The agent can send one too, so no field may choose a program or a flag.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Question {
    pub prompt: String,
    pub tools: Tools,
    pub model: String,
    pub effort: Option<Effort>,
    pub folder: PathBuf,
    pub timeout: Duration,
    pub budget: Option<u64>,
}

pub type Reply = Result<Finished, Refusal>;

impl Question {
    /// Has `run` start Claude Code if the session is one of its own, else starts it here.
    pub(super) fn ask(mut self, job: &Job<'_>) -> Result<Finished, Failure> {
        let Some(run) = sys::var(RUN_SOCKET).and_then(|name| local_socket::connect(&name).ok())
        else {
            let command = self.command(&Isolation::of_session());
            let (prompt, mut goes_on) = (self.prompt.as_bytes(), within(self.budget));
            return job.run_while(command, prompt, self.timeout, RESULT, &mut goes_on);
        };
        self.timeout = job.time_for(self.timeout)?;
        self.hand_over(&run, job.abort).map_err(Failure::RunIsGone)?.map_err(Failure::Refused)
    }

    fn hand_over(&self, run: &UnixStream, abort: &Abort) -> io::Result<Reply> {
        send(run, self)?;
        let started = Instant::now();
        let fds: Vec<_> = [run.as_fd()].into_iter().chain(abort.fds()).collect();
        while let Some(left) = self.timeout.saturating_add(GRACE).checked_sub(started.elapsed()) {
            let has_reply = wait::readable(&fds, Some(left))?[0];
            if abort.is_requested() {
                return Ok(Ok(Finished::silently(Exit::Aborted)));
            }
            if has_reply {
                return receive(run);
            }
        }
        Ok(Ok(Finished::silently(Exit::TimedOut(self.timeout))))
    }

    pub fn command(&self, isolation: &Isolation) -> Command {
        let effort = self.effort.map_or("", Effort::word);
        let schema = wording::verdict_schema();
        let mut command = headless::question(&schema, self.tools, &self.model, effort, isolation);
        command.current_dir(&self.folder).env(REVIEWER_MARKER, "1").env_remove(RUN_SOCKET);
        command
    }

    /// Runs [`Self::command`], on `run`'s side.
    pub fn answer(&self, command: Command, abort: &Abort) -> io::Result<Finished> {
        let limits = Limits { timeout: self.timeout, keep: RESULT, abort: Some(abort) };
        child::run_watched_while(command, self.prompt.as_bytes(), &limits, &mut within(self.budget))
    }
}

/// Reads the reviewer's output as it comes. Past `budget` it may begin one more answer, which can
/// be its verdict.
fn within(budget: Option<u64>) -> impl FnMut(&[u8]) -> bool {
    let (mut stream, mut line, mut last_answer) = (Stream::default(), Vec::new(), None);
    move |output| {
        for piece in output.split_inclusive(|&byte| byte == b'\n') {
            line.extend(piece);
            if line.ends_with(b"\n") {
                stream.read(&std::mem::take(&mut line));
            }
            if budget.is_some_and(|budget| stream.tokens() >= budget) {
                last_answer.get_or_insert(stream.answers() + 1);
            }
        }
        last_answer.is_none_or(|last| stream.answers() <= last)
    }
}

pub fn send(mut stream: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    stream.set_write_timeout(Some(PATIENCE))?;
    stream.write_all(&line)
}

pub fn receive<T: DeserializeOwned>(stream: &UnixStream) -> io::Result<T> {
    let mut line = Vec::new();
    stream.set_read_timeout(Some(PATIENCE))?;
    if BufReader::new(stream.take(MAX_LINE_BYTES)).read_until(b'\n', &mut line)? == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(serde_json::from_slice(&line)?)
}
