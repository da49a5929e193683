//! The page: one document that loads nothing else, and holds no data until its script runs.

pub fn html(nonce: &str) -> String {
    let style = format!("<style nonce=\"{nonce}\">\n{}</style>", include_str!("style.css"));
    let script = format!(
        "<script type=\"module\" nonce=\"{nonce}\">\n{}</script>",
        include_str!("script.js")
    );
    include_str!("index.html").replace("<!-- style -->", &style).replace("<!-- script -->", &script)
}

/// A second guard, should users' text ever reach the page as markup.
pub fn policy(nonce: &str) -> String {
    format!(
        "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; \
         img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'"
    )
}
