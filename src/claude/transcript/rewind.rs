//! Noticing `/rewind`. It fires no event and writes nothing: the only sign is that the next
//! prompt's line in the transcript names an earlier line as its parent. That line is written
//! after the prompt's hook, so a rewind can be seen only later in the turn.

use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::REACH;
use crate::claude::json::Object;
use crate::sys::clock::Timestamp;
use crate::sys::file;
use crate::sys::tail::Tail;

/// Where the transcript ended when a prompt came.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bookmark(u64);

impl Bookmark {
    pub fn at_end_of(transcript: &Path) -> Option<Self> {
        Some(Self(transcript.metadata().ok()?.len()))
    }

    /// Whether that prompt went back to before `time`. `None` while its line is not written.
    pub fn went_back_before(self, time: Timestamp, transcript: &Path) -> Option<bool> {
        let parent = self.parent_of_prompt(transcript)?;
        let mut has_skipped = false;
        for line in Tail::before(transcript, self.0, REACH).ok()? {
            let Ok(fields) = Object::parse(&line) else { continue };
            let (Some(id), Some(at)) = (fields.text("uuid"), fields.get::<Timestamp>("timestamp"))
            else {
                continue;
            };
            // What a compaction has kept is older than the lines around it.
            if fields.get("isCompactSummary") == Some(true) && parent.is_some() {
                break;
            }
            if parent.as_ref() == Some(&id) || (at < time && has_skipped) {
                return Some(at < time && has_skipped);
            }
            has_skipped |= at >= time;
        }
        Some(parent.is_none() && has_skipped)
    }

    /// The parent of the first line since, which the first line of a conversation lacks.
    fn parent_of_prompt(self, transcript: &Path) -> Option<Option<String>> {
        let (mut file, _) = file::open_regular(transcript).ok()?;
        file.seek(SeekFrom::Start(self.0)).ok()?;
        let mut written_since = Vec::new();
        for line in BufReader::new(file.take(REACH)).split(b'\n').map_while(Result::ok) {
            let Ok(fields) = Object::parse(&line) else { continue };
            let Some(id) = fields.text("uuid") else { continue };
            let parent = fields.text("parentUuid").or_else(|| fields.text("logicalParentUuid"));
            // The last turn's final lines may have come after the bookmark.
            written_since.push((id, parent));
            if fields.text("type").as_deref() == Some("user") {
                return oldest_ancestor(written_since);
            }
        }
        None
    }
}

/// Follows the last of `lines` back to the parent that is not among them.
fn oldest_ancestor(mut lines: Vec<(String, Option<String>)>) -> Option<Option<String>> {
    let (_, parent) = lines.pop()?;
    let step_back = |wanted: Option<String>, (id, parent): (String, Option<String>)| {
        if wanted.as_ref() == Some(&id) { parent } else { wanted }
    };
    Some(lines.into_iter().rev().fold(parent, step_back))
}
