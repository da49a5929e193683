//! The files of one loop.

use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::old_formats;
use crate::loops::history::HistoryEntry;
use crate::loops::{Loop, LoopId, Spec, wording};
use crate::proof::EvidenceFolder;
use crate::storage::Store;
use crate::sys::file::{self, Durability};
use crate::sys::record::{self, Record, Unparsed, Unreadable};

pub struct LoopFolder {
    pub path: PathBuf,
}

/// Part of a loop's history.
#[derive(Default)]
pub struct History {
    pub entries: Vec<HistoryEntry>,
    /// Lines that are damaged, or from a later release.
    pub unreadable: u32,
}

impl LoopFolder {
    pub fn of(store: &Store, id: &LoopId) -> Self {
        Self { path: store.loops_dir().join(id.as_str()) }
    }

    pub fn record_path(&self) -> PathBuf {
        self.path.join("loop.json")
    }

    /// The whole of a task that is too long to restate.
    pub fn brief_path(&self) -> PathBuf {
        self.path.join("task.md")
    }

    /// What the agent is told when it gets a new context.
    pub fn handover_path(&self) -> PathBuf {
        self.path.join("handover.md")
    }

    pub fn meter_path(&self) -> PathBuf {
        self.path.join("meter.json")
    }

    /// The tool calls of the running round.
    pub fn calls_path(&self) -> PathBuf {
        self.path.join("calls.jsonl")
    }

    pub fn repeats_path(&self) -> PathBuf {
        self.path.join("repeats.json")
    }

    /// What was last learnt of the subscription.
    pub fn usage_path(&self) -> PathBuf {
        self.path.join("usage.json")
    }

    pub fn seen_path(&self) -> PathBuf {
        self.path.join("seen")
    }

    pub(super) fn unsaved_stop_path(&self) -> PathBuf {
        self.path.join("unsaved-stop")
    }

    pub fn evidence(&self) -> EvidenceFolder {
        EvidenceFolder(self.path.clone())
    }

    /// For a draft that will not be started.
    pub fn discard(&self) {
        let _ = std::fs::remove_dir_all(&self.path);
    }

    fn history_path(&self) -> PathBuf {
        self.path.join("history.jsonl")
    }

    /// A record of an earlier format stays as it is on disk until the loop next changes.
    pub fn load(&self) -> Result<Option<Loop>, Unreadable> {
        let parse = |file: Unparsed<'_>| match file.version < Loop::VERSION {
            true => old_formats::from_format_2(&file),
            false => file.parse(),
        };
        Unparsed::read(&self.record_path())?.map(parse).transpose()
    }

    pub(super) fn save(&self, current: &Loop) -> Result<()> {
        if !current.is_job() {
            return record::save(&self.record_path(), current);
        }
        // A job goes on by itself after a power cut, so its budget has to outlast one.
        file::sync(&self.history_path()).context("cannot write the loop's history")?;
        record::save_with(&self.record_path(), current, Durability::Synced)?;
        file::sync(&self.path).context("cannot write the loop's record")
    }

    pub(super) fn write_brief(&self, spec: &Spec) -> Result<()> {
        let Some(brief) = wording::model::overflow(spec) else { return Ok(()) };
        let path = self.brief_path();
        file::write_atomic(&path, brief.as_bytes(), 0o600, Durability::Ordered)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// Adds `entries` after the `valid` bytes, and gives the new length.
    pub(super) fn add_history(&self, valid: Option<u64>, entries: &[HistoryEntry]) -> Result<u64> {
        let mut lines = Vec::new();
        for entry in entries {
            serde_json::to_writer(&mut lines, entry)?;
            lines.push(b'\n');
        }
        let path = self.history_path();
        file::append_after(&path, valid.unwrap_or(u64::MAX), &lines)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// The entries from byte `start` up to what `current` vouches for.
    pub fn history(&self, start: u64, current: &Loop) -> Result<History> {
        let path = self.history_path();
        let read = || {
            let (mut file, _) = file::open_regular(&path)?;
            file.seek(SeekFrom::Start(start))?;
            let length = current.history_bytes.unwrap_or(u64::MAX).saturating_sub(start);
            let mut history = History::default();
            for line in BufReader::new(file.take(length)).split(b'\n') {
                match serde_json::from_slice(&line?) {
                    Ok(mut entry) => {
                        old_formats::complete_entry(&mut entry, history.entries.last());
                        history.entries.push(entry);
                    }
                    Err(_) => history.unreadable += 1,
                }
            }
            std::io::Result::Ok(history)
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }
}
