//! A process as its pid, start time and boot, so that a reused pid is never mistaken for it.

use std::hash::{Hash, Hasher};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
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

/// The file that process `pid` runs.
pub fn program_of(pid: u32) -> Option<PathBuf> {
    std::fs::read_link(format!("/proc/{pid}/exe")).ok()
}

/// The content of the running binary, even if its file has been replaced or removed.
pub fn read_own_binary() -> std::io::Result<Vec<u8>> {
    std::fs::read("/proc/self/exe")
}

impl Process {
    /// The process that has this pid now. A zombie does not count.
    pub fn find(pid: u32) -> Option<Self> {
        let stat = read_proc(Path::new(&format!("/proc/{pid}/stat")))?;
        // The name, in parentheses, may itself hold spaces and parentheses.
        let mut fields = stat.rsplit_once(") ")?.1.split(' ');
        if matches!(fields.next()?, "Z" | "X") {
            return None;
        }
        let start = fields.nth(18)?.parse().ok()?;
        let boot = BOOT_ID.clone();
        Some(Self { pid, start, boot, namespace: *NAMESPACE })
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
        let stat = read_proc(Path::new(&format!("/proc/{}/stat", self.pid)))?;
        let mut numbers = stat.rsplit_once(") ")?.1.split(' ').skip(1).map(str::parse);
        Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
    }

    /// The leader of the group that has the keyboard on the terminal of process `pid`.
    pub fn in_foreground_of(pid: u32) -> Option<Self> {
        let stat = read_proc(Path::new(&format!("/proc/{pid}/stat")))?;
        Self::find(stat.rsplit_once(") ")?.1.split(' ').nth(5)?.parse().ok()?)
    }

    pub fn name(&self) -> Option<String> {
        read_proc(Path::new(&format!("/proc/{}/comm", self.pid)))
    }

    /// As in `pts/3`.
    pub fn terminal(&self) -> Option<String> {
        let input = std::fs::read_link(format!("/proc/{}/fd/0", self.pid)).ok()?;
        let name = input.to_str()?.strip_prefix("/dev/")?;
        (name.starts_with("pts/") || name.starts_with("tty")).then(|| name.into())
    }

    /// As after Ctrl-Z.
    pub fn is_suspended(&self) -> bool {
        let stat = read_proc(Path::new(&format!("/proc/{}/stat", self.pid))).unwrap_or_default();
        stat.rsplit_once(") ").is_some_and(|(_, fields)| fields.starts_with('T'))
    }

    pub fn cwd(&self) -> Option<PathBuf> {
        std::fs::read_link(format!("/proc/{}/cwd", self.pid)).ok()
    }

    pub fn arguments(&self) -> Vec<String> {
        let all = std::fs::read(format!("/proc/{}/cmdline", self.pid)).unwrap_or_default();
        String::from_utf8_lossy(&all).split_terminator('\0').map(String::from).collect()
    }

    /// Looks up variables in the environment that the process was started with.
    pub fn variables(&self) -> impl Fn(&str) -> Option<String> + use<> {
        let all = std::fs::read(format!("/proc/{}/environ", self.pid)).unwrap_or_default();
        move |name| {
            let mut entries = all.split(|&byte| byte == 0);
            let value =
                entries.find_map(|entry| entry.strip_prefix(name.as_bytes())?.strip_prefix(b"="));
            Some(String::from_utf8_lossy(value?).into())
        }
    }

    pub fn is_alive(&self) -> bool {
        Self::find(self.pid).as_ref() == Some(self)
    }

    /// Whether it is on the other side of a sandbox or a container, where its pid means nothing.
    pub fn is_out_of_sight(&self) -> bool {
        self.boot == *BOOT_ID
            && self.namespace.zip(*NAMESPACE).is_some_and(|(its, ours)| its != ours)
    }

    /// Unlike `!is_alive()`, this is false for one that cannot be seen from here.
    pub fn has_ended(&self) -> bool {
        !self.is_out_of_sight() && !self.is_alive()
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

    fn signal(&self, signal: Signal) -> bool {
        self.pidfd().is_some_and(|pidfd| pidfd_send_signal(pidfd, signal).is_ok())
    }
}
