//! A socket between two of one user's processes. It has a name but no file, so it leaves
//! nothing behind, and a sandbox with a network of its own cannot reach it.

use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};

/// Listens under a new name, and gives that name.
pub fn listen() -> io::Result<(UnixListener, String)> {
    let name = format!("claude-hooks-{}", uuid::Uuid::new_v4());
    Ok((UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?)?, name))
}

pub fn accept(listener: &UnixListener) -> io::Result<UnixStream> {
    of_this_user(listener.accept()?.0)
}

pub fn connect(name: &str) -> io::Result<UnixStream> {
    of_this_user(UnixStream::connect_addr(&SocketAddr::from_abstract_name(name)?)?)
}

/// With no file there is no mode, so anyone can connect, or listen under a name that is free.
fn of_this_user(stream: UnixStream) -> io::Result<UnixStream> {
    match rustix::net::sockopt::socket_peercred(&stream)?.uid == rustix::process::geteuid() {
        true => Ok(stream),
        false => Err(io::ErrorKind::PermissionDenied.into()),
    }
}
