//! The service: its sockets, its token and its routes.

use std::io::Write;
use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixDatagram, UnixListener, UnixStream};
use std::process::Child;
use std::time::Duration;

use serde_json::json;

use crate::support::*;

const ANY_PORT: [&str; 2] = ["--listen", "127.0.0.1:0"];

#[test]
fn by_default_it_serves_a_private_socket_and_writes_nothing() {
    let home = Home::new();
    let service = Service::start(&home, &[]);
    let socket = home.root().join("run/claude-hooks.sock");
    assert_eq!(socket.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(service.get("/healthz", &[]).text(), "ok\n");
    let queue = json!({ "waits_for": null, "detail": null, "unreadable": 0 });
    assert_eq!(
        service.get("/status", &[]).json(),
        json!({ "version": 1, "sessions": [], "channels": {}, "loops": [], "jobs": [], "queue": queue })
    );
    assert_eq!(service.get("/nothing", &[]).status, 404);
    assert_eq!(request(service.address(), "POST /status", &[]).status, 405);
    assert_contains(home.run(&["doctor"]).stdout, "answers on");

    let mut events = service.get("/events", &[]);
    assert_contains(&events.head, "text/event-stream");
    events.next_view().unwrap();
    service.stop().success();
    assert_eq!(events.next_view(), None);
    assert!(!socket.exists() && !home.state().exists());
}

#[test]
fn events_follow_the_sessions_and_a_later_client_gets_no_stale_view() {
    let home = Home::new();
    let service = Service::start(&home, &[]);
    let mut events = service.get("/events", &[]);
    events.view_where(|view| view["sessions"] == json!([]));
    let session = home.session();
    session.ask("Bash");
    let view = events.view_where(|view| view["sessions"][0]["state"] == "waiting");
    assert_eq!((&view, &view), (&service.get("/status", &[]).json(), &home.json(&["status"])));

    drop(events);
    session.interrupt();
    until("the service to stop following", || {
        let descriptors = std::fs::read_dir(format!("/proc/{}/fd", service.process.pid())).unwrap();
        let mut targets = descriptors.filter_map(|it| std::fs::read_link(it.ok()?.path()).ok());
        !targets.any(|target| target.to_string_lossy().contains("inotify"))
    });
    session.prompt("go");
    let mut events = service.get("/events", &[]);
    assert_eq!(events.view_where(|_| true)["sessions"][0]["state"], "busy");
    session.kill();
    events.view_where(|view| view["sessions"] == json!([]));
}

#[test]
fn metrics_count_sessions_loops_the_longest_wait_and_errors() {
    let home = Home::new();
    let (asking, looping) = (home.session(), home.session());
    asking.ask("Bash");
    asking.backdate("/status/since", 70_000);
    looping.prompt("/persist go");
    run(&mut looping.command(&[]), "not an event").success();
    let metrics = Service::start(&home, &[]).get("/metrics", &[]).text();
    for sample in [
        "sessions{state=\"waiting\"} 1\n",
        "sessions{state=\"busy\"} 1\n",
        "sessions{state=\"idle\"} 0\n",
        "loops{state=\"active\"} 1\n",
        "loops{state=\"paused\"} 0\n",
        "longest_wait_seconds 700",
        "recent_errors 1\n",
    ] {
        assert_contains(&metrics, &format!("\nclaude_hooks_{sample}"));
    }
}

#[test]
fn tcp_needs_the_token_that_is_printed() {
    let home = Home::new();
    let service = Service::start(&home, &ANY_PORT);
    let token = service.location.split_once("/?token=").unwrap().1;
    for path in
        ["/", "/status", "/events", "/metrics", "/healthz", "/nothing", "/?token=", "/?token=0"]
    {
        assert_eq!(service.get(path, &[]).status, 401, "{path}");
    }
    for header in ["Authorization: Bearer wrong", "Authorization: Bearer", "Cookie: a=b"] {
        assert_eq!(service.get("/status", &[header]).status, 401, "{header}");
    }
    assert_eq!(service.get("/status", &[&format!("Authorization: bearer {token}")]).status, 200);

    let head = service.get(&format!("/?token={token}"), &[]).head;
    let cookie = head.split_once("set-cookie: ").unwrap().1.split(';').next().unwrap();
    assert_eq!(service.get("/status", &[&format!("Cookie: a=b; {cookie}")]).status, 200);
    assert_lacks(Service::start(&home, &ANY_PORT).location, token);
}

#[test]
fn a_token_file_is_read_as_people_save_it_and_never_printed() {
    let home = Home::new();
    home.project_file("token", "\u{feff}c2Vj+cmV0/=\r\n");
    let service = Service::start(&home, &["--listen", "localhost:0", "--token-file", "token"]);
    assert_eq!(service.get("/status", &["Authorization: Bearer c2Vj+cmV0/="]).status, 200);
    assert_eq!(service.get("/?token=c2Vj+cmV0/=", &[]).status, 200);
    assert_lacks(service.stop().success(), "c2Vj");
}

#[test]
fn what_cannot_be_served_is_refused_with_the_cause() {
    let mut home = Home::new();
    home.project_file("empty", "\n");
    let notes = home.project_file("notes", "mine");
    let running = Service::start(&home, &[]);
    let refusal =
        |home: &Home, args: &[&str], code| home.run(&[&["serve"], args].concat()).failure(code);
    assert_contains(refusal(&home, &[], 1), "another service is listening");
    assert_contains(refusal(&home, &["--listen", "notes"], 1), "not a socket");
    assert_eq!(read(notes), "mine");
    assert_contains(refusal(&home, &["--listen", "7411"], 2), "as in 127.0.0.1:7411");
    assert_contains(refusal(&home, &["--token-file", "empty"], 1), "must hold one token");
    assert_contains(refusal(&home, &["--token-file", "missing"], 1), "no such file");

    // Killed, it leaves its socket behind.
    drop(running);
    assert_eq!(Service::start(&home, &[]).get("/healthz", &[]).status, 200);
    home.remove_env("XDG_RUNTIME_DIR");
    assert_contains(refusal(&home, &[], 1), "give --listen");
}

#[test]
fn it_takes_sockets_from_systemd_and_says_when_it_is_ready() {
    struct Killed(Child);
    impl Drop for Killed {
        fn drop(&mut self) {
            let _ = (self.0.kill(), self.0.wait());
        }
    }
    let home = Home::new();
    home.project_file("token", "secret");
    let (path, notify_path) = (home.root().join("passed"), home.root().join("notify"));
    let (unix, tcp) =
        (UnixListener::bind(&path).unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (port, notify) =
        (tcp.local_addr().unwrap().to_string(), UnixDatagram::bind(&notify_path).unwrap());
    let line = "LISTEN_PID=$$ LISTEN_FDS=2 exec claude-hooks serve --token-file token 3<&0 4>&1 </dev/null >/dev/null";
    let mut shell = home.with_env("NOTIFY_SOCKET", notify_path).command("sh");
    shell.args(["-c", line]).stdin(OwnedFd::from(unix)).stdout(OwnedFd::from(tcp));
    let mut service = Killed(shell.spawn().unwrap());

    let mut message = [0; 64];
    notify.set_read_timeout(Some(Duration::from_secs(90))).unwrap();
    let length = notify.recv(&mut message).unwrap();
    assert_eq!(message[..length].trim_ascii(), b"READY=1");
    assert_eq!(request(path.to_str().unwrap(), "GET /status", &[]).status, 200);
    assert_eq!(request(&port, "GET /status", &[]).status, 401);
    assert_eq!(request(&port, "GET /status", &["Authorization: Bearer secret"]).status, 200);
    signal(service.0.id(), Signal::TERM);
    assert!(service.0.wait().unwrap().success());
    assert!(path.exists() && !home.root().join("run/claude-hooks.sock").exists());
}

#[test]
fn a_slow_client_holds_up_neither_others_nor_the_shutdown() {
    let home = Home::new();
    // Makes each view so large that a few of them fill a socket.
    let mut session = Session::new(&home);
    session.home.set_env("CLAUDE_PROJECT_DIR", format!("/{}", "long".repeat(25_000)));
    let service = Service::start(&home, &[]);
    let _never_reads = service.get("/events", &[]);
    let mut never_finishes = UnixStream::connect(service.address()).unwrap();
    never_finishes.write_all(b"GET /sta").unwrap();
    let mut events = service.get("/events", &[]);
    for _ in 0..8 {
        session.ask("Bash");
        events.view_where(|view| view["sessions"][0]["state"] == "waiting");
        session.interrupt();
        events.view_where(|view| view["sessions"][0]["state"] == "idle");
    }
    service.stop().success();
}

#[test]
fn it_keeps_status_dir_with_no_client_and_survives_one_that_cannot_be_made() {
    let home = Home::new();
    home.user_config("[status]\ndir = '~/dots/now'");
    let obstacle = write(home.dir().join("dots"), "a file");
    let (tmux, service) = (Tmux::new(&home, "one"), Service::start(&home, &[]));
    until("the complaint", || service.process.stderr().contains("status.dir: cannot create"));
    std::fs::remove_file(obstacle).unwrap();
    let (_session, file) = (tmux.channel("api").session(), home.dir().join("dots/now/api.json"));
    until("the channel's file", || file.exists());
    assert_eq!(service.stop().stderr.lines().count(), 1);
    assert!(!file.exists());
}
