//! Whether a round got anywhere: a work tree, a plan's count or a tool call that is new to the loop.
//!
//! Each tool call adds a line to one file, which the round's end reads and empties. Another
//! file holds a number for each thing that the loop has seen.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::io;

use serde::{Deserialize, Serialize};

use super::record::Evidence;
use super::store::LoopFolder;
use crate::claude::event::Tool;
use crate::claude::tool_call::ToolCall;
use crate::proof::survey::Survey;
use crate::sys::file;
use crate::text;
use crate::workspace::TreeId;

/// Room for half a million calls in a round, and for eight million in a loop.
const MAX_BYTES: u64 = 64 << 20;

/// What a round did in place of progress.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rut {
    NoTool,
    /// These three name the tool.
    Repeat(String),
    Failure(String),
    Refusal(String),
    /// The work tree is back in an earlier state.
    FlipFlop,
    PlanMode,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Headway {
    /// `None` if there was progress.
    pub rut: Option<Rut>,
    pub has_scheduled: bool,
}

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
pub fn end_round(folder: &LoopFolder, evidence: &Evidence, survey: &Survey) -> io::Result<Headway> {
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
    Ok(Headway {
        rut: (!is_new).then(|| if has_changed { Rut::FlipFlop } else { rut_of(&lines) }),
        has_scheduled: lines.iter().any(|line| line.stage == Stage::Scheduled),
    })
}

fn tree(survey: &Survey) -> Option<&TreeId> {
    survey.checkpoint.as_ref()?.tree.get().ok()
}

fn marks(survey: &Survey) -> impl Iterator<Item = u64> + use<> {
    fn mark(thing: impl Hash) -> u64 {
        BuildHasherDefault::<DefaultHasher>::default().hash_one(thing)
    }
    let plan = survey.plan.as_ref().filter(|plan| plan.done > 0);
    tree(survey).map(mark).into_iter().chain(plan.map(|plan| mark(plan.done)))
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

fn rut_of(lines: &[Line]) -> Rut {
    let has_run = |line: &&Line| matches!(line.stage, Stage::Ran(_) | Stage::Failed(_));
    let answered: HashSet<u64> = lines.iter().filter(has_run).map(|line| line.call).collect();
    let last = |wanted: &dyn Fn(&Line) -> bool| {
        Some(lines.iter().rfind(|line| wanted(line))?.tool.clone())
    };
    last(&|line| !answered.contains(&line.call))
        .map(Rut::Refusal)
        .or_else(|| last(&|line| matches!(line.stage, Stage::Failed(_))).map(Rut::Failure))
        .or_else(|| last(&|_| true).map(Rut::Repeat))
        .unwrap_or(Rut::NoTool)
}
