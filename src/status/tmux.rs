//! Asking tmux which of its sessions holds a pane. Hooks only note the pane.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::survey::Survey;
use crate::session::activity::Pane;
use crate::sys;
use crate::sys::child::{self, Exit, Finished, Keep, Limits};

const LIMITS: Limits<'_> =
    Limits { timeout: Duration::from_secs(1), keep: Keep::Start(4 << 20), abort: None };

impl Pane {
    pub fn from_variables(var: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let (tmux, id) = (var("TMUX")?, var("TMUX_PANE")?);
        // `socket,pid,session`, and the socket's path may hold commas.
        let mut parts = tmux.rsplitn(3, ',').skip(1);
        let server = parts.next()?.parse().ok()?;
        Some(Self { socket: parts.next()?.into(), server, id })
    }

    /// The tmux session that holds it.
    pub fn channel(&self) -> Option<String> {
        let mut servers = Servers::default();
        servers.refresh([self.clone()].into(), false);
        Some(servers.place_of(self)?.channel.clone())
    }

    /// Makes it the one that its session shows. False if tmux refuses.
    pub fn select(&self) -> bool {
        self.obeys(&["select-window", "-t", &self.id, ";", "select-pane", "-t", &self.id])
    }

    /// Takes a client of its server there. False if there is none.
    pub fn switch_client(&self) -> bool {
        self.obeys(&["switch-client", "-t", &self.id])
    }

    fn obeys(&self, args: &[&str]) -> bool {
        run_tmux(&self.socket, args).is_some_and(|finished| finished.succeeded())
    }

    pub fn screen(&self) -> Option<String> {
        let finished = run_tmux(&self.socket, &["capture-pane", "-p", "-t", &self.id])?;
        Some(String::from_utf8_lossy(&finished.stdout).into())
    }
}

#[derive(Clone, Debug)]
pub struct PaneInfo {
    pub channel: String,
    pub window: u32,
    /// The process that the pane was started with.
    pub pid: u32,
}

type Panes = HashMap<Pane, PaneInfo>;

/// The panes of the user's default server, and of every server that holds a session.
#[derive(Default)]
pub struct Servers(Survey<HashSet<Pane>, Panes>);

impl Servers {
    pub fn refresh(&mut self, wanted: HashSet<Pane>, will_return: bool) {
        self.0.refresh(wanted, will_return, list_panes);
    }

    pub fn place_of(&self, pane: &Pane) -> Option<&PaneInfo> {
        self.0.facts.get(pane)
    }

    pub fn panes(&self) -> impl Iterator<Item = (&Pane, &PaneInfo)> {
        self.0.facts.iter()
    }
}

fn list_panes(wanted: &HashSet<Pane>, mut earlier: Panes) -> Panes {
    let format = "#{session_id} #{pid} #{pane_id} #{pane_pid} #{window_index} #{session_name}";
    let sockets = wanted.iter().map(|pane| pane.socket.clone()).chain([default_socket()]);
    let mut panes = Panes::new();
    for socket in sockets.collect::<BTreeSet<_>>() {
        match run_tmux(&socket, &["list-panes", "-a", "-F", format]) {
            Some(answer) if answer.succeeded() => panes.extend(parse(&socket, &answer.stdout)),
            // A server that is slow has not lost its sessions.
            Some(Finished { exit: Exit::TimedOut(_), .. }) => {
                panes.extend(earlier.extract_if(|pane, _| pane.socket == socket));
            }
            _ => {}
        }
    }
    panes
}

fn default_socket() -> PathBuf {
    let user = sys::user::id();
    let under = |base: &str| Path::new(base).join(format!("tmux-{user}/default"));
    let socket = match sys::var("TMUX_TMPDIR") {
        Some(base) => under(&base),
        // Nix's `programs.tmux.secureSocket` sets the variable to this in shells, but not in a service.
        None => Some(under(&format!("/run/user/{user}")))
            .filter(|socket| socket.exists())
            .unwrap_or_else(|| under("/tmp")),
    };
    // As tmux spells it in `$TMUX`.
    socket.canonicalize().unwrap_or(socket)
}

fn run_tmux(socket: &Path, args: &[&str]) -> Option<Finished> {
    socket.metadata().ok().filter(|file| file.file_type().is_socket())?;
    let mut tmux = Command::new("tmux");
    // `-u`: a service has no locale, and tmux would print `café` as `caf_`.
    tmux.arg("-u").arg("-S").arg(socket).args(args);
    child::run(tmux, &[], &LIMITS).ok()
}

/// A pane that is in several sessions belongs to the oldest, so that grouping a new one
/// with it moves nothing.
fn parse(socket: &Path, listing: &[u8]) -> HashMap<Pane, PaneInfo> {
    let pane = |line: &str| {
        let mut words = line.strip_prefix('$')?.splitn(6, ' ');
        let session: u64 = words.next()?.parse().ok()?;
        let (server, id) = (words.next()?.parse().ok()?, words.next()?.into());
        let (pid, window) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
        let channel = words.next()?.into();
        Some((
            session,
            (Pane { socket: socket.into(), server, id }, PaneInfo { channel, window, pid }),
        ))
    };
    let mut panes: Vec<_> = String::from_utf8_lossy(listing).lines().filter_map(pane).collect();
    panes.sort_by_key(|(session, _)| *session);
    panes.into_iter().rev().map(|(_, pane)| pane).collect()
}
