//! The token that every TCP request needs.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use axum::extract::{Query, Request, State};
use axum::http::header::{ACCEPT, AUTHORIZATION, COOKIE, SET_COOKIE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use uuid::Uuid;

use super::headers::with_common_headers;
use super::page;
use crate::sys::file;
use crate::text::fingerprint;

const MAX_FILE_BYTES: u64 = 4 << 10;
const COOKIE_SECONDS: u32 = 30 * 86_400;
const REFUSAL: &str = "A token is needed: send it as a bearer token, or open /?token=TOKEN once.\n";

pub struct Token {
    secret: String,
    is_generated: bool,
}

impl Token {
    pub fn read(path: &Path) -> Result<Self> {
        let cannot = || format!("cannot read the token in {}", path.display());
        let text = file::read_text(path, MAX_FILE_BYTES).with_context(cannot)?;
        let text = text.context("there is no such file").with_context(cannot)?;
        let secret = text.trim().to_owned();
        ensure!(
            !secret.is_empty() && secret.bytes().all(|byte| byte.is_ascii_graphic()),
            "{} must hold one token: ASCII letters, digits and punctuation, with no spaces",
            path.display()
        );
        Ok(Self { secret, is_generated: false })
    }

    pub fn generate() -> Self {
        Self { secret: Uuid::new_v4().simple().to_string(), is_generated: true }
    }

    /// The end of the URL to print. A token from a file stays out of the journal.
    pub fn query(&self) -> String {
        if self.is_generated { format!("?token={}", self.secret) } else { String::new() }
    }

    /// Browsers share a host's cookies among its ports, so each token has its own name.
    fn cookie(&self) -> String {
        let digest = fingerprint(format!("cookie {}", self.secret));
        format!("claude-hooks-{}={}", &digest[..8], &digest[8..])
    }

    /// People paste a token as it is, so its `&`, `%` and `+` may stand for themselves.
    fn is_in_query(&self, uri: &Uri) -> bool {
        let pasted = uri.query().and_then(|query| query.strip_prefix("token="));
        let query = Query::<HashMap<String, String>>::try_from_uri(uri).unwrap_or_default();
        // A `+` is decoded as a space, which no token holds.
        let decoded = query.get("token").map(|given| given.replace(' ', "+"));
        pasted.into_iter().chain(decoded.as_deref()).any(|given| same(given, &self.secret))
    }

    fn is_in(&self, headers: &HeaderMap) -> bool {
        let values =
            |name| headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
        let is_bearer = |(scheme, token): (&str, &str)| {
            scheme.eq_ignore_ascii_case("bearer") && same(token.trim(), &self.secret)
        };
        let mut cookies = values(COOKIE).flat_map(|cookies| cookies.split(';'));
        values(AUTHORIZATION).filter_map(|value| value.split_once(' ')).any(is_bearer)
            || cookies.any(|cookie| same(cookie.trim(), &self.cookie()))
    }
}

/// Compares digests, so that the time taken says nothing about the secret.
fn same(given: &str, secret: &str) -> bool {
    fingerprint(given) == fingerprint(secret)
}

/// A token in the URL earns a cookie, so that a browser needs it only once.
pub async fn require(State(token): State<Arc<Token>>, request: Request, next: Next) -> Response {
    if token.is_in_query(request.uri()) {
        // With no Path, it is for the folder that the browser sees, behind a proxy too.
        let cookie =
            format!("{}; Max-Age={COOKIE_SECONDS}; HttpOnly; SameSite=Lax", token.cookie());
        ([(SET_COOKIE, cookie)], next.run(request).await).into_response()
    } else if token.is_in(request.headers()) {
        next.run(request).await
    } else {
        // The page holds no data, and has the form that asks for the token.
        let body = if wants_page(&request) { page::response() } else { REFUSAL.into_response() };
        let body = with_common_headers(body).await;
        (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], body).into_response()
    }
}

fn wants_page(request: &Request) -> bool {
    let accepted = request.headers().get(ACCEPT).and_then(|value| value.to_str().ok());
    request.uri().path() == "/" && accepted.is_some_and(|types| types.contains("text/html"))
}
