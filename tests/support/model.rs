//! The Messages API on loopback, answered by a test's closures.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, HeaderName, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::script::Content;
use super::{Answer, Kind, Request, merge, until_some, uuid};

type Script = Box<dyn FnMut(&Request) -> Answer + Send>;

#[derive(Default)]
struct Shared {
    scripts: Mutex<HashMap<Kind, Script>>,
    requests: Mutex<Vec<Request>>,
}

pub struct Model {
    pub url: String,
    shared: Arc<Shared>,
    _stops_server_when_dropped: oneshot::Sender<()>,
}

impl Model {
    /// `agent` answers [`Kind::Agent`]. Until [`Model::on`] says otherwise, compactions succeed and reviews fail.
    pub fn start(agent: impl FnMut(&Request) -> Answer + Send + 'static) -> Self {
        let shared = Arc::<Shared>::default();
        let routes = Router::new()
            .route("/v1/messages", post(respond))
            .layer(DefaultBodyLimit::disable())
            .with_state(Arc::clone(&shared));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (stop, stopped) = oneshot::channel();
        runtime.spawn(axum::serve(listener, routes).into_future());
        std::thread::spawn(move || runtime.block_on(stopped));

        let model = Self { url, shared, _stops_server_when_dropped: stop };
        model.on(Kind::Agent, agent);
        model.on(Kind::Review, |_| Answer::error(400));
        model.on(Kind::Compaction, |_| Answer::text("<summary>The work so far.</summary>"));
        model.on(Kind::Errand, |_| Answer::text("{}"));
        model
    }

    /// Sets the script for one kind of request.
    pub fn on(&self, kind: Kind, script: impl FnMut(&Request) -> Answer + Send + 'static) {
        lock(&self.shared.scripts).insert(kind, Box::new(script));
    }

    /// The agent's requests so far.
    pub fn requests(&self) -> Vec<Request> {
        self.requests_of(Kind::Agent)
    }

    pub fn requests_of(&self, kind: Kind) -> Vec<Request> {
        lock(&self.shared.requests).iter().filter(|request| request.kind == kind).cloned().collect()
    }

    /// Waits for the agent's request of this number, counted from 1.
    #[track_caller]
    pub fn request(&self, number: usize) -> Request {
        self.wait(&format!("request {number}"), |request| request.number == number)
    }

    /// Waits for the first of the agent's requests in which `text` is newly said.
    #[track_caller]
    pub fn request_saying(&self, text: &str) -> Request {
        self.wait(&format!("a request that says {text:?}"), |request| request.said().contains(text))
    }

    #[track_caller]
    fn wait(&self, what: &str, wanted: impl Fn(&Request) -> bool) -> Request {
        until_some(what, || {
            lock(&self.shared.requests)
                .iter()
                .find(|request| request.kind == Kind::Agent && wanted(request))
                .cloned()
        })
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert!(!self.shared.scripts.is_poisoned(), "the model's script panicked");
            return;
        }
        for request in
            lock(&self.shared.requests).iter().filter(|request| request.kind != Kind::Errand)
        {
            let said = request.said();
            let end = &said[said.ceil_char_boundary(said.len().saturating_sub(600))..];
            eprintln!("--- {:?} request {} ends:\n{end}", request.kind, request.number);
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

async fn respond(State(shared): State<Arc<Shared>>, headers: HeaderMap, body: Bytes) -> Response {
    let login = ["authorization", "x-api-key"].into_iter().filter_map(|name| headers.get(name));
    let login = login.map(|value| value.to_str().unwrap()).collect();
    let mut request = Request::new(serde_json::from_slice(&body).unwrap(), login);
    {
        let mut requests = lock(&shared.requests);
        request.number = 1 + requests.iter().filter(|earlier| earlier.kind == request.kind).count();
        requests.push(request.clone());
    }
    let Answer { content, usage, gate } =
        lock(&shared.scripts).get_mut(&request.kind).unwrap()(&request);
    let released = async move {
        if let Some(gate) = gate {
            gate.pass().await;
        }
    };
    let (block, delta, stop_reason) = match content {
        Content::Error(status) => {
            released.await;
            return refusal(status);
        }
        Content::UsageLimit(reset) => {
            let mut response = refusal(429);
            let fields = [
                ("status", "rejected"),
                ("reset", &reset.to_string()),
                ("representative-claim", "five_hour"),
                ("overage-status", "rejected"),
            ];
            for (name, value) in fields {
                let name: HeaderName =
                    format!("anthropic-ratelimit-unified-{name}").parse().unwrap();
                response.headers_mut().insert(name, value.parse().unwrap());
            }
            return response;
        }
        Content::Text(text) => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": text }),
            "end_turn",
        ),
        Content::Tool { name, input } => (
            json!({ "type": "tool_use", "id": api_id("toolu"), "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
    };
    let message = json!({
        "type": "message", "role": "assistant", "id": api_id("msg"), "model": request.body["model"],
        "content": [], "stop_reason": null, "usage": usage,
    });
    let opening = event("message_start", json!({ "message": message }))
        + &event("content_block_start", json!({ "index": 0, "content_block": block }));
    let rest = event("content_block_delta", json!({ "index": 0, "delta": delta }))
        + &event("content_block_stop", json!({ "index": 0 }))
        + &event(
            "message_delta",
            json!({ "delta": { "stop_reason": stop_reason }, "usage": usage }),
        )
        + &event("message_stop", json!({}));
    let chunks = stream::iter([opening]).chain(stream::once(async move {
        released.await;
        rest
    }));
    ([("content-type", "text/event-stream")], Body::from_stream(chunks.map(Ok::<_, Infallible>)))
        .into_response()
}

fn api_id(prefix: &str) -> String {
    format!("{prefix}_{}", uuid().replace('-', ""))
}

fn event(name: &str, fields: Value) -> String {
    let mut data = json!({ "type": name });
    merge(&mut data, fields);
    format!("event: {name}\ndata: {data}\n\n")
}

fn refusal(status: u16) -> Response {
    let kind = match status {
        400 => "invalid_request_error",
        401 => "authentication_error",
        429 => "rate_limit_error",
        _ => "api_error",
    };
    let body =
        json!({ "type": "error", "error": { "type": kind, "message": "the script said so" } });
    let headers = [("content-type", "application/json"), ("x-should-retry", "false")];
    (StatusCode::from_u16(status).unwrap(), headers, body.to_string()).into_response()
}
