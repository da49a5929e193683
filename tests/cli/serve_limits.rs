//! The service when clients misbehave, or the sessions cannot be read.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit, setrlimit};

use crate::support::*;

const BEARER: [&str; 1] = ["Authorization: Bearer secret"];

/// Under systemd's usual limit on descriptors.
fn service_on_tcp(home: &Home) -> Service {
    home.project_file("token", "secret");
    let line = "ulimit -n 1024; exec claude-hooks serve --listen 127.0.0.1:0 --token-file token";
    Service::from_command(home.command("sh").args(["-c", line]))
}

#[track_caller]
fn read_until_closed(mut stream: TcpStream) {
    stream.set_read_timeout(Some(Duration::from_secs(90))).unwrap();
    stream.read_to_end(&mut Vec::new()).expect("the service keeps the connection");
}

#[test]
fn a_connection_with_no_whole_request_is_closed_and_a_quiet_stream_is_not() {
    let home = Home::new();
    let service = service_on_tcp(&home);
    let mut events = service.get("/events", &BEARER);
    events.next_view().unwrap();
    let unfinished = [
        "",
        "GET /sta",
        "GET /status HTTP/1.1\r\nHost: here\r\n",
        "GET /status HTTP/1.1\r\nContent-Length: 10\r\n\r\n",
    ];
    let streams = unfinished.map(|start| {
        let mut stream = TcpStream::connect(service.address()).unwrap();
        stream.write_all(start.as_bytes()).unwrap();
        stream
    });
    streams.into_iter().for_each(read_until_closed);
    let _session = home.session();
    events.view_where(|view| view["sessions"][0]["state"] == "idle");
}

#[test]
fn a_flood_of_silent_connections_gets_errors_and_never_an_empty_view() {
    let most = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most }).unwrap();
    let home = Home::new();
    let (session, service) = (home.session(), service_on_tcp(&home));
    let mut events = service.get("/events", &BEARER);
    let silent: Vec<_> =
        (0..1030).map(|_| TcpStream::connect(service.address()).unwrap()).collect();
    session.ask("Bash");
    events.view_where(|view| {
        assert_eq!(view["sessions"].as_array().unwrap().len(), 1);
        view["sessions"][0]["state"] == "waiting"
    });
    let served = until_some("the service to recover", || {
        let answer = service.get("/status", &BEARER);
        (answer.status != 503).then_some(answer)
    });
    assert_eq!(served.json()["sessions"][0]["state"], "waiting");
    silent.into_iter().for_each(read_until_closed);
}

#[test]
fn a_client_over_the_cap_is_told_so_and_another_listener_is_spared() {
    let home = Home::new();
    let line = "ulimit -n 64; exec claude-hooks serve --listen $HOME/one --listen $HOME/two";
    let service = Service::from_command(home.command("sh").args(["-c", line]));
    let streams = std::iter::repeat_with(|| service.get("/events", &[]));
    let streams: Vec<_> = streams.take(16).take_while(|answer| answer.status == 200).collect();
    assert_eq!(streams.len(), 4);
    assert_contains(service.get("/status", &[]).text(), "too many connections");
    assert_eq!(request(home.dir().join("two").to_str().unwrap(), "GET /status", &[]).status, 200);
    drop(streams);
    until("a slot", || service.get("/status", &[]).status == 200);
}

#[test]
fn with_no_descriptor_to_read_the_sessions_it_says_so_and_recovers() {
    let home = Home::new();
    let (_session, service) = (home.session(), Service::start(&home, &[]));
    let pid = service.process.pid();
    let is_open = |fd: &u64| std::fs::read_link(format!("/proc/{pid}/fd/{fd}")).is_ok();
    let first_free = (0..).find(|fd| !is_open(fd)).unwrap();
    let only_the_connection =
        Rlimit { current: Some(first_free + 1), ..getrlimit(Resource::Nofile) };
    let usual = prlimit(Pid::from_raw(pid as i32), Resource::Nofile, only_the_connection).unwrap();
    for path in ["/status", "/metrics"] {
        let answer = service.get(path, &[]);
        assert_eq!(answer.status, 500, "{path}");
        assert_contains(answer.text(), "(os error 24)");
    }
    prlimit(Pid::from_raw(pid as i32), Resource::Nofile, usual).unwrap();
    assert_eq!(service.get("/status", &[]).json()["sessions"][0]["state"], "idle");
}

#[test]
fn a_folder_that_cannot_be_read_is_a_failure_in_every_output() {
    let home = Home::new();
    let (_session, service) = (home.session(), Service::start(&home, &[]));
    let mut events = service.get("/events", &[]);
    events.next_view().unwrap();
    let mend = home.make_sessions_unreadable();
    let rest = events.text();
    assert_contains(&rest, "event: failure\ndata: \"cannot read ");
    assert_lacks(&rest, "\"sessions\":[]");
    assert_eq!(service.get("/status", &[]).status, 500);
    assert_contains(home.run(&["status"]).failure(1), "cannot read ");

    mend();
    let view = until_some("a view", || service.get("/events", &[]).next_view().map(String::from));
    assert_contains(view, "\"idle\"");
    assert_eq!(service.stop().stderr.lines().count(), 1);
}
