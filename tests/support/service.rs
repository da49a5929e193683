//! `claude-hooks serve`, and just enough of an HTTP client to ask it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use serde_json::{Value, json};

use super::{BINARY, Home, Output, Running, Session, Signal, until_some};

const PATIENCE: Option<Duration> = Some(Duration::from_secs(90));

pub struct Service {
    pub process: Running,
    /// As it was printed: a socket's path, or a URL.
    pub location: String,
}

impl Service {
    #[track_caller]
    pub fn start(home: &Home, args: &[&str]) -> Self {
        Self::from_command(home.command(BINARY).arg("serve").args(args))
    }

    #[track_caller]
    pub fn from_command(command: &mut Command) -> Self {
        let process = Running::start(command, "");
        let location = until_some("the service to listen", || {
            assert!(process.is_running(), "the service has exited");
            Some(process.stdout().strip_prefix("Listening on ")?.split_once('\n')?.0.to_owned())
        });
        Self { process, location }
    }

    /// A socket's path, or `host:port`.
    pub fn address(&self) -> &str {
        self.location
            .strip_prefix("http://")
            .map_or(&self.location, |url| url.split('/').next().unwrap())
    }

    pub fn get(&self, path: &str, headers: &[&str]) -> Response {
        request(self.address(), &format!("GET {path}"), headers)
    }

    pub fn stop(self) -> Output {
        self.process.signal(Signal::TERM);
        self.process.finish()
    }
}

impl Home {
    /// Swaps the live records for a link to itself, which stops root too. Gives the undoing.
    pub fn make_sessions_unreadable(&self) -> impl Fn() + use<> {
        let (live, aside) = (self.state().join("live"), self.state().join("aside"));
        std::os::unix::fs::symlink("live", &aside).unwrap();
        let swap = move || renameat_with(CWD, &live, CWD, &aside, RenameFlags::EXCHANGE).unwrap();
        swap();
        swap
    }
}

impl Session {
    #[track_caller]
    pub fn ask_to_run(&self, command: &str) {
        let call = json!({ "tool_name": "Bash", "tool_input": { "command": command } });
        self.send("PermissionRequest", call);
    }
}

/// `line` is a method and a path. HTTP/1.0 keeps the answer free of chunks.
pub fn request(address: &str, line: &str, headers: &[&str]) -> Response {
    let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
    let request = format!("{line} HTTP/1.0\r\n{headers}\r\n");
    let stream: Box<dyn Read + Send> = if address.starts_with('/') {
        let mut stream = UnixStream::connect(address).unwrap();
        stream.set_read_timeout(PATIENCE).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        Box::new(stream)
    } else {
        let mut stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(PATIENCE).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        Box::new(stream)
    };
    let (mut body, mut head) = (BufReader::with_capacity(64 << 10, stream), String::new());
    while body.read_line(&mut head).unwrap() > "\r\n".len() {}
    Response {
        status: head.split(' ').nth(1).unwrap().parse().unwrap(),
        head,
        body,
        line: String::new(),
    }
}

pub struct Response {
    pub status: u16,
    pub head: String,
    body: BufReader<Box<dyn Read + Send>>,
    line: String,
}

impl Response {
    pub fn text(mut self) -> String {
        let (started, mut text) = (Instant::now(), String::new());
        while self.read_line(started) {
            text.push_str(&self.line);
        }
        text
    }

    /// False at the end. A stream's heartbeat would keep the socket's own timeout away.
    fn read_line(&mut self, started: Instant) -> bool {
        assert!(Some(started.elapsed()) < PATIENCE, "gave up waiting for the service");
        self.line.clear();
        self.body.read_line(&mut self.line).unwrap() > 0
    }

    pub fn json(self) -> Value {
        serde_json::from_str(&self.text()).unwrap()
    }

    /// The JSON of the next view in a stream of events, or `None` at its end.
    pub fn next_view(&mut self) -> Option<&str> {
        let started = Instant::now();
        while self.read_line(started) {
            if self.line.starts_with("data: {") {
                return self.line.strip_prefix("data: ");
            }
        }
        None
    }

    #[track_caller]
    pub fn view_where(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        let mut views = std::iter::from_fn(|| serde_json::from_str(self.next_view()?).ok());
        views.find(wanted).expect("the stream has ended")
    }
}
