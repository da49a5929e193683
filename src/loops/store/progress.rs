//! Whether a round got anywhere: a work tree, a plan's count or a tool call that is new to the loop.
//!
//! Each tool call adds a line to one file, which the round's end reads and empties. Another
//! file holds a number for each thing that the loop has seen.

use std::collections::HashSet;
use std::io;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::folder::LoopFolder;
use crate::claude::hooks::event::Tool;
use crate::claude::hooks::tool_call::ToolCall;
use crate::loops::state::{Evidence, NoProgress, RoundProgress};
use crate::proof::survey::Survey;
use crate::sys::file;
use crate::text;
use crate::workspace::TreeId;

/// Room for half a million calls in a round, and for eight million in a loop.
const MAX_BYTES: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
struct Line {
    tool: String,
    call: u64,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    /// With no result after it, the call was refused.
    Asked,
    Scheduled,
    Ran(u64),
    Failed(u64),
}

pub fn note_request(folder: &LoopFolder, tool: &Tool, call: &ToolCall<'_>) -> io::Result<()> {
    note(folder, tool, call, if tool.schedules.is_some() { Stage::Scheduled } else { Stage::Asked })
}

pub fn note_result(folder: &LoopFolder, tool: &Tool, call: &ToolCall<'_>) -> io::Result<()> {
    let stage = if call.has_failed() { Stage::Failed } else { Stage::Ran };
    note(folder, tool, call, stage(call.outcome()))
}

fn note(folder: &LoopFolder, tool: &Tool, call: &ToolCall<'_>, stage: Stage) -> io::Result<()> {
    let line = Line { tool: text::one_line(&tool.name, 80), call: call.identity(), stage };
    let mut json = serde_json::to_vec(&line)?;
    json.push(b'\n');
    file::append(&folder.calls_path(), &json).map(drop)
}

/// Judges the round that has left `survey`, and begins the next.
pub fn end_round(
    folder: &LoopFolder,
    evidence: &Evidence,
    survey: &Survey,
) -> io::Result<RoundProgress> {
    let json = file::read(&folder.calls_path(), MAX_BYTES)?.unwrap_or_default();
    let lines = json.split(|&byte| byte == b'\n');
    let lines: Vec<Line> = lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
    let outcomes = lines.iter().filter_map(|line| match line.stage {
        Stage::Ran(outcome) | Stage::Failed(outcome) => Some(outcome),
        Stage::Asked | Stage::Scheduled => None,
    });
    // The latest survey came after the check, whose own files are not the agent's progress.
    let earlier = [&evidence.start, &evidence.latest].into_iter().flat_map(marks);
    let is_new = remember(folder, earlier.collect(), marks(survey).chain(outcomes))?;
    if !json.is_empty() {
        // Cheaper than removing it, and making it again in the next round.
        file::append_after(&folder.calls_path(), 0, &[])?;
    }
    let has_changed =
        tree(survey).zip(tree(&evidence.latest)).is_some_and(|(now, then)| now != then);
    Ok(RoundProgress {
        lack: (!is_new).then(|| if has_changed { NoProgress::FlipFlop } else { lack_in(&lines) }),
        has_scheduled: lines.iter().any(|line| line.stage == Stage::Scheduled),
    })
}

fn tree(survey: &Survey) -> Option<&TreeId> {
    survey.checkpoint.as_ref()?.tree.get().ok()
}

fn marks(survey: &Survey) -> impl Iterator<Item = u64> + use<> {
    let tree = tree(survey).map(|tree| json!({ "tree": tree }));
    let plan = survey.plan.as_ref().filter(|plan| plan.done > 0);
    let plan = plan.map(|plan| json!({ "plan": plan.done }));
    tree.into_iter().chain(plan).map(|mark| text::short_hash([mark.to_string()]))
}

/// Adds both to what the loop has seen, and tells whether any of `found` was new.
fn remember(
    folder: &LoopFolder,
    earlier: Vec<u64>,
    found: impl Iterator<Item = u64>,
) -> io::Result<bool> {
    let stored = file::read(&folder.seen_path(), MAX_BYTES)?.unwrap_or_default();
    let (whole, _torn) = stored.as_chunks::<8>();
    let mut seen: HashSet<u64> = whole.iter().copied().map(u64::from_le_bytes).collect();
    let mut added: Vec<u64> = earlier.into_iter().filter(|&mark| seen.insert(mark)).collect();
    let known = added.len();
    added.extend(found.filter(|&mark| seen.insert(mark)));
    if !added.is_empty() {
        let bytes: Vec<u8> = added.iter().flat_map(|mark| mark.to_le_bytes()).collect();
        file::append_after(&folder.seen_path(), whole.as_flattened().len() as u64, &bytes)?;
    }
    Ok(added.len() > known)
}

fn lack_in(lines: &[Line]) -> NoProgress {
    let has_run = |line: &&Line| matches!(line.stage, Stage::Ran(_) | Stage::Failed(_));
    let answered: HashSet<u64> = lines.iter().filter(has_run).map(|line| line.call).collect();
    let last = |wanted: &dyn Fn(&Line) -> bool| {
        Some(lines.iter().rfind(|line| wanted(line))?.tool.clone())
    };
    last(&|line| !answered.contains(&line.call))
        .map(NoProgress::Refusal)
        .or_else(|| last(&|line| matches!(line.stage, Stage::Failed(_))).map(NoProgress::Failure))
        .or_else(|| last(&|_| true).map(NoProgress::Repeat))
        .unwrap_or(NoProgress::NoTool)
}
