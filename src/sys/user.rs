//! Who we run as, what we may write, and who may use what we make.

use std::io;
use std::os::unix::net::UnixListener;
use std::path::Path;

use nix::sys::stat::{Mode, umask};
use nix::unistd::{AccessFlags, access, getuid};

pub fn id() -> u32 {
    getuid().as_raw()
}

pub fn may_write_file(path: &Path) -> bool {
    access(path, AccessFlags::W_OK).is_ok()
}

/// Fails with the reason why no file can be made in `folder`.
pub fn check_may_create_in(folder: &Path) -> io::Result<()> {
    Ok(access(folder, AccessFlags::W_OK | AccessFlags::X_OK)?)
}

/// A socket that no other user can open, from its first moment.
/// This changes the umask for that moment, so call it before any thread starts.
pub fn bind_private_socket(path: &Path) -> io::Result<UnixListener> {
    let usual = umask(Mode::from_bits_truncate(0o177));
    let socket = UnixListener::bind(path);
    umask(usual);
    socket
}
