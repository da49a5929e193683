//! The sockets: those that systemd passes, and those that we bind.

use std::io::ErrorKind;
use std::net::{SocketAddr, TcpListener};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, bail};
use listenfd::ListenFd;

use super::token::Token;
use crate::sys;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    Unix(PathBuf),
    Tcp(SocketAddr),
}

impl FromStr for Address {
    type Err = &'static str;

    /// A static binary cannot look up a host's name.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_port = text.bytes().all(|byte| byte.is_ascii_digit());
        if text.contains('/') || !(text.contains(':') || is_port) {
            return Ok(Self::Unix(text.into()));
        }
        let address = text.to_ascii_lowercase().replacen("localhost:", "127.0.0.1:", 1).parse();
        address.map(Self::Tcp).map_err(|_| {
            "expected a socket's path, or an IP address or localhost with a port, as in 127.0.0.1:7411"
        })
    }
}

pub enum Listener {
    Unix(UnixListener),
    Tcp(TcpListener),
}

impl Listener {
    pub fn describe(&self, token: &Token) -> Result<String> {
        Ok(match self {
            Self::Unix(socket) => match socket.local_addr()?.as_pathname() {
                Some(path) => path.display().to_string(),
                None => "a unix socket".into(),
            },
            Self::Tcp(socket) => format!("http://{}/{}", socket.local_addr()?, token.query()),
        })
    }
}

/// A socket file that we made, removed when dropped.
pub struct SocketFile(PathBuf);

impl Drop for SocketFile {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
    }
}

pub fn open(addresses: &[Address]) -> Result<(Vec<Listener>, Vec<SocketFile>)> {
    let mut listeners = inherited()?;
    let mut addresses = addresses.to_vec();
    if listeners.is_empty() && addresses.is_empty() {
        let socket = sys::paths::service_socket()
            .context("XDG_RUNTIME_DIR is not set: give --listen a socket's path or HOST:PORT")?;
        addresses.push(Address::Unix(socket));
    }
    let mut files = Vec::new();
    for address in addresses {
        match address {
            Address::Tcp(address) => {
                let socket = TcpListener::bind(address);
                let socket = socket.with_context(|| format!("cannot listen on {address}"))?;
                listeners.push(Listener::Tcp(socket));
            }
            Address::Unix(path) => {
                let socket = bind_privately(&path);
                let socket =
                    socket.with_context(|| format!("cannot listen on {}", path.display()))?;
                listeners.push(Listener::Unix(socket));
                files.push(SocketFile(path));
            }
        }
    }
    Ok((listeners, files))
}

fn inherited() -> Result<Vec<Listener>> {
    let mut passed = ListenFd::from_env();
    let count = passed.len();
    let take = |index| {
        let listener = match passed.take_unix_listener(index) {
            Ok(socket) => socket.map(Listener::Unix),
            Err(_) => passed.take_tcp_listener(index).ok().flatten().map(Listener::Tcp),
        };
        listener.context("systemd passed a socket that is not a stream: use ListenStream=")
    };
    (0..count).map(take).collect()
}

fn bind_privately(path: &Path) -> Result<UnixListener> {
    if let Ok(existing) = path.symlink_metadata() {
        if !existing.file_type().is_socket() {
            bail!("it exists, and is not a socket");
        }
        match UnixStream::connect(path) {
            Ok(_) => bail!("another service is listening there"),
            // Left by a service that was killed.
            Err(error) if error.kind() == ErrorKind::ConnectionRefused => {
                std::fs::remove_file(path)?
            }
            Err(error) => return Err(error.into()),
        }
    }
    // The socket needs no token, so its mode is its only guard.
    Ok(sys::user::bind_private_socket(path)?)
}
