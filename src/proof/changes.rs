//! What has changed in the repository since a loop began, for the reviewer.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::survey::{Checkpoint, Survey};
use super::{EvidenceFolder, Exhibits, Job};
use crate::text;
use crate::workspace::Checkout;

const DIFF_TIMEOUT: Duration = Duration::from_secs(30);
const DIFF_BYTES: usize = 40_000;
const REWORDINGS_BYTES: usize = 10_000;

/// Equal for equal work. `None` if that cannot be told.
pub(super) fn fingerprint(work_folder: &Path, survey: &Survey) -> Option<String> {
    let tree = survey.checkpoint.as_ref()?.tree.get().ok()?;
    // A goal may be about commits, or about a proof's file that git ignores.
    let reflog = Checkout::around(work_folder)?.reflog_path();
    let commits = reflog.metadata().map(|reflog| reflog.len()).ok();
    Some(text::fingerprint(serde_json::to_vec(&(tree, commits, &survey.files)).ok()?))
}

pub(super) fn describe(job: &Job<'_>, exhibits: &Exhibits<'_>) -> String {
    let described = match &exhibits.survey.checkpoint {
        Some(checkpoint) => since_checkpoint(job, checkpoint),
        None => Err(anyhow!("the loop has no checkpoints, as when it is not in a git repository")),
    };
    let files = match described {
        Ok(text) if text.is_empty() => "Nothing has changed.".into(),
        Ok(text) => text,
        Err(cause) => format!("What the agent changed is unknown, so read the files: {cause}"),
    };
    files + &reworded_items(job, exhibits.survey).unwrap_or_default()
}

/// The plan's file no longer says what was asked, and the diff may not have it.
fn reworded_items(job: &Job<'_>, survey: &Survey) -> Option<String> {
    let items = EvidenceFolder(job.subject.folder.clone()).plan().items(survey.plan.as_ref()?);
    let rewordings = items.into_iter().filter_map(|item| item.rewording);
    let list: String =
        rewordings.map(|it| format!("\n- was: {}\n  now: {}", it.was, it.now)).collect();
    let opening =
        "The agent has reworded these items of the plan. The old words are what was asked:";
    (!list.is_empty()).then(|| format!("\n\n{opening}{}", text::clip(&list, REWORDINGS_BYTES)))
}

fn since_checkpoint(job: &Job<'_>, Checkpoint { base, tree, .. }: &Checkpoint) -> Result<String> {
    let unknown = |cause: &str| anyhow!("{cause}");
    let (from, to) = (base.get().map_err(unknown)?, tree.get().map_err(unknown)?);
    let checkpoints = EvidenceFolder(job.subject.folder.clone()).checkpoints();
    Ok(checkpoints.summary(from, to, DIFF_BYTES, DIFF_TIMEOUT)?)
}
