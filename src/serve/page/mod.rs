//! The page: one document that loads nothing else, and holds no data until its script runs.

use axum::http::header::CONTENT_SECURITY_POLICY;
use axum::response::{Html, IntoResponse, Response};
use uuid::Uuid;

const STYLE: &str =
    concat!(include_str!("style.css"), include_str!("rows.css"), include_str!("report.css"),);
/// One module, so each file can use what the others define.
const SCRIPT: &str = concat!(
    include_str!("elements.js"),
    include_str!("words.js"),
    include_str!("texts.js"),
    include_str!("commands.js"),
    include_str!("link.js"),
    include_str!("token.js"),
    include_str!("sessions.js"),
    include_str!("strip.js"),
    include_str!("report.js"),
    include_str!("diff.js"),
    include_str!("loops.js"),
    include_str!("agenda.js"),
    include_str!("main.js"),
);

pub fn response() -> Response {
    let nonce = Uuid::new_v4().simple().to_string();
    ([(CONTENT_SECURITY_POLICY, policy(&nonce))], Html(html(&nonce))).into_response()
}

fn html(nonce: &str) -> String {
    let style = format!("<style nonce=\"{nonce}\">\n{STYLE}</style>");
    let script = format!("<script type=\"module\" nonce=\"{nonce}\">\n{SCRIPT}</script>");
    include_str!("index.html").replace("<!-- style -->", &style).replace("<!-- script -->", &script)
}

/// A second guard, should users' text ever reach the page as markup.
fn policy(nonce: &str) -> String {
    format!(
        "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; \
         img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'"
    )
}
