//! A small process that kills a command's processes if we are killed before we can.
//!
//! It waits for the end of a pipe that only we hold. It knows those processes by their group,
//! by a variable that they inherit, and by their parents.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use uuid::Uuid;

use super::process::{Process, own_binary};

/// The first argument that makes our binary the watchdog.
pub const ARGUMENT: &str = "--watchdog";
/// A process may fork between a look and the kill.
const PASSES: usize = 16;
const BETWEEN_PASSES: Duration = Duration::from_millis(5);

/// Dropping it ends the watchdog, and nothing else.
pub struct Watchdog {
    process: Child,
    job: Uuid,
    noted: Vec<Process>,
}

impl Watchdog {
    /// If we are killed, it also removes `scratch_folder`.
    pub fn start(scratch_folder: Option<&Path>) -> io::Result<Self> {
        let job = Uuid::new_v4();
        let mut command = own_binary(ARGUMENT);
        command.arg(job.to_string()).args(scratch_folder).stdin(Stdio::piped());
        Ok(Self { process: command.spawn()?, job, noted: Vec::new() })
    }

    /// Call it before `command` starts, so that there is no moment without it.
    pub fn watch(&self, command: &mut Command) {
        command.env(marker(self.job), "1");
    }

    pub fn name_group(&mut self, leader: Pid) {
        if let Some(pipe) = &mut self.process.stdin {
            let _ = pipe.write_all(leader.as_raw_nonzero().to_string().as_bytes());
        }
    }

    /// Call it before the group is signalled: some are known only by their parents.
    pub fn note_processes(&mut self, group: Pid) {
        self.noted = processes_of(self.job, Some(group));
    }

    /// Kills the processes that have left the group.
    pub fn kill_strays(&self) {
        self.noted.iter().for_each(Process::kill);
        kill_all(self.job, None);
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// The id is in the name, so that a job within a job keeps both.
fn marker(job: Uuid) -> String {
    format!("CLAUDE_HOOKS_JOB_{}", job.simple())
}

/// `args` are those after [`ARGUMENT`].
pub fn main(mut args: impl Iterator<Item = std::ffi::OsString>) -> ExitCode {
    let Some(job) = args.next().and_then(|job| job.to_str()?.parse().ok()) else {
        return ExitCode::FAILURE;
    };
    let mut leader = String::new();
    let _ = io::stdin().read_to_string(&mut leader);
    // To the kernel, group 1 means every process.
    let group = leader.parse().ok().filter(|&pid| pid > 1).and_then(Pid::from_raw);
    kill_all(job, group);
    if let Some(scratch_folder) = args.next() {
        let _ = std::fs::remove_dir_all(scratch_folder);
    }
    ExitCode::SUCCESS
}

fn kill_all(job: Uuid, mut group: Option<Pid>) {
    for _ in 0..PASSES {
        // Before any is killed, while each still has its parent.
        let found = processes_of(job, group);
        if let Some(group) = group.take() {
            let _ = kill_process_group(group, Signal::KILL);
        }
        if found.is_empty() {
            return;
        }
        found.iter().for_each(Process::kill);
        std::thread::sleep(BETWEEN_PASSES);
    }
}

fn processes_of(job: Uuid, group: Option<Pid>) -> Vec<Process> {
    let marker = marker(job);
    let group = group.map(|group| group.as_raw_nonzero().get().unsigned_abs());
    let all = Process::all().filter_map(|process| Some((process.parent_and_group()?, process)));
    let (mut found, mut others): (Vec<_>, Vec<_>) = all.partition(|((_, its_group), process)| {
        group == Some(*its_group) || process.variables()(&marker).is_some()
    });
    loop {
        let is_found = |pid| found.iter().any(|(_, process)| process.pid == pid);
        let children: Vec<_> =
            others.extract_if(.., |((parent, _), _)| is_found(*parent)).collect();
        if children.is_empty() {
            return found.into_iter().map(|(_, process)| process).collect();
        }
        found.extend(children);
    }
}
