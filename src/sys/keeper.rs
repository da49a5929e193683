//! Owning a program and all that it starts, so that none of it outlives us.
//!
//! A keeper stands between us and the program. Orphans fall to it, whatever session they have
//! made and whatever they have done to their environment. It ends them all when the program
//! exits, when we ask, and when we are killed. If it is killed itself, they fall to us.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, PipeReader, Read};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{self as system, Pid, Signal, WaitOptions};
use signal_hook::consts::{SIGCHLD, SIGTERM};

use super::child;
use super::process::Process;
use super::signals;

/// The first argument that makes our binary the keeper.
pub const ARGUMENT: &str = "--keeper";
/// The second that makes it the program, bound to die with the keeper.
const BECOME: &str = "--become";
/// Between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(10);
const TICK: Duration = Duration::from_millis(20);
/// What a shell exits with for a program that it cannot start.
const NOT_STARTED: u8 = 127;

/// Dropping it ends the program, and all that it has started.
pub struct Kept {
    keeper: Child,
    /// Children of ours from before, which are not the program's.
    others: Vec<Process>,
}

impl Kept {
    /// Also gives the program's output. If we are killed, the keeper ends by starting our binary with `last_words`.
    pub fn start(
        program: &Command,
        input: &[u8],
        last_words: [&str; 3],
    ) -> io::Result<(Self, PipeReader)> {
        let (output, writer) = io::pipe()?;
        let mut keeper = Self::command(program, last_words);
        Ok((Self::spawn(keeper.stdin(child::as_stdin(input)?).stdout(writer))?, output))
    }

    /// With all its output in `log`, and no last words.
    pub fn start_logged(program: &Command, log: &std::fs::File) -> io::Result<Self> {
        let mut keeper = Self::command(program, [""; 3]);
        Self::spawn(keeper.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?))
    }

    fn command(program: &Command, last_words: [&str; 3]) -> Command {
        let mut keeper = Command::new("/proc/self/exe");
        keeper.arg0("claude-hooks").args([ARGUMENT, &std::process::id().to_string()]);
        keeper.args(last_words).arg(program.get_program()).args(program.get_args());
        for (name, value) in program.get_envs() {
            match value {
                Some(value) => keeper.env(name, value),
                None => keeper.env_remove(name),
            };
        }
        if let Some(folder) = program.get_current_dir() {
            keeper.current_dir(folder);
        }
        keeper
    }

    fn spawn(keeper: &mut Command) -> io::Result<Self> {
        child::adopt_orphans();
        let others = descendants(&[]);
        Ok(Self { keeper: keeper.spawn()?, others })
    }

    /// How the program exited, once all that it started has gone too.
    pub fn exit(&mut self) -> io::Result<Option<ExitStatus>> {
        self.keeper.try_wait()
    }

    /// SIGTERM now, and SIGKILL in ten seconds.
    pub fn ask_to_end(&self) {
        Process::find(self.keeper.id()).inspect(|keeper| keeper.terminate());
    }

    /// For one that is doing harm in those ten seconds.
    pub fn kill(&self) {
        self.signal(Signal::KILL);
    }

    /// Nothing runs, and so nothing spends, during `pause`.
    pub fn suspended(&self, pause: impl FnOnce()) {
        self.signal(Signal::STOP);
        pause();
        self.signal(Signal::CONT);
    }

    fn signal(&self, signal: Signal) {
        for process in descendants(&self.others) {
            if process.pid != self.keeper.id() {
                process.signal(signal);
            }
        }
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        if let Ok(None) = self.keeper.try_wait() {
            self.ask_to_end();
            let _ = self.keeper.wait();
        }
        for ended in end_descendants(&self.others) {
            let pid = i32::try_from(ended.pid).ok().and_then(Pid::from_raw);
            let _ = pid.map(|pid| system::waitpid(Some(pid), WaitOptions::NOHANG));
        }
    }
}

/// `args` are those after [`ARGUMENT`].
pub fn main(args: impl Iterator<Item = OsString>) -> ExitCode {
    let result = match &args.collect::<Vec<_>>()[..] {
        [first, program, args @ ..] if first == BECOME => {
            let _ = system::set_parent_process_death_signal(Some(Signal::KILL));
            let error = Command::new(program).args(args).exec();
            Err(io::Error::other(format!("cannot start {}: {error}", program.display())))
        }
        [owner, first, second, third, command @ ..] => keep(owner, [first, second, third], command),
        _ => Err(io::Error::other("the keeper is not for use by hand")),
    };
    result.unwrap_or_else(|error| {
        eprintln!("claude-hooks: {error}");
        NOT_STARTED.into()
    })
}

fn keep(
    owner: &OsString,
    last_words: [&OsString; 3],
    command: &[OsString],
) -> io::Result<ExitCode> {
    // The terminal's signals are for the owner, which decides what they mean.
    system::setsid()?;
    child::adopt_orphans();
    let (mut signalled, sender) = UnixStream::pair()?;
    let is_asked = std::sync::Arc::default();
    signal_hook::flag::register(SIGTERM, std::sync::Arc::clone(&is_asked))?;
    for signal in [SIGTERM, SIGCHLD] {
        signal_hook::low_level::pipe::register(signal, sender.try_clone()?)?;
    }
    system::set_parent_process_death_signal(Some(Signal::TERM))?;
    let is_owned = || *owner == *std::os::unix::process::parent_id().to_string();

    let program = Command::new("/proc/self/exe").args([ARGUMENT, BECOME]).args(command).spawn()?;
    let (program, mut exit) = (Pid::from_child(&program), None);
    let mut reap = || {
        while let Ok(Some((pid, status))) = system::wait(WaitOptions::NOHANG) {
            exit = exit.or((pid == program).then(|| ExitStatus::from_raw(status.as_raw())));
        }
        exit
    };
    while reap().is_none() && is_owned() && !is_asked.load(std::sync::atomic::Ordering::SeqCst) {
        let _ = signalled.read(&mut [0; 64]);
    }
    end_descendants(&[]);
    let exit = reap();
    if !is_owned() && !last_words[0].is_empty() {
        return Err(Command::new("/proc/self/exe").args(last_words).exec());
    }
    if let Some(signal) = exit.and_then(|exit| exit.signal()) {
        signals::Signal::of_number(signal).obey();
    }
    Ok(exit.and_then(|exit| u8::try_from(exit.code()?).ok()).unwrap_or(NOT_STARTED).into())
}

/// The one way in which a program ends. Gives those that had to be signalled.
fn end_descendants(spared: &[Process]) -> Vec<Process> {
    let (began, mut asked) = (Instant::now(), Vec::<Process>::new());
    loop {
        let left = descendants(spared);
        // One that is stuck in the kernel outlasts even SIGKILL.
        if left.is_empty() || began.elapsed() > GRACE * 2 {
            return asked;
        }
        // A program may start others in order to shut down, so those get their turn after it.
        if !left.iter().any(|process| asked.contains(process)) {
            for process in &left {
                process.terminate();
                process.signal(Signal::CONT);
            }
            asked.extend(left.iter().cloned());
        }
        if began.elapsed() > GRACE {
            left.iter().for_each(Process::kill);
        }
        std::thread::sleep(TICK);
    }
}

/// Parents come before their children. The children of the `spared` are spared too.
fn descendants(spared: &[Process]) -> Vec<Process> {
    let mut children: HashMap<u32, Vec<Process>> = HashMap::new();
    for process in Process::all().filter(|process| !spared.contains(process)) {
        if let Some((parent, _)) = process.parent_and_group() {
            children.entry(parent).or_default().push(process);
        }
    }
    let mut found = children.remove(&std::process::id()).unwrap_or_default();
    let mut next = 0;
    while let Some(pid) = found.get(next).map(|process| process.pid) {
        found.extend(children.remove(&pid).unwrap_or_default());
        next += 1;
    }
    found
}
