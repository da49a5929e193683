//! What Claude Code gives the command that draws its status line.

use std::path::Path;

use anyhow::{Context, Result};

use super::SessionId;
use super::json::Object;
use super::transcript::{self, Usage};
use crate::sys::clock::Timestamp;

pub const MAX_BYTES: usize = 1 << 20;

#[derive(Debug)]
pub struct Input {
    pub session_id: Option<SessionId>,
    /// Of the whole window, as in `status`. Claude Code's own percentage can differ.
    pub context_percent: Option<u8>,
    pub cache_expires_at: Option<Timestamp>,
}

impl Input {
    /// What the input does not say comes from the transcript, which lags.
    pub fn read(json: &[u8]) -> Result<Self> {
        let fields = Object::parse(json)
            .context("expected the JSON that Claude Code gives its status line, on stdin")?;
        let written = fields.text("transcript_path").and_then(|path| Usage::read(Path::new(&path)));
        let window = fields.object("context_window");
        let usage = match transcript::input_tokens(&window.object("current_usage")) {
            // 2.1.220 gives the sum of an answer's requests.
            given if given == 0 || written.is_some_and(|usage| usage.input_tokens == given) => {
                written
            }
            given => Some(Usage {
                context_tokens: given,
                input_tokens: given,
                requested_at: None,
                cache_lifetime: None,
            }),
        };
        let size = window.get("context_window_size").filter(|&size| size > 0);
        // Older versions say nothing of the cache.
        let expiry = fields.object("prompt_cache").get("expires_at");
        let expiry = expiry.and_then(|seconds| Timestamp::from_second(seconds).ok());
        Ok(Self {
            session_id: fields.text("session_id").and_then(|id| id.try_into().ok()),
            context_percent: usage.zip(size).map(|(usage, size)| usage.percent_of(size)),
            cache_expires_at: expiry.or_else(|| written?.cache_expires_at()),
        })
    }
}
