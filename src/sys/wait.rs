//! Waiting on several things in one poll.

use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use nix::sys::timerfd::{ClockId, Expiration, TimerFd, TimerFlags, TimerSetTimeFlags};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGURG};

use super::process::Process;

/// Which of `fds` can be read. A timeout or a signal leaves them all false.
pub fn readable(fds: &[BorrowedFd<'_>], timeout: Option<Duration>) -> io::Result<Vec<bool>> {
    let watch = |fd: &_| PollFd::from_borrowed_fd(*fd, PollFlags::IN);
    let mut fds: Vec<_> = fds.iter().map(watch).collect();
    let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
    match poll(&mut fds, timeout.as_ref()) {
        Ok(_) | Err(rustix::io::Errno::INTR) => {}
        Err(error) => return Err(error.into()),
    }
    Ok(fds.iter().map(|fd| !fd.revents().is_empty()).collect())
}

/// The reasons to stop waiting: a terminating signal, or the end of Claude Code.
pub struct Abort {
    signals: UnixStream,
    host: Option<OwnedFd>,
}

impl Abort {
    /// From here on, those signals no longer end this process.
    pub fn watch(host: Option<&Process>) -> io::Result<Self> {
        // Not a signalfd: that needs the signals blocked, and every child would inherit the block.
        let (signals, sender) = UnixStream::pair()?;
        for signal in [SIGTERM, SIGINT, SIGHUP] {
            signal_hook::low_level::pipe::register(signal, sender.try_clone()?)?;
        }
        let host = host.and_then(Process::pidfd);
        Ok(Self { signals, host })
    }

    /// For work done on another's behalf: the reason is that either peer has hung up.
    pub fn on_hang_up(client: UnixStream, owner: UnixStream) -> Self {
        Self { signals: client, host: Some(owner.into()) }
    }

    pub fn fds(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        std::iter::once(self.signals.as_fd()).chain(self.host.as_ref().map(AsFd::as_fd))
    }

    pub fn is_requested(&self) -> bool {
        let fds: Vec<_> = self.fds().collect();
        readable(&fds, Some(Duration::ZERO)).is_ok_and(|ready| ready.contains(&true))
    }

    /// Sleeps on a clock that also counts a suspend. False if cut short.
    pub fn sleep(&self, duration: Duration) -> io::Result<bool> {
        self.sleep_unless(duration, None)
    }

    /// As [`Self::sleep`], but `bell` ends it early, which does not count as cutting it short.
    pub fn sleep_unless(&self, duration: Duration, bell: Option<&Bell>) -> io::Result<bool> {
        let timer = TimerFd::new(ClockId::CLOCK_BOOTTIME, TimerFlags::TFD_CLOEXEC)?;
        // Zero would disarm the timer.
        let once = Expiration::OneShot(duration.max(Duration::from_millis(1)).into());
        timer.set(once, TimerSetTimeFlags::empty())?;
        let bell = bell.map(|bell| bell.0.as_fd());
        let fds: Vec<_> = self.fds().chain([timer.as_fd()]).chain(bell).collect();
        while !readable(&fds, None)?.contains(&true) {}
        Ok(!self.is_requested())
    }
}

/// How another process tells this one to look again, with [`Process::ring`].
pub struct Bell(UnixStream);

impl Bell {
    pub fn install() -> io::Result<Self> {
        let (rings, sender) = UnixStream::pair()?;
        rings.set_nonblocking(true)?;
        signal_hook::low_level::pipe::register(SIGURG, sender)?;
        Ok(Self(rings))
    }

    /// Since it was last asked.
    pub fn has_rung(&self) -> bool {
        (&self.0).read(&mut [0; 256]).is_ok()
    }
}

/// Tries `probe` until it finds something, for at most `patience`.
pub fn briefly_for<T>(patience: Duration, mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let started = Instant::now();
    loop {
        match probe() {
            None if started.elapsed() < patience => std::thread::sleep(Duration::from_millis(10)),
            found => return found,
        }
    }
}
