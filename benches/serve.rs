//! `cargo bench --bench serve`: `status` and the service, with 500 sessions.

#![allow(clippy::unwrap_used, reason = "a panic fails the benchmark")]

#[path = "../tests/support/mod.rs"]
mod support;

use std::io::{Read, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;

use self::support::{BINARY, Home, Service, Session, Tmux, answer_line, read, write};

const SESSIONS_PER_CHANNEL: usize = 5;
const CLIENT_COUNTS: [usize; 2] = [10, 100];
const CHANGES: usize = 100;
const STATUS_RUNS: usize = 50;
const QUIET: Duration = Duration::from_secs(10);

/// Each session has a process, a pane, a session file and a transcript, and one in ten a loop.
struct Host {
    sessions: Vec<Session>,
    _tmux: Tmux,
    home: Home,
}

impl Host {
    fn with(count: usize) -> Self {
        let home = Home::new();
        let tmux = Tmux::new(&home, "default");
        let mut sessions = Vec::new();
        for channel in 0..count / SESSIONS_PER_CHANNEL {
            let pane = tmux.channel(&format!("channel-{channel}"));
            sessions.extend((0..SESSIONS_PER_CHANNEL).map(|_| pane.session()));
        }
        for (index, session) in sessions.iter().enumerate() {
            session.report("busy", 0, json!({}));
            session.prompt(if index % 10 == 9 { "/persist mend the parser" } else { "go" });
            session.append_transcript(&answer_line(120_000, "1h", 5));
            session.tool("Read", json!({}));
        }
        assert_eq!(home.states().len(), count);
        Self { sessions, _tmux: tmux, home }
    }
}

/// Starts the binary for us. A fork of this process, which has two threads for each session,
/// would take longer than what is measured.
struct Launcher(Child);

impl Launcher {
    fn new(home: &Home) -> Self {
        let mut shell = home.with_env("BINARY", BINARY).command("sh");
        Self(shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap())
    }

    fn time(&mut self, arguments: &str) -> Duration {
        let line = format!("\"$BINARY\" {arguments} >/dev/null; echo $?\n");
        let (started, mut code) = (Instant::now(), [0; 2]);
        self.0.stdin.as_mut().unwrap().write_all(line.as_bytes()).unwrap();
        self.0.stdout.as_mut().unwrap().read_exact(&mut code).unwrap();
        assert_eq!(&code, b"0\n");
        started.elapsed()
    }
}

fn main() {
    // The rig holds two pipes for each session.
    let most = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most }).unwrap();
    println!("load average: {}", read("/proc/loadavg").split(' ').next().unwrap());
    let (small, large) = (Host::with(50), Host::with(500));

    let [mut few, mut many] = [&small, &large].map(|host| Launcher::new(&host.home));
    let runs = (0..STATUS_RUNS).map(|_| (few.time("status"), many.time("status")));
    let (few, many): (Vec<_>, Vec<_>) = runs.unzip();
    let (few, many) = (percentile(&few, 50), percentile(&many, 50));
    println!("status, 50 sessions:  {few:.1?}");
    println!("status, 500 sessions: {many:.1?} ({:.1}×)", many.div_duration_f64(few));
    drop(small);

    let service = Service::start(&large.home, &[]);
    let pid = service.process.pid();
    for clients in CLIENT_COUNTS {
        let (delays, cpu) = time_changes(&service, &large.sessions[0], clients);
        let [median, p95, worst] = [50, 95, 100].map(|rank| percentile(&delays, rank));
        println!("from the hook's start to the last of {clients} clients:");
        println!("  median {median:.1?}, 95th percentile {p95:.1?}, worst {worst:.1?}");
        println!("  the service's CPU for each change: {:.1?}", cpu / CHANGES as u32);
    }

    assert_eq!(service.get("/status", &[]).status, 200);
    let status = read(format!("/proc/{pid}/status"));
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    println!("peak memory: {}", peak.trim());

    // Long enough for the thread that answered to retire.
    thread::sleep(Duration::from_secs(12));
    let before = cpu_time(pid);
    thread::sleep(QUIET);
    println!("CPU in {QUIET:?} with no client: {:?}", cpu_time(pid) - before);

    let _client = service.get("/events", &[]);
    thread::sleep(Duration::from_secs(1));
    let before = cpu_time(pid);
    thread::sleep(QUIET);
    println!("CPU in {QUIET:?} with a client and no change: {:.0?}", cpu_time(pid) - before);
}

/// Opens and closes a dialog, and times each until every client has read the new view.
/// Also gives the CPU time that the service took.
fn time_changes(service: &Service, session: &Session, clients: usize) -> (Vec<Duration>, Duration) {
    let (sender, arrivals) = mpsc::channel();
    let mut launcher = Launcher::new(&session.home);
    for (index, name) in ["PermissionRequest", "PostToolUse"].into_iter().enumerate() {
        let event = session.event(name, json!({ "tool_name": "Bash" }));
        write(session.home.dir().join(format!("event-{index}")), event.to_string());
    }
    thread::scope(|scope| {
        for _ in 0..clients {
            let (mut events, sender) = (service.get("/events", &[]), sender.clone());
            events.next_view().unwrap();
            scope.spawn(move || {
                for change in 0..CHANGES {
                    // A waiting session is the first in the view.
                    while events.next_view().unwrap()[..150].contains("waiting")
                        != (change % 2 == 0)
                    {}
                    sender.send(Instant::now()).unwrap();
                }
            });
        }
        let time = |change: usize| {
            // Out of step with the service's own once-a-second look.
            thread::sleep(Duration::from_millis(137));
            let started = Instant::now();
            launcher.time(&format!("hook < ~/event-{}", change % 2));
            arrivals.iter().take(clients).max().unwrap() - started
        };
        let before = cpu_time(service.process.pid());
        let delays = (0..CHANGES).map(time).collect();
        (delays, cpu_time(service.process.pid()) - before)
    })
}

fn percentile(samples: &[Duration], rank: usize) -> Duration {
    let mut sorted = samples.to_vec();
    sorted.sort();
    sorted[(sorted.len() - 1) * rank / 100]
}

/// Of all its threads, also those that have ended, in ticks of 10 ms.
fn cpu_time(pid: u32) -> Duration {
    let statistics = read(format!("/proc/{pid}/stat"));
    let user_and_system = statistics.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2);
    user_and_system.map(|ticks| Duration::from_millis(10) * ticks.parse().unwrap()).sum()
}
