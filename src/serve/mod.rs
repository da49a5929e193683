//! `claude-hooks serve`: the view over HTTP. It writes nothing but `status.dir`.

mod connections;
mod disclosure;
mod feed;
mod headers;
mod listen;
mod metrics;
mod page;
mod routes;
mod token;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::serve::ListenerExt;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;

use disclosure::Disclosure;
pub use listen::Address;

use self::feed::Feed;
use self::listen::Listener;
use self::token::Token;
use crate::status::{Mirror, Observer};
use crate::storage::Store;

/// At shutdown, how long a client has to take the rest of its answer.
const GRACE: Duration = Duration::from_millis(500);

pub struct Options {
    pub addresses: Vec<Address>,
    pub token_file: Option<PathBuf>,
    pub store: Store,
    pub claude_dir: Option<PathBuf>,
    pub status_dir: Option<PathBuf>,
    /// Prints where the service listens.
    pub announce: fn(String) -> Result<()>,
    /// Prints a failure that does not stop the service.
    pub complain: fn(String),
}

/// Serves until SIGTERM or SIGINT.
pub fn run(options: Options) -> Result<()> {
    let token = match &options.token_file {
        Some(path) => Token::read(path)?,
        None => Token::generate(),
    };
    // Before any thread starts: this changes the environment and the umask.
    let (listeners, _socket_files) = listen::open(&options.addresses)?;
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    // One for a view and one for a report, so that a slow report holds up no view.
    let runtime = runtime.enable_all().max_blocking_threads(2).build()?;
    let outcome = runtime.block_on(serve(listeners, Arc::new(token), options));
    runtime.shutdown_background();
    outcome
}

async fn serve(listeners: Vec<Listener>, token: Arc<Token>, options: Options) -> Result<()> {
    let Options { store, claude_dir, status_dir, announce, complain, .. } = options;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let disclosure = Disclosure { claude_dir: claude_dir.clone() };
    let own_store = store.clone();
    let observer = move || Observer::new(own_store.clone(), claude_dir.clone());
    let mirror = status_dir.map(Mirror::new);
    let feed = Feed::start(observer.clone(), mirror, disclosure.clone(), complain)?;
    let routes = routes::all(observer(), feed.clone(), store, disclosure);

    let cap = connections::cap_for_each_of(listeners.len());
    let mut servers = JoinSet::new();
    for listener in listeners {
        announce(format!("Listening on {}", listener.describe(&token)?))?;
        match listener {
            Listener::Unix(socket) => {
                socket.set_nonblocking(true)?;
                let socket = tokio::net::UnixListener::from_std(socket)?;
                servers.spawn(connections::answer(socket, routes.clone(), cap, feed.closed()));
            }
            Listener::Tcp(socket) => {
                socket.set_nonblocking(true)?;
                let socket = tokio::net::TcpListener::from_std(socket)?;
                let socket = socket.tap_io(|stream| drop(stream.set_nodelay(true)));
                let guard = axum::middleware::from_fn_with_state(token.clone(), token::require);
                let guarded = routes.clone().layer(guard);
                servers.spawn(connections::answer(socket, guarded, cap, feed.closed()));
            }
        }
    }
    sd_notify::notify(&[sd_notify::NotifyState::Ready]).context("cannot notify systemd")?;

    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    feed.close();
    let _ = tokio::time::timeout(GRACE, servers.join_all()).await;
    Ok(())
}
