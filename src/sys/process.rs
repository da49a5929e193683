//! A process as its pid, start time and boot, so that a reused pid is never mistaken for it.

use std::hash::{Hash, Hasher};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    /// Clock ticks from boot to the process's start.
    pub start: u64,
    pub boot: String,
    /// The pid namespace in which it has that pid. Format 1 did not note that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<u64>,
}

impl PartialEq for Process {
    fn eq(&self, other: &Self) -> bool {
        (self.pid, self.start, &self.boot) == (other.pid, other.start, &other.boot)
    }
}

impl Hash for Process {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.pid, self.start).hash(hasher);
    }
}

/// From a link such as `pid:[4026531836]`.
static NAMESPACE: LazyLock<Option<u64>> = LazyLock::new(|| {
    let link = std::fs::read_link("/proc/self/ns/pid").ok()?;
    link.to_str()?.strip_prefix("pid:[")?.strip_suffix(']')?.parse().ok()
});

static BOOT_ID: LazyLock<String> =
    LazyLock::new(|| read_proc(Path::new("/proc/sys/kernel/random/boot_id")).unwrap_or_default());

fn read_proc(path: &Path) -> Option<String> {
    use std::io::Read;
    let mut buffer = [0; 1024];
    let length = std::fs::File::open(path).ok()?.read(&mut buffer).ok()?;
    Some(String::from_utf8_lossy(&buffer[..length]).trim().to_owned())
}

fn in_proc(pid: u32, name: &str) -> PathBuf {
    format!("/proc/{pid}/{name}").into()
}

/// What we use of `/proc/PID/stat`.
struct Stat {
    state: char,
    parent: u32,
    group: u32,
    /// The group that has the keyboard on its terminal, if it has one.
    foreground: Option<u32>,
    start: u64,
}

impl Stat {
    fn of(pid: u32) -> Option<Self> {
        let stat = read_proc(&in_proc(pid, "stat"))?;
        // The name, in parentheses, may itself hold spaces and parentheses.
        let mut fields = stat.rsplit_once(") ")?.1.split(' ');
        Some(Self {
            state: fields.next()?.parse().ok()?,
            parent: fields.next()?.parse().ok()?,
            group: fields.next()?.parse().ok()?,
            foreground: fields.nth(2)?.parse().ok(),
            start: fields.nth(13)?.parse().ok()?,
        })
    }
}

/// A zombie does not count.
fn start_of(pid: u32) -> Option<u64> {
    Stat::of(pid).filter(|stat| !matches!(stat.state, 'Z' | 'X')).map(|stat| stat.start)
}

/// The file that process `pid` runs.
pub fn program_of(pid: u32) -> Option<PathBuf> {
    std::fs::read_link(in_proc(pid, "exe")).ok()
}

/// The content of the running binary, even if its file has been replaced or removed.
pub fn read_own_binary() -> std::io::Result<Vec<u8>> {
    std::fs::read("/proc/self/exe")
}

/// Our own binary with `argument`, out of reach of a signal to our own group.
pub(super) fn own_binary(argument: &str) -> Command {
    let mut command = Command::new("/proc/self/exe");
    command.arg0("claude-hooks").arg(argument).current_dir("/").process_group(0);
    // Whoever reads our output would otherwise wait for it.
    command.stdout(Stdio::null()).stderr(Stdio::null());
    command
}

/// Our own binary with `arguments`, which is to call [`leave_terminal`].
pub fn own_daemon(arguments: &[&str]) -> Command {
    let mut command = Command::new("/proc/self/exe");
    command.arg0("claude-hooks").args(arguments).current_dir("/");
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

/// Closing the terminal, or a Ctrl-C in it, no longer reaches this process.
pub fn leave_terminal() {
    let _ = rustix::process::setsid();
}

impl Process {
    /// The process that has this pid now.
    pub fn find(pid: u32) -> Option<Self> {
        Some(Self { pid, start: start_of(pid)?, boot: BOOT_ID.clone(), namespace: *NAMESPACE })
    }

    pub fn current() -> Option<Self> {
        Self::find(std::process::id())
    }

    pub fn all() -> impl Iterator<Item = Self> {
        let entries = super::file::list(Path::new("/proc"));
        entries.filter_map(|path| Self::find(super::file::named_after(&path, "")?))
    }

    /// The pid of its parent, and its process group.
    pub fn parent_and_group(&self) -> Option<(u32, u32)> {
        Stat::of(self.pid).map(|stat| (stat.parent, stat.group))
    }

    /// The leader of the group that has the keyboard on the terminal of process `pid`.
    pub fn in_foreground_of(pid: u32) -> Option<Self> {
        Self::find(Stat::of(pid)?.foreground?)
    }

    pub fn name(&self) -> Option<String> {
        read_proc(&in_proc(self.pid, "comm"))
    }

    /// As in `pts/3`.
    pub fn terminal(&self) -> Option<String> {
        let input = std::fs::read_link(in_proc(self.pid, "fd/0")).ok()?;
        let name = input.to_str()?.strip_prefix("/dev/")?;
        (name.starts_with("pts/") || name.starts_with("tty")).then(|| name.into())
    }

    /// As after Ctrl-Z.
    pub fn is_suspended(&self) -> bool {
        Stat::of(self.pid).is_some_and(|stat| stat.state == 'T')
    }

    pub fn cwd(&self) -> Option<PathBuf> {
        std::fs::read_link(in_proc(self.pid, "cwd")).ok()
    }

    pub fn arguments(&self) -> Vec<String> {
        let all = std::fs::read(in_proc(self.pid, "cmdline")).unwrap_or_default();
        String::from_utf8_lossy(&all).split_terminator('\0').map(String::from).collect()
    }

    /// Looks up variables in the environment that the process was started with.
    pub fn variables(&self) -> impl Fn(&str) -> Option<String> + use<> {
        let all = std::fs::read(in_proc(self.pid, "environ")).unwrap_or_default();
        move |name| {
            let mut entries = all.split(|&byte| byte == 0);
            let value =
                entries.find_map(|entry| entry.strip_prefix(name.as_bytes())?.strip_prefix(b"="));
            Some(String::from_utf8_lossy(value?).into())
        }
    }

    pub fn is_alive(&self) -> bool {
        start_of(self.pid) == Some(self.start) && self.boot == *BOOT_ID
    }

    /// Whether it is on the other side of a sandbox or a container, where its pid means nothing.
    pub fn is_out_of_sight(&self) -> bool {
        self.boot == *BOOT_ID
            && self.namespace.zip(*NAMESPACE).is_some_and(|(its, ours)| its != ours)
    }

    /// Unlike `!is_alive()`, this is false for one that cannot be seen from here.
    pub fn has_ended(&self) -> bool {
        !self.is_alive() && !self.is_out_of_sight()
    }

    /// A descriptor that becomes readable when this process ends. `None` if it has
    /// ended already, or the kernel has no pidfd.
    pub fn pidfd(&self) -> Option<OwnedFd> {
        let pid = Pid::from_raw(self.pid.try_into().ok()?).filter(|_| !self.is_out_of_sight())?;
        let pidfd = pidfd_open(pid, PidfdFlags::empty()).ok()?;
        // Checked after the open: from then on the descriptor cannot change its target.
        self.is_alive().then_some(pidfd)
    }

    /// Sends SIGTERM to exactly this process, or to none.
    pub fn terminate(&self) {
        self.signal(Signal::TERM);
    }

    pub fn kill(&self) {
        self.signal(Signal::KILL);
    }

    /// Rings its [`Bell`](super::wait::Bell), and tells whether that worked. A process that
    /// has none ignores this signal.
    pub fn ring(&self) -> bool {
        self.signal(Signal::URG)
    }

    pub(super) fn signal(&self, signal: Signal) -> bool {
        self.pidfd().is_some_and(|pidfd| pidfd_send_signal(pidfd, signal).is_ok())
    }
}
