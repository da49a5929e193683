//! Sending a line of the log to journald, without ever waiting long for it.

use std::io::{self, ErrorKind};
use std::os::unix::net::UnixDatagram;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tracing_journald::{Priority, PriorityMappings};
use tracing_subscriber::layer::SubscriberExt;

use super::{Level, LogLine};
use crate::sys;

/// The only socket that `tracing-journald` writes to.
const USUAL_SOCKET: &str = "/run/systemd/journal/socket";
const IDENTIFIER: &str = "claude-hooks";
const FIELD_PREFIX: &str = "CLAUDE_HOOKS";
/// The longest that a journal which stalls in the middle of a line can hold us up.
const PATIENCE: Duration = Duration::from_millis(100);

/// Fails if there is no journal, or it has stalled.
pub fn send(line: &LogLine) -> io::Result<()> {
    let chosen = sys::var("CLAUDE_HOOKS_JOURNAL_SOCKET");
    let path = chosen.as_deref().unwrap_or(USUAL_SOCKET);
    // Containers have no journal, and a look costs less than a socket.
    std::fs::metadata(path)?;
    let socket = UnixDatagram::unbound()?;
    socket.connect(path)?;
    if path != USUAL_SOCKET {
        socket.set_nonblocking(true)?;
        return socket.send(datagram(line).as_bytes()).map(drop);
    }
    if !has_room(&socket)? {
        return Err(ErrorKind::WouldBlock.into());
    }
    // The layer's socket blocks, and the queue can still fill up. A thread can be left waiting.
    let (sender, outcome) = mpsc::sync_channel(1);
    let line = line.clone();
    thread::Builder::new().spawn(move || sender.send(trace(&line)))?;
    outcome.recv_timeout(PATIENCE).map_err(io::Error::other)?
}

fn has_room(socket: &UnixDatagram) -> io::Result<bool> {
    let mut fds = [PollFd::new(socket, PollFlags::OUT)];
    Ok(poll(&mut fds, Some(&Timespec::default()))? > 0)
}

fn trace(line: &LogLine) -> io::Result<()> {
    let priorities = PriorityMappings {
        info: Priority::Informational,
        debug: Priority::Debug,
        ..PriorityMappings::new()
    };
    let journal = tracing_journald::layer()?
        .with_syslog_identifier(IDENTIFIER.into())
        .with_field_prefix(Some(FIELD_PREFIX.into()))
        .with_priority_mappings(priorities);
    let LogLine { message, session, event, decision, reason, .. } = line;
    let message: &str = message;
    // An event's level must be a constant.
    macro_rules! emit {
        ($level:ident) => {
            tracing::event!(tracing::Level::$level, message, session, event, decision, reason)
        };
    }
    let subscriber = tracing_subscriber::registry().with(journal);
    tracing::subscriber::with_default(subscriber, || match line.level {
        Level::Error => emit!(ERROR),
        Level::Warn => emit!(WARN),
        Level::Info => emit!(INFO),
        Level::Debug => emit!(DEBUG),
    });
    Ok(())
}

/// The same fields in journald's native protocol, for a socket that the layer cannot be given.
fn datagram(line: &LogLine) -> String {
    let LogLine { level, message, session, event, decision, reason, .. } = line;
    let priority = *level as u8;
    let mut datagram =
        format!("SYSLOG_IDENTIFIER={IDENTIFIER}\nPRIORITY={priority}\nMESSAGE={message}\n");
    for (name, value) in
        [("SESSION", session), ("EVENT", event), ("DECISION", decision), ("REASON", reason)]
    {
        datagram.extend(value.as_ref().map(|value| format!("{FIELD_PREFIX}_{name}={value}\n")));
    }
    datagram
}
