//! Running a program so that it cannot outlast, outgrow or outlive us.

use std::fs::File;
use std::io::{self, PipeReader, Read, Seek, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{self, Pid, PidfdFlags, Signal, WaitId, WaitIdOptions};
use serde::{Deserialize, Serialize};

use super::log;
use super::process::own_binary;
use super::wait::{self, Abort};
use super::watchdog::Watchdog;
use crate::text;
use crate::text::redact::Redacted;

/// Between SIGTERM and SIGKILL. Claude Code kills us 1.5 s after an Esc.
const GRACE: Duration = Duration::from_millis(300);
/// How often to look for the child's exit on a kernel with no pidfd.
const TICK: Duration = Duration::from_millis(10);
const LAST_WORDS_BYTES: usize = 2048;

/// Which part of the output to keep, in bytes. The rest is read and dropped.
#[derive(Clone, Copy, Debug)]
pub enum Keep {
    Start(usize),
    End(usize),
    /// Of stdout and stderr together, in the order written: this much of the start, and of the
    /// end. A line between the two says how much is left out.
    EndsOfBoth(usize),
}

impl Keep {
    fn start_and_end(self) -> (usize, usize) {
        match self {
            Self::Start(bytes) => (bytes, 0),
            Self::End(bytes) => (0, bytes),
            Self::EndsOfBoth(bytes) => (bytes, bytes),
        }
    }
}

pub struct Limits<'a> {
    pub timeout: Duration,
    pub keep: Keep,
    pub abort: Option<&'a Abort>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Exited(#[serde(with = "wait_status")] ExitStatus),
    TimedOut(Duration),
    Aborted,
}

mod wait_status {
    use std::os::unix::process::ExitStatusExt;
    use std::process::ExitStatus;

    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(status: &ExitStatus, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_i32(status.into_raw())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<ExitStatus, D::Error> {
        i32::deserialize(from).map(ExitStatus::from_raw)
    }
}

impl Exit {
    /// A command that exits by itself may mean to leave a daemon, such as a build server.
    pub fn is_voluntary(self) -> bool {
        matches!(self, Self::Exited(status) if status.code().is_some())
    }
}

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Exited(status) => match status.code() {
                Some(code) => write!(f, "exited with code {code}"),
                None => write!(f, "was killed by {status}"),
            },
            Self::TimedOut(after) => write!(f, "timed out after {}", text::duration::show(*after)),
            Self::Aborted => write!(f, "was interrupted"),
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Finished {
    pub exit: Exit,
    pub stdout: Vec<u8>,
    /// Whether some of stdout was dropped.
    pub cut: bool,
    /// The last 2 KiB.
    pub stderr: Vec<u8>,
}

impl Finished {
    pub fn silently(exit: Exit) -> Self {
        Self { exit, stdout: Vec::new(), cut: false, stderr: Vec::new() }
    }

    pub fn succeeded(&self) -> bool {
        matches!(self.exit, Exit::Exited(status) if status.success())
    }

    pub fn stdout_text(&self) -> String {
        text::plain_output(String::from_utf8_lossy(&self.stdout).trim())
    }

    /// How it ended, with its last words.
    pub fn failure(&self) -> String {
        let said = if self.stderr.trim_ascii().is_empty() { &self.stdout } else { &self.stderr };
        let said = &said[said.len().saturating_sub(LAST_WORDS_BYTES)..];
        let said = Redacted::output(said);
        match text::one_line(&text::clip_start(said.trim(), 300), 300) {
            said if said.is_empty() => self.exit.to_string(),
            said => format!("{}: {said}", self.exit),
        }
    }
}

/// Runs `command` in a process group of its own, none of which is left on return.
/// An error means that it could not be started.
pub fn run(command: Command, input: &[u8], limits: &Limits<'_>) -> io::Result<Finished> {
    supervise(command, input, limits, None, &mut |_| true)
}

/// As [`run`], for a command that may run for long, at the cost of one more process. Unless it
/// exits by itself, none of its descendants is left, even if we are killed.
pub fn run_watched(command: Command, input: &[u8], limits: &Limits<'_>) -> io::Result<Finished> {
    run_watched_while(command, input, limits, &mut |_| true)
}

/// `goes_on` is given each piece of the output as it comes, and aborts the command with `false`.
pub fn run_watched_while(
    mut command: Command,
    input: &[u8],
    limits: &Limits<'_>,
    goes_on: &mut dyn FnMut(&[u8]) -> bool,
) -> io::Result<Finished> {
    let started = Watchdog::start(None).inspect(|watchdog| watchdog.watch(&mut command));
    let warn = |error: &io::Error| log::warn(&format!("cannot start the watchdog: {error}"));
    let mut watchdog = started.inspect_err(warn).ok();
    let finished = supervise(command, input, limits, watchdog.as_mut(), goes_on)?;
    if let Some(watchdog) = watchdog.filter(|_| !finished.exit.is_voluntary()) {
        watchdog.kill_strays();
    }
    Ok(finished)
}

fn supervise(
    mut command: Command,
    input: &[u8],
    limits: &Limits<'_>,
    mut watchdog: Option<&mut Watchdog>,
    goes_on: &mut dyn FnMut(&[u8]) -> bool,
) -> io::Result<Finished> {
    let started = Instant::now();
    let (mut stdout, out) = Capture::new(limits.keep)?;
    let (mut stderr, mut err) = Capture::new(Keep::End(LAST_WORDS_BYTES))?;
    if let Keep::EndsOfBoth(_) = limits.keep {
        err = out.try_clone()?;
    }
    command.stdin(as_stdin(input)?).stdout(out).stderr(err);
    let mut child = command.process_group(0).spawn()?;
    // It holds the pipes' writing ends.
    drop(command);

    let pid = Pid::from_child(&child);
    if let Some(watchdog) = &mut watchdog {
        watchdog.name_group(pid);
    }
    let pidfd = process::pidfd_open(pid, PidfdFlags::empty()).ok();
    let cut_short = loop {
        if has_exited(pid) {
            break None;
        }
        if limits.abort.is_some_and(Abort::is_requested) {
            break Some(Exit::Aborted);
        }
        let Some(left) = limits.timeout.checked_sub(started.elapsed()) else {
            break Some(Exit::TimedOut(limits.timeout));
        };
        let pipes = [&stdout.pipe, &stderr.pipe].into_iter().flatten();
        let fds: Vec<_> = (pipes.map(AsFd::as_fd))
            .chain(pidfd.as_ref().map(AsFd::as_fd))
            .chain(limits.abort.into_iter().flat_map(Abort::fds))
            .collect();
        let timeout = if pidfd.is_some() { left } else { TICK };
        if wait::readable(&fds, Some(timeout)).is_err() {
            break Some(Exit::Aborted);
        }
        stderr.read_ready();
        if !goes_on(stdout.read_ready()) {
            break Some(Exit::Aborted);
        }
    };

    // The leader is not reaped yet, so the group's id cannot have been recycled.
    if cut_short.is_some() {
        if let Some(watchdog) = watchdog {
            watchdog.note_processes(pid);
        }
        let _ = process::kill_process_group(pid, Signal::TERM);
        let asked = Instant::now();
        while !has_exited(pid) && asked.elapsed() < GRACE {
            std::thread::sleep(TICK);
        }
        let _ = child.kill();
    }
    let _ = process::kill_process_group(pid, Signal::KILL);
    let status = child.wait()?;
    stdout.read_ready();
    stderr.read_ready();
    let ((stdout, cut), (stderr, _)) = (stdout.finish(), stderr.finish());
    Ok(Finished { exit: cut_short.unwrap_or(Exit::Exited(status)), stdout, cut, stderr })
}

fn has_exited(pid: Pid) -> bool {
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    !matches!(process::waitid(WaitId::Pid(pid), peek), Ok(None))
}

/// A file in memory: unlike a pipe, it needs no feeding, and the child may ignore it.
pub fn as_stdin(input: &[u8]) -> io::Result<Stdio> {
    if input.is_empty() {
        return Ok(Stdio::null());
    }
    let flags = rustix::fs::MemfdFlags::CLOEXEC;
    let mut file = File::from(rustix::fs::memfd_create("stdin", flags)?);
    file.write_all(input)?;
    file.rewind()?;
    Ok(file.into())
}

struct Capture {
    pipe: Option<PipeReader>,
    keep: Keep,
    kept: Vec<u8>,
    dropped: usize,
}

impl Capture {
    fn new(keep: Keep) -> io::Result<(Self, OwnedFd)> {
        let (pipe, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&pipe, true)?;
        let capture = Self { pipe: Some(pipe), keep, kept: Vec::new(), dropped: 0 };
        Ok((capture, writer.into()))
    }

    /// Takes at most the largest pipe's worth, so that a flood cannot starve the timeout.
    fn read_ready(&mut self) -> &[u8] {
        // Not at each read, which would move the whole end every time.
        let (_, end) = self.keep.start_and_end();
        if self.excess() > end {
            self.drop_excess();
        }
        let known = self.kept.len();
        if let Some(pipe) = &mut self.pipe
            && let Ok(0) = pipe.take(1 << 20).read_to_end(&mut self.kept)
        {
            self.pipe = None;
        }
        &self.kept[known..]
    }

    fn excess(&self) -> usize {
        let (start, end) = self.keep.start_and_end();
        self.kept.len().saturating_sub(start + end)
    }

    fn drop_excess(&mut self) {
        let ((start, _), excess) = (self.keep.start_and_end(), self.excess());
        if excess > 0 {
            self.kept.drain(start..start + excess);
            self.dropped = self.dropped.saturating_add(excess);
        }
    }

    /// What was kept, and whether anything was not.
    fn finish(mut self) -> (Vec<u8>, bool) {
        self.drop_excess();
        if let (Keep::EndsOfBoth(start), 1..) = (self.keep, self.dropped) {
            let gap = format!("\n[{} bytes left out]\n", self.dropped);
            self.kept.splice(start..start, gap.into_bytes());
        }
        (self.kept, self.dropped > 0)
    }
}

/// Makes descendants that leave their process group fall to us when their parent dies.
pub fn adopt_orphans() {
    let _ = process::set_child_subreaper(Some(process::getpid()));
}

/// Kills what [`adopt_orphans`] brought us. Their pids are safe until we reap them.
pub fn kill_orphans() {
    // Each pass may orphan one more generation.
    for _ in 0..16 {
        let children = std::fs::read_to_string("/proc/thread-self/children").unwrap_or_default();
        let pids = children.split_whitespace();
        for pid in pids.filter_map(|pid| Pid::from_raw(pid.parse().ok()?)) {
            if process::kill_process(pid, Signal::KILL).is_ok() {
                let _ = process::waitpid(Some(pid), process::WaitOptions::empty());
            }
        }
        if children.is_empty() {
            return;
        }
    }
}

/// Starts our own binary with `argument`, `variable` and `input`, and leaves it to itself.
pub fn detach_self(
    argument: &str,
    variable: Option<(&str, String)>,
    input: &[u8],
) -> io::Result<()> {
    own_binary(argument).envs(variable).stdin(as_stdin(input)?).spawn().map(drop)
}
