//! A snapshot as it is stored, and as `snapshot show --json` prints it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::MAX_TEXT_BYTES;
use super::comm::AgentTask;
use super::open_loop::OpenLoop;
use super::project::{Manifest, TodoFile};
use super::repository::Repository;
use super::trail::{Requests, Work};
use crate::claude::SessionId;
use crate::sys::clock::Timestamp;
use crate::sys::record::{Record, UnknownFields};
use crate::text::redact;

pub const MAX_SUMMARY_BYTES: usize = 256 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Snapshot {
    pub session_id: SessionId,
    /// Counts from 1 within the session.
    pub number: u32,
    pub taken_at: Timestamp,
    /// `manual` or `auto`; `unknown` if it was taken only after the compaction.
    pub trigger: String,
    pub cwd: PathBuf,
    pub workspace_root: PathBuf,
    #[serde(flatten)]
    pub requests: Requests,
    #[serde(flatten)]
    pub work: Work,
    #[serde(rename = "loop")]
    pub open_loop: Option<OpenLoop>,
    pub git: Option<Repository>,
    pub manifests: Vec<Manifest>,
    pub todo_file: Option<TodoFile>,
    pub agent_tasks: Vec<AgentTask>,
    pub environment: BTreeMap<String, String>,
    pub hook_input: Value,
    /// What could not be read, and why.
    pub skipped: Vec<String>,
    /// Claude Code's own, added once the compaction is over.
    pub summary: Option<String>,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

impl Record for Snapshot {
    // The model reads it with a tool that cuts long lines.
    const INDENTED: bool = true;
}

impl Snapshot {
    /// Redacts and bounds every string, so that no field can be forgotten.
    pub(super) fn redacted(self) -> Result<Self> {
        let mut fields = serde_json::to_value(&self)?;
        redact_all(&mut fields);
        // A snapshot is found by these, whatever they look like.
        let Self { session_id, cwd, workspace_root, .. } = self;
        fields["session_id"] = session_id.as_str().into();
        Ok(Self { cwd, workspace_root, ..serde_json::from_value(fields)? })
    }
}

fn redact_all(value: &mut Value) {
    match value {
        Value::String(text) => *text = redact::excerpt(text, MAX_TEXT_BYTES),
        Value::Array(items) => items.iter_mut().for_each(redact_all),
        Value::Object(fields) => fields.values_mut().for_each(redact_all),
        _ => {}
    }
}
