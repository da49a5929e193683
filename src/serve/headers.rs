//! The headers that every answer has.

use axum::http::header;
use axum::response::{IntoResponse, Response};

pub async fn with_common_headers(response: Response) -> impl IntoResponse {
    let headers = [
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
    ];
    (headers, response)
}
