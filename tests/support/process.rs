//! Children that cannot hang a test or outlive it.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use rustix::process::{Pid, Signal};
use serde_json::Value;

use super::{until, until_some};

pub fn run(command: &mut Command, stdin: impl AsRef<[u8]>) -> Output {
    Running::start(command, stdin).finish()
}

/// A zombie counts as dead.
pub fn is_alive(pid: u32) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat"))
        .is_ok_and(|stat| stat.rsplit_once(") ").is_some_and(|(_, rest)| !rest.starts_with('Z')))
}

pub fn signal(pid: u32, signal: Signal) {
    let pid = Pid::from_raw(pid.try_into().unwrap()).unwrap();
    rustix::process::kill_process(pid, signal).unwrap();
}

#[derive(Clone, Debug)]
pub struct Output {
    /// `None` after a death by signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Asserts exit 0, and gives stdout.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// Asserts this exit code, and gives stderr.
    #[track_caller]
    pub fn failure(self, code: i32) -> String {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self.stderr
    }

    /// Stdout as JSON, whatever the exit code.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("not JSON ({error}): {self:#?}"),
        }
    }
}

/// A child in the background, killed when dropped.
pub struct Running {
    child: Child,
    name: String,
    stdout: Capture,
    stderr: Capture,
}

impl Running {
    pub fn start(command: &mut Command, stdin: impl AsRef<[u8]>) -> Self {
        let name =
            format!("{:?} {:?}", command.get_program(), command.get_args().collect::<Vec<_>>());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child =
            command.spawn().unwrap_or_else(|error| panic!("cannot start {name}: {error}"));
        let (mut pipe, input) = (child.stdin.take().unwrap(), stdin.as_ref().to_vec());
        // A child may exit without reading its input, so the result is of no interest.
        thread::spawn(move || pipe.write_all(&input));
        let stdout = Capture::of(child.stdout.take().unwrap());
        let stderr = Capture::of(child.stderr.take().unwrap());
        Self { child, name, stdout, stderr }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn is_running(&self) -> bool {
        is_alive(self.pid())
    }

    pub fn signal(&self, which: Signal) {
        signal(self.pid(), which);
    }

    /// What it has printed so far.
    pub fn stdout(&self) -> String {
        self.stdout.text()
    }

    pub fn stderr(&self) -> String {
        self.stderr.text()
    }

    pub fn finish(mut self) -> Output {
        let status =
            until_some(&format!("{} to exit", self.name), || self.child.try_wait().unwrap());
        until(&format!("the children of {} to close its output", self.name), || {
            self.stdout.reader.is_finished() && self.stderr.reader.is_finished()
        });
        Output { code: status.code(), stdout: self.stdout(), stderr: self.stderr() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if thread::panicking() && !(self.stdout() + &self.stderr()).is_empty() {
            eprintln!("--- {} printed:\n{}{}", self.name, self.stdout(), self.stderr());
        }
    }
}

struct Capture {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Capture {
    fn of(mut pipe: impl Read + Send + 'static) -> Self {
        let bytes = Arc::new(Mutex::new(Vec::new()));
        let sink = Arc::clone(&bytes);
        let reader = thread::spawn(move || {
            let mut chunk = [0; 16 * 1024];
            while let Ok(length @ 1..) = pipe.read(&mut chunk) {
                sink.lock().unwrap().extend_from_slice(&chunk[..length]);
            }
        });
        Self { bytes, reader }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock().unwrap()).into_owned()
    }
}
