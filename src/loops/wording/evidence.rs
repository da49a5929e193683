//! What the user is told of the plan, the test files and the work tree.

use super::replay;
use crate::loops::rules::Objection;
use crate::loops::{Cause, Loop, Spec, Verdict};
use crate::proof::files::Change;
use crate::proof::replay::{Replay, Tree};
use crate::proof::survey::{Known, PlanStanding};
use crate::text;

const MAX_FILES_NAMED: usize = 4;
pub(super) const PATH_BYTES: usize = 100;

/// "a.py (removed), check.sh and 3 more"
pub(super) fn file_list(changes: &[Change], unlisted: usize) -> String {
    let named = changes.iter().take(MAX_FILES_NAMED).map(|change| change.describe(PATH_BYTES));
    let more = match changes.len().saturating_sub(MAX_FILES_NAMED) + unlisted {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    named.collect::<Vec<_>>().join(", ") + &more
}

/// Sentences for the line that says how a loop has ended or paused. Each starts with a space.
pub fn for_outcome(current: &Loop) -> String {
    let latest = &current.evidence().latest;
    let mut sentences = Vec::new();
    sentences.extend(latest.plan.as_ref().map(plan_in_figures));
    sentences.extend(changed_tests(current));
    let failed =
        |replay: &&Replay| current.verdict().is_some() && replay.verdict() == Verdict::TestsChanged;
    if let Some(replay) = current.evidence().replay.as_deref().filter(failed) {
        let quote = |who, text: &str| format!("{who}: \"{}\"", text::one_line(text, 200));
        let output = replay.run_on(Tree::OriginalTests).filter(|run| !run.last_lines.is_empty());
        let output = output.map(|run| replay::summary(&run.last_lines).join(" / "));
        sentences.extend(output.map(|output| quote("The original tests say", &output)));
        let answer = current.evidence().explanation();
        sentences.extend(answer.map(|said| quote("The agent says", said)));
    }
    let caution = match latest.changed_files() {
        [] => "",
        _ => ", where a test that you had not committed counts as changed",
    };
    let worktree = current.evidence().worktree();
    sentences
        .extend(worktree.map(|folder| format!("The work is in {}{caution}.", folder.display())));
    sentences.iter().map(|sentence| format!(" {sentence}")).collect()
}

/// "Plan 5/8, 2 reworded, 1 set aside."
fn plan_in_figures(plan: &PlanStanding) -> String {
    let counts = [(plan.reworded(), "reworded"), (plan.unanswered().count(), "set aside")];
    let counts = counts.iter().filter(|(count, _)| *count > 0);
    let counts: String = counts.map(|(count, what)| format!(", {count} {what}")).collect();
    format!("Plan {}/{}{counts}.", plan.done, plan.total)
}

/// `None` if the original tests pass too, which shows that the changes are harmless.
fn changed_tests(current: &Loop) -> Option<String> {
    let (evidence, protect_tests) = (current.evidence(), current.spec.protect_tests);
    // An earlier claim's replay says nothing of the tests as they are now.
    let is_replayed = current.causes().iter().any(|cause| matches!(cause, Cause::Replayed(_)));
    let (what, changes) =
        match (evidence.replay.as_ref().filter(|_| is_replayed), &evidence.latest.files) {
            (Some(replay), _) if replay.passes_original_tests() => return None,
            (Some(replay), _) => ("Test", &replay.changed_tests),
            (None, Some(Known::Is(changes))) => {
                let is_breach = changes.listed.iter().any(|change| change.breaches(protect_tests));
                (if is_breach { "Protected" } else { "Test" }, changes)
            }
            (None, Some(Known::Unknown(cause))) => {
                let cause = text::one_line(cause, 160);
                return Some(format!("Whether test files changed is unknown: {cause}."));
            }
            (None, None) => return None,
        };
    let files = file_list(&changes.listed, changes.unlisted);
    (!files.is_empty()).then(|| format!("{what} files changed: {files}."))
}

/// Why the agent is sent back, for the user.
pub fn objection_in_short(objection: &Objection) -> String {
    match objection {
        Objection::Breach(files) => format!("protected files changed: {}", file_list(files, 0)),
        Objection::OpenItems => "the plan has open items".into(),
    }
}

pub fn protection(spec: &Spec) -> Option<String> {
    let tests = spec.protect_tests.then(|| "the tests".to_owned());
    let globs = spec.protect.iter().map(|glob| format!("\"{}\"", text::one_line(glob, 60)));
    let protected: Vec<String> = tests.into_iter().chain(globs).collect();
    spec.is_protected().then(|| text::one_line(&protected.join(" and "), 400))
}
