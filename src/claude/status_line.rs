//! What Claude Code gives the command that draws its status line.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::SessionId;
use super::json::Object;

pub const MAX_BYTES: usize = 1 << 20;

#[derive(Debug)]
pub struct Input {
    pub session_id: Option<SessionId>,
    pub transcript: Option<PathBuf>,
    pub context_percent: Option<u8>,
    /// In tokens.
    pub context_window: Option<u64>,
}

impl Input {
    pub fn parse(json: &[u8]) -> Result<Self> {
        let fields = Object::parse(json)
            .context("expected the JSON that Claude Code gives its status line, on stdin")?;
        let window = fields.object("context_window");
        let percent: Option<f64> = window.get("used_percentage");
        Ok(Self {
            session_id: fields.text("session_id").and_then(|id| id.try_into().ok()),
            transcript: fields.text("transcript_path").map(PathBuf::from),
            context_percent: percent.map(|percent| percent.clamp(0.0, 100.0) as u8),
            context_window: window.get("context_window_size").filter(|&size| size > 0),
        })
    }
}
