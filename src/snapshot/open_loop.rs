//! What a snapshot keeps of a loop that has not ended.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::loops::store::LoopFolder;
use crate::loops::{Loop, wording};
use crate::proof::survey::{Checkpoint, Survey, Surveyor};
use crate::proof::{CheckOutput, EvidenceFolder};
use crate::storage::Store;
use crate::workspace;

/// For each call of git. The compaction waits, and its hook has ten seconds in all.
const TIME_LIMIT: Duration = Duration::from_millis(1500);
const FAILURE_LINES: usize = 20;
/// More are only counted.
const MOST_FILES: usize = 1000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct OpenLoop {
    pub name: String,
    pub round: u32,
    /// The reason, if it is paused.
    pub paused: Option<String>,
    pub task: String,
    pub criteria: Option<String>,
    pub check: Option<String>,
    pub goal: Option<String>,
    pub how_to_finish: String,
    /// From the output of the last check, if that failed.
    pub check_failure: Option<String>,
    pub open_plan_items: Vec<String>,
    /// Since the loop's start, from the top of the worktree.
    pub changed_files: Vec<String>,
    pub changed_file_count: usize,
}

impl OpenLoop {
    /// Looks at the work afresh, since a compaction comes in the middle of a round.
    pub fn of(open: &Loop, store: &Store, cwd: &Path, skipped: &mut Vec<String>) -> Self {
        let evidence = LoopFolder::of(store, &open.id).evidence();
        let surveyor = Surveyor {
            evidence,
            demands: open.spec.demands(),
            root: open.workspace_root(),
            work_folder: workspace::working_folder(open.workspace_root(), cwd),
            started_at: open.started_at,
            time_limit: TIME_LIMIT,
        };
        let wanted = Survey { files: None, ..open.evidence().start.clone() };
        let Survey { checkpoint, plan, .. } = surveyor.survey(&wanted, &open.evidence().latest);

        let (evidence, plan) = (surveyor.evidence, plan.unwrap_or_default());
        skipped.extend(plan.problem.as_ref().map(|why| format!("the loop's plan: {why}")));
        let items = evidence.plan().items(&plan).into_iter();
        let changed = checkpoint.and_then(|latest| changed_files(&evidence, &latest, skipped));
        let changed = changed.unwrap_or_default();
        Self {
            name: open.name(),
            round: open.round(),
            paused: open.status().reason().map(String::from),
            task: open.spec.task.clone(),
            criteria: open.spec.criteria.clone(),
            check: open.spec.check.clone(),
            goal: open.spec.goal().map(String::from).filter(|goal| !goal.is_empty()),
            how_to_finish: wording::model::how_to_finish(&open.spec),
            check_failure: CheckOutput::load_from(&evidence.0)
                .map(|output| output.failure(FAILURE_LINES)),
            open_plan_items: items.filter(|item| !item.is_done).map(|item| item.title).collect(),
            changed_file_count: changed.len(),
            changed_files: changed.into_iter().take(MOST_FILES).collect(),
        }
    }
}

fn changed_files(
    evidence: &EvidenceFolder,
    now: &Checkpoint,
    skipped: &mut Vec<String>,
) -> Option<Vec<String>> {
    let mut skip = |why: &str| skipped.push(format!("the loop's changed files: {why}"));
    let [from, to] = [&now.base, &now.tree].map(|tree| tree.get().map_err(&mut skip).ok());
    let changes = evidence.checkpoints().changed_paths(from?, to?, TIME_LIMIT);
    let changes = changes.map_err(|error| skip(&error.to_string())).ok()?;
    Some(changes.iter().map(|path| path.display().to_string()).collect())
}
