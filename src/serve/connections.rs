//! Accepting connections, so that clients can hold neither every descriptor nor any for ever.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::{StatusCode, header};
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use crate::sys::descriptors;

const REQUEST_PATIENCE: Duration = Duration::from_secs(5);
/// A refusal waits for the request too, since a client that is cut off first may never read it.
const REFUSAL_PATIENCE: Duration = Duration::from_millis(250);
/// Bounds the memory where the descriptor limit is high.
const MAX_CONNECTIONS: usize = 1024;
const TOO_MANY: &str = "The service has too many connections. Try again in 5 seconds.\n";

/// How many connections each listener serves at once. A flood on one then spares the others.
pub fn cap_for_each_of(listeners: usize) -> usize {
    (descriptors::spare() / 4 / listeners.max(1)).clamp(1, MAX_CONNECTIONS)
}

/// Answers until `closed`, and then finishes the answers that it has begun.
pub async fn answer(
    mut listener: impl Listener,
    routes: Router,
    cap: usize,
    closed: impl Future<Output = ()>,
) {
    let refusal = (StatusCode::SERVICE_UNAVAILABLE, [(header::RETRY_AFTER, "5")], TOO_MANY);
    let refusal = Router::new().fallback(refusal);
    let [served, refused] = [cap, cap.div_ceil(2)].map(|slots| Arc::new(Semaphore::new(slots)));
    let mut connections = JoinSet::new();
    let accept = async {
        loop {
            // It never fails: axum waits out an error.
            let (stream, _) = listener.accept().await;
            let (slot, routes, patience) = match served.clone().try_acquire_owned() {
                Ok(slot) => (Ok(slot), &routes, REQUEST_PATIENCE),
                Err(_) => (refused.clone().acquire_owned().await, &refusal, REFUSAL_PATIENCE),
            };
            let connection = http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(patience)
                // Else a client with no token could keep its slot by asking again and again.
                .keep_alive(false)
                .serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes.clone()));
            connections.spawn(async move {
                let _ = connection.await;
                drop(slot);
            });
            while connections.try_join_next().is_some() {}
        }
    };
    tokio::select! {
        () = accept => {}
        () = closed => {}
    }
    connections.join_all().await;
}
