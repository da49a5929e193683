//! The log's way to journald. The journal here is always a socket of the test's own.

use std::collections::HashMap;
use std::os::unix::net::UnixDatagram;
use std::path::PathBuf;

use serde_json::json;

use crate::support::*;

/// In a mount namespace with an empty `/run`, makes the usual path lead to the socket `$0`.
const AT_USUAL_PATH: &str = "mount -t tmpfs none /run && mkdir -p /run/systemd/journal && \
    ln -s \"$0\" /run/systemd/journal/socket && unset CLAUDE_HOOKS_JOURNAL_SOCKET";

struct Journal {
    session: Session,
    socket: UnixDatagram,
    path: PathBuf,
    is_at_usual_path: bool,
}

/// A session with a loop, once for each way to name the journal's socket.
fn journals() -> impl Iterator<Item = Journal> {
    [false, true].into_iter().filter_map(|is_at_usual_path| {
        let home = Home::new().with_env("CLAUDE_HOOKS_LOG", "off");
        let trial = run(home.command("unshare").args(["-rm", "sh", "-c", AT_USUAL_PATH]), "");
        if is_at_usual_path && trial.code != Some(0) {
            cannot_run(&format!("no mount namespace: {}", trial.stderr));
            return None;
        }
        let mut session = home.session();
        session.prompt("/persist go");
        let path = home.root().join("journal");
        let socket = UnixDatagram::bind(&path).unwrap();
        socket.set_nonblocking(true).unwrap();
        session.home.set_env("CLAUDE_HOOKS_JOURNAL_SOCKET", &path);
        session.home.set_env("CLAUDE_HOOKS_LOG", "debug");
        Some(Journal { session, socket, path, is_at_usual_path })
    })
}

impl Journal {
    fn hook(&self, input: &str) -> Reply {
        if !self.is_at_usual_path {
            return Reply::of(run(&mut self.session.command(&[]), input));
        }
        let mut unshare = self.session.home.command("unshare");
        let script = format!("{AT_USUAL_PATH} && exec {BINARY} hook");
        Reply::of(run(unshare.args(["-rm", "sh", "-c", &script]).arg(&self.path), input))
    }

    fn stop(&self, message: &str) -> Reply {
        let stop = self.session.event("Stop", json!({ "last_assistant_message": message }));
        self.hook(&stop.to_string())
    }

    fn receive(&self) -> Option<HashMap<String, String>> {
        let mut buffer = [0; 4096];
        let length = self.socket.recv(&mut buffer).ok()?;
        Some(fields(&buffer[..length]))
    }

    fn fill(&self) {
        // One sender's own buffer may fill before the queue does.
        let send_one = || {
            let sender = UnixDatagram::unbound().unwrap();
            sender.set_nonblocking(true).unwrap();
            sender.send_to(b"", &self.path)
        };
        while send_one().is_ok() {}
    }
}

/// Each is `NAME=value`, or the name, a line break, the value's length and the value.
fn fields(mut datagram: &[u8]) -> HashMap<String, String> {
    let text = |bytes: &[u8]| String::from_utf8(bytes.into()).unwrap();
    let mut fields = HashMap::new();
    while let Some(end) = datagram.iter().position(|&byte| byte == b'\n') {
        let line = text(&datagram[..end]);
        datagram = &datagram[end + 1..];
        if let Some((name, value)) = line.split_once('=') {
            fields.insert(name.into(), value.into());
        } else {
            let (length, rest) = datagram.split_first_chunk().unwrap();
            let (value, rest) = rest.split_at(u64::from_le_bytes(*length) as usize);
            fields.insert(line, text(value));
            datagram = &rest[1..];
        }
    }
    fields
}

#[test]
fn each_line_has_its_priority_and_its_fields() {
    for journal in journals() {
        let received = || Vec::from_iter(std::iter::from_fn(|| journal.receive()));
        journal.stop("[[LOOP_BLOCKED which one?]]");
        let mut lines = received();
        journal.hook("not an event");
        lines.extend(received());
        let with = |name: &str, value: &str| {
            let found = lines.iter().find(|line| line.get(name).is_some_and(|had| had == value));
            found.unwrap_or_else(|| panic!("no {name}={value} in {lines:?}"))
        };
        assert_eq!(with("MESSAGE", "event received")["PRIORITY"], "7");
        assert!(!with("PRIORITY", "3").contains_key("CLAUDE_HOOKS_DECISION"));
        for (name, value) in [
            ("SYSLOG_IDENTIFIER", "claude-hooks"),
            ("PRIORITY", "6"),
            ("MESSAGE", "loop: paused (blocked)"),
            ("CLAUDE_HOOKS_SESSION", &journal.session.id),
            ("CLAUDE_HOOKS_EVENT", "Stop"),
            ("CLAUDE_HOOKS_REASON", "blocked"),
        ] {
            assert_eq!(with("CLAUDE_HOOKS_DECISION", "paused")[name], value);
        }
        let state = journal.session.home.state();
        assert_eq!(read(state.join("errors.jsonl")).lines().count(), 1);
    }
}

#[test]
fn a_stalled_journal_stalls_no_session_and_the_line_goes_to_the_file() {
    for journal in journals() {
        // With one place left, the queue fills up in the middle of a line.
        for free_places in [0, 1] {
            journal.fill();
            (0..free_places).for_each(|_| drop(journal.receive()));
            let log = write(journal.session.home.state().join("log.jsonl"), "");
            assert!(journal.stop("more").continues());
            assert_contains(read(log), r#""level":"info""#);
        }
    }
}
