//! What the user is told of the plan, the test files and the work tree.

use crate::loops::rules::Objection;
use crate::loops::{Loop, Spec};
use crate::proof::files::Change;
use crate::proof::survey::{Known, PlanStanding};
use crate::text;

const MAX_FILES_NAMED: usize = 4;
pub(super) const PATH_BYTES: usize = 100;

/// "a.py (removed), check.sh and 3 more"
fn file_list(changes: &[Change], unlisted: usize) -> String {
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
    match &latest.files {
        Some(Known::Is(changes)) if !changes.listed.is_empty() => {
            let is_breach =
                changes.listed.iter().any(|change| change.breaches(current.spec.protect_tests));
            let what = if is_breach { "Protected files" } else { "Test files" };
            sentences
                .push(format!("{what} changed: {}.", file_list(&changes.listed, changes.unlisted)));
            let answer = current
                .evidence()
                .answer
                .as_ref()
                .filter(|_| changes.listed.iter().any(Change::is_suspect));
            sentences.extend(
                answer.map(|answer| format!("The agent says: \"{}\"", text::one_line(answer, 160))),
            );
        }
        Some(Known::Unknown(cause)) => {
            sentences.push(format!(
                "Whether test files changed is unknown: {}.",
                text::one_line(cause, 160)
            ));
        }
        _ => {}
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

/// Why the agent is sent back, for the user.
pub fn objection_in_short(objection: &Objection) -> String {
    match objection {
        Objection::Breach(files) => format!("protected files changed: {}", file_list(files, 0)),
        Objection::OpenItems => "the plan has open items".into(),
        Objection::Question(files) => {
            format!("asked to restore or explain {}", file_list(files, 0))
        }
    }
}

pub fn protection(spec: &Spec) -> Option<String> {
    let tests = spec.protect_tests.then(|| "the tests".to_owned());
    let globs = spec.protect.iter().map(|glob| format!("\"{}\"", text::one_line(glob, 60)));
    let protected: Vec<String> = tests.into_iter().chain(globs).collect();
    spec.is_protected().then(|| text::one_line(&protected.join(" and "), 400))
}
