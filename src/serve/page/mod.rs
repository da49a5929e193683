//! The page: one document that loads nothing else, and holds no data until its script runs.

use axum::http::header::CONTENT_SECURITY_POLICY;
use axum::response::{Html, IntoResponse, Response};

use super::token::random_hex;

pub fn response() -> Response {
    let nonce = random_hex();
    ([(CONTENT_SECURITY_POLICY, policy(&nonce))], Html(html(&nonce))).into_response()
}

fn html(nonce: &str) -> String {
    let style = format!("<style nonce=\"{nonce}\">\n{}</style>", include_str!("style.css"));
    let script = format!(
        "<script type=\"module\" nonce=\"{nonce}\">\n{}</script>",
        include_str!("script.js")
    );
    include_str!("index.html").replace("<!-- style -->", &style).replace("<!-- script -->", &script)
}

/// A second guard, should users' text ever reach the page as markup.
fn policy(nonce: &str) -> String {
    format!(
        "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; \
         img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'"
    )
}
