//! What each path answers.

use std::convert::Infallible;
use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use futures_util::StreamExt;
use serde::Serialize;
use tokio::sync::Mutex;

use super::disclosure::Disclosure;
use super::feed::Feed;
use super::headers::with_common_headers;
use super::{metrics, page};
use crate::loops::{Loop, find};
use crate::report::{ReadablePatch, Report};
use crate::status::{Observer, StatusView};
use crate::storage::Store;
use crate::sys::{clock, log};
use crate::text::redact::redact;

struct Service {
    observer: Arc<Mutex<Observer>>,
    /// Locked, so that one report is made at a time.
    reports: Arc<Mutex<()>>,
    feed: Feed,
    store: Store,
    disclosure: Disclosure,
}

pub fn all(observer: Observer, feed: Feed, store: Store, disclosure: Disclosure) -> Router {
    let (observer, reports) = (Arc::new(Mutex::new(observer)), Arc::default());
    Router::new()
        .route("/", get(index))
        .route("/status", get(status))
        .route("/events", get(events))
        .route("/loops/{id}", get(report))
        .route("/loops/{id}/diff", get(diff))
        .route("/metrics", get(gauges))
        .route("/healthz", get("ok\n"))
        .fallback((
            StatusCode::NOT_FOUND,
            "There are /, /status, /events, /loops/ID, /loops/ID/diff, /metrics and /healthz.\n",
        ))
        .layer(axum::middleware::map_response(with_common_headers))
        .with_state(Arc::new(Service { observer, reports, feed, store, disclosure }))
}

async fn index() -> impl IntoResponse {
    page::response()
}

async fn status(State(service): State<Arc<Service>>) -> Result<impl IntoResponse, Failure> {
    let json = look(service, |_, view| Ok(serde_json::to_string(&view)? + "\n")).await?;
    Ok(([(header::CONTENT_TYPE, "application/json")], json))
}

async fn report(
    State(service): State<Arc<Service>>,
    Path(id): Path<String>,
) -> Result<Response, Failure> {
    about_loop(service, id, |service, found| {
        json(&service.disclosure.of_report(Report::of(&service.store, found)?))
    })
    .await
}

async fn diff(
    State(service): State<Arc<Service>>,
    Path(id): Path<String>,
) -> Result<Response, Failure> {
    about_loop(service, id, |service, found| match service.disclosure.serves_text() {
        true => json(&ReadablePatch::of(&service.store, found)?),
        false => Ok((StatusCode::FORBIDDEN, "A diff needs status.details.\n").into_response()),
    })
    .await
}

/// Answers away from the thread that serves, as git can be slow.
async fn about_loop(
    service: Arc<Service>,
    id: String,
    answer: fn(&Service, &Loop) -> Result<Response>,
) -> Result<Response, Failure> {
    let turn = service.reports.clone().lock_owned().await;
    let work = move || {
        let _turn = turn;
        match id.parse().ok().map(|id| find::by_id(&service.store, &id)).transpose()?.flatten() {
            Some(found) => answer(&service, &found),
            None => Ok((StatusCode::NOT_FOUND, "No loop has that id.\n").into_response()),
        }
    };
    Ok(tokio::task::spawn_blocking(work).await.map_err(anyhow::Error::from)??)
}

fn json(value: &impl Serialize) -> Result<Response> {
    let text = serde_json::to_string(value)? + "\n";
    Ok(([(header::CONTENT_TYPE, "application/json")], text).into_response())
}

async fn gauges(State(service): State<Arc<Service>>) -> Result<impl IntoResponse, Failure> {
    let render = |service: &Service, view| {
        let now = clock::now();
        let errors = log::errors_since(service.store.root(), now.checked_sub(metrics::RECENT)?);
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
    let mut observer = service.observer.clone().lock_owned().await;
    let work = move || render(&service, service.disclosure.of_view(observer.view()?));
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
        let cause = redact(&format!("{:#}\n", self.0)).into_owned();
        (StatusCode::INTERNAL_SERVER_ERROR, cause).into_response()
    }
}
