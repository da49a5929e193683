//! What each path answers.

use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderName, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use futures_util::StreamExt;

use super::feed::Feed;
use super::{metrics, page, token};
use crate::status::{Observer, StatusView};
use crate::sys::{clock, log};

struct Service {
    observer: Mutex<Observer>,
    feed: Feed,
    state_dir: PathBuf,
}

pub fn all(observer: Observer, feed: Feed, state_dir: PathBuf) -> Router {
    Router::new()
        .route("/", get(index))
        .route("/status", get(status))
        .route("/events", get(events))
        .route("/metrics", get(gauges))
        .route("/healthz", get("ok\n"))
        .fallback((
            StatusCode::NOT_FOUND,
            "There are /, /status, /events, /metrics and /healthz.\n",
        ))
        .layer(axum::middleware::map_response(with_common_headers))
        .with_state(Arc::new(Service { observer: Mutex::new(observer), feed, state_dir }))
}

async fn with_common_headers(response: Response) -> impl IntoResponse {
    let headers = [
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
    ];
    (headers, response)
}

async fn index() -> impl IntoResponse {
    let nonce = token::random_hex();
    ([(header::CONTENT_SECURITY_POLICY, page::policy(&nonce))], Html(page::html(&nonce)))
}

async fn status(State(service): State<Arc<Service>>) -> Result<impl IntoResponse, Failure> {
    let json = look(service, |_, view| Ok(serde_json::to_string(&view)? + "\n")).await?;
    Ok(([(header::CONTENT_TYPE, "application/json")], json))
}

async fn gauges(State(service): State<Arc<Service>>) -> Result<impl IntoResponse, Failure> {
    let render = |service: &Service, view| {
        let now = clock::now();
        let errors = log::errors_since(&service.state_dir, now.checked_sub(metrics::RECENT)?);
        Ok(metrics::render(&view, errors.len(), now))
    };
    Ok(([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], look(service, render).await?))
}

/// Not axum's `Sse`, which would copy the view once for each client.
async fn events(State(service): State<Arc<Service>>) -> impl IntoResponse {
    let headers = [
        (header::CONTENT_TYPE, "text/event-stream"),
        // Else nginx holds the events back.
        (HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    (headers, Body::from_stream(service.feed.events().map(Ok::<_, Infallible>)))
}

/// Takes a fresh view, away from the thread that serves: tmux or a disk can be slow.
async fn look(
    service: Arc<Service>,
    render: fn(&Service, StatusView) -> Result<String>,
) -> Result<String> {
    let work = move || {
        let view = service.observer.lock().unwrap_or_else(PoisonError::into_inner).view();
        render(&service, view)
    };
    tokio::task::spawn_blocking(work).await?
}

struct Failure(anyhow::Error);

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (StatusCode::INTERNAL_SERVER_ERROR, format!("{:#}\n", self.0)).into_response()
    }
}
