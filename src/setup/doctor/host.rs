//! What the hooks have left behind, and what they need from the machine.

use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use super::{Check, Finding};
use crate::claude::host::env::{self, REVIEWER_MARKER};
use crate::claude::host::session_file::{self, SessionFile};
use crate::setup::plan;
use crate::storage::Store;
use crate::sys::clock::{self, Timestamp};
use crate::sys::paths::in_system;
use crate::sys::process::Process;
use crate::sys::{self, file, log, paths};
use crate::text::{self, duration};

const HOUR: Duration = Duration::from_secs(3600);
/// Socket activation has to start the service first.
const SERVICE_PATIENCE: Duration = Duration::from_secs(5);

pub fn examine(claude_dir: &Path) -> Vec<Finding> {
    let mut findings = match Store::locate() {
        Ok(store) if is_sandboxed(&store) => {
            let unseen = "not tried, as this runs in Claude Code's sandbox; run doctor in a terminal of your own";
            return vec![
                last_hook(&store, claude_dir),
                errors(&store),
                Check("state").ok(unseen),
                Check("service").ok(unseen),
            ];
        }
        Ok(store) => vec![last_hook(&store, claude_dir), errors(&store), state(store.root())],
        Err(why) => vec![Check("state").error(why.to_string(), "set one of them")],
    };
    findings.extend([pidfd(), service()]);
    findings
}

/// The hooks run outside the Bash tool's sandbox, so what it forbids says nothing about them.
fn is_sandboxed(store: &Store) -> bool {
    let session = sys::var(env::SESSION_ID);
    let mut own = store.live_records(|id, _| Some(id) == session.as_deref());
    own.any(|(_, live)| live.process.is_some_and(|process| process.is_out_of_sight()))
}

fn ago(time: Timestamp) -> String {
    format!("{} ago", duration::show(clock::between(time, clock::now())))
}

fn last_hook(store: &Store, claude_dir: &Path) -> Finding {
    const FIX: &str = "start Claude Code, send a prompt, and look again. If nothing has changed, see the \
        findings above, and /hooks in Claude Code: a policy such as allowManagedHooksOnly or disableAllHooks, \
        a folder that is not trusted, and --bare each hide hooks, and one setting of the wrong type \
        makes Claude Code skip its whole file";
    let check = Check("last-hook");
    // A session's record goes when it ends, but each write or removal renews its folder's time.
    let Some(fired) = file::modified_at(&store.live_dir()) else {
        return check.warning("no hook has fired", FIX);
    };
    if let Some(SessionFile { process, cwd, .. }) = session_without_hooks(store, claude_dir) {
        let (pid, cwd) = (process.pid, cwd.display());
        return check.warning(
            format!("no hook has fired in the Claude Code that runs in {cwd} (pid {pid})"),
            FIX,
        );
    }
    match file::modified_at(&session_file::folder(claude_dir)) {
        Some(ran) if clock::between(fired, ran) > HOUR => check.warning(
            format!("Claude Code ran {}, but no hook has fired since {}", ago(ran), ago(fired)),
            FIX,
        ),
        _ => check.ok(format!("a hook fired {}", ago(fired))),
    }
}

fn session_without_hooks(store: &Store, claude_dir: &Path) -> Option<SessionFile> {
    let running =
        file::list(&session_file::folder(claude_dir)).filter_map(|path| SessionFile::read(&path));
    running
        .filter(|session| session.process.variables()(REVIEWER_MARKER).is_none())
        .find(|session| store.live_records(|_, pid| pid == session.process.pid).next().is_none())
}

fn errors(store: &Store) -> Finding {
    let check = Check("hook-errors");
    let yesterday = clock::now().checked_sub(24 * HOUR).unwrap_or(Timestamp::MIN);
    let errors = log::errors_since(store.root(), yesterday);
    let Some(latest) = errors.last() else { return check.ok("none in the last day") };
    let count = text::count(errors.len().try_into().unwrap_or(u32::MAX), "error");
    check.warning(
        format!("{count} in the last day; the latest, {}: {}", ago(latest.at), latest.message),
        format!("mend what it names; all are in {}", log::errors_file(store.root()).display()),
    )
}

fn state(folder: &Path) -> Finding {
    let (check, shown) = (Check("state"), folder.display());
    let fix =
        "make it writable and free some space, or set CLAUDE_HOOKS_STATE_DIR to another folder";
    if let Err(why) = plan::check_folder(&folder.join("record")) {
        return check.error(format!("cannot store anything in {shown}: {why:#}"), fix);
    }
    let Ok(metadata) = folder.metadata() else {
        return check.ok(format!("{shown} will be made by the first hook"));
    };
    // Only a write shows a full disk or a quota.
    if let Err(why) =
        tempfile::tempfile_in(folder).and_then(|mut trial| trial.write_all(&[0; 4096]))
    {
        return check.error(format!("cannot store anything in {shown}: {why}"), fix);
    }
    if metadata.mode() & 0o077 != 0 {
        return check.warning(
            format!("{shown} is open to other users"),
            format!("run `chmod 700 {shown}`"),
        );
    }
    check.ok(shown.to_string())
}

fn pidfd() -> Finding {
    let check = Check("pidfd");
    match Process::current().and_then(|process| process.pidfd()) {
        Some(_) => check.ok("available"),
        None => check.warning(
            "not available, so an old sleeper stays until its timer ends, and a loop may miss its retry",
            "use Linux 5.3 or later with procfs mounted, and allow pidfd_open in a container's seccomp profile",
        ),
    }
}

fn service() -> Finding {
    let check = Check("service");
    let of_host = sys::var("USER").map(|user| in_system(&format!("run/claude-hooks/{user}.sock")));
    let of_user = paths::service_socket();
    let mut failure = None;
    for socket in [of_host, of_user].into_iter().flatten().filter(|socket| socket.exists()) {
        match ask_health(&socket) {
            Ok(()) => return check.ok(format!("answers on {}", socket.display())),
            Err(why) => failure = Some(format!("{} does not answer: {why}", socket.display())),
        }
    }
    match failure {
        None => check.ok("none at its usual sockets; the hooks do not need one"),
        Some(message) => check.warning(message, "run `claude-hooks serve`, or see why its unit failed with `journalctl -t claude-hooks`"),
    }
}

fn ask_health(socket: &Path) -> io::Result<()> {
    let mut stream = UnixStream::connect(socket)?;
    stream.set_read_timeout(Some(SERVICE_PATIENCE))?;
    stream.write_all(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")?;
    let mut status = [0; b"HTTP/1.1 200".len()];
    stream.read_exact(&mut status)?;
    if status.ends_with(b" 200") {
        return Ok(());
    }
    Err(io::Error::other(format!("/healthz gave {}", String::from_utf8_lossy(&status))))
}
