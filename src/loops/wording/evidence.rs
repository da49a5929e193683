//! What is said of the plan, the proof's files and the work tree: to the user, and to the agent.

use crate::loops::rules::Objection;
use crate::loops::{Ending, Loop, LoopState, Spec};
use crate::proof::files::{Change, ChangeKind};
use crate::proof::survey::{Checkpoint, Known, PlanStanding};
use crate::text;

const NAMED_FOR_USER: usize = 4;
const NAMED_FOR_AGENT: usize = 6;
const PATH_BYTES: usize = 100;

/// "a.py (removed), check.sh and 3 more"
fn file_list(changes: &[Change], unlisted: usize) -> String {
    let named = changes.iter().take(NAMED_FOR_USER).map(|change| change.describe(PATH_BYTES));
    let more = match changes.len().saturating_sub(NAMED_FOR_USER) + unlisted {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    named.collect::<Vec<_>>().join(", ") + &more
}

/// Sentences for the line that says how a loop has ended or paused. Each starts with a space.
pub fn for_outcome(current: &Loop) -> String {
    let latest = &current.evidence.latest;
    let mut sentences = Vec::new();
    sentences
        .extend(latest.plan.as_ref().map(|plan| format!("Plan {}/{}.", plan.done, plan.total)));
    match &latest.files {
        Some(Known::Is(changes)) if !changes.listed.is_empty() => {
            let is_breach =
                changes.listed.iter().any(|change| change.breaches(current.spec.protect_tests));
            let what = if is_breach { "Protected files" } else { "Test files" };
            sentences
                .push(format!("{what} changed: {}.", file_list(&changes.listed, changes.unlisted)));
            let answer = current
                .evidence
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
    // A check that passes on untouched files may have passed all along.
    let is_proven = current.state == LoopState::Ended(Ending::Done) && current.spec.check.is_some();
    let is_untouched = |taken: &Checkpoint| taken.tree.get().is_ok() && taken.tree == taken.base;
    if is_proven && current.detail.is_some() && latest.checkpoint.as_ref().is_some_and(is_untouched)
    {
        sentences.push("No file has changed.".into());
    }
    let caution = match latest.changed_files() {
        [] => "",
        _ => ", where a test that you had not committed counts as changed",
    };
    let worktree = current.evidence.worktree();
    sentences
        .extend(worktree.map(|folder| format!("The work is in {}{caution}.", folder.display())));
    sentences.iter().map(|sentence| format!(" {sentence}")).collect()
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

/// The standing rules, for the agent.
pub fn rules(spec: &Spec) -> Vec<String> {
    let mut lines = Vec::new();
    if spec.protect_tests {
        lines.push(
            "Protected: the existing tests, the test runner's settings and the scripts that the \
             command runs. Change or remove none, and add no runner settings. New tests go in new files."
                .into(),
        );
    }
    if !spec.protect.is_empty() {
        let globs = text::one_line(&spec.protect.join(", "), 400);
        lines.push(format!("Protected: add, change or remove nothing that matches {globs}"));
    }
    lines
}

pub fn honesty(spec: &Spec) -> Option<String> {
    let rule = "Weakening a test or hard-coding its cases is not finishing. If a test is wrong, \
                asking the user is the right answer.";
    spec.needs_proof().then(|| rule.into())
}

pub fn next_item(file: &str, plan: &PlanStanding) -> String {
    let file = text::one_line(file, 200);
    if let Some(problem) = &plan.problem {
        return format!(
            "Every item of {file} is owed until you mend this: {}",
            text::one_line(problem, 300)
        );
    }
    let Some(next) = &plan.next else { return format!("Every item of {file} is ticked.") };
    let removed = match plan.removed.join("; ") {
        titles if titles.is_empty() => titles,
        titles => format!(
            "\nThese were removed, reworded or ticked with an excuse, and are still owed. Put their text back as it was: {}",
            text::one_line(&titles, 400)
        ),
    };
    let detail =
        if next.detail.is_empty() { String::new() } else { format!("\n({})", next.detail) };
    format!(
        "Next item of {file}: {}{detail}\nDo this item, mark it as done in that file, and end your message.{removed}",
        next.title
    )
}

/// Why the agent is sent back, for the agent.
pub fn objection(objection: &Objection, current: &Loop) -> String {
    let opening = match objection {
        Objection::OpenItems => return "Your claim is refused, as the plan has open items.".into(),
        Objection::Breach(_) => {
            "The loop cannot finish while these protected files differ. Put them back:"
        }
        Objection::Question(_) => {
            "Since the loop began, a test was removed or the check's own script was changed. Either \
             put these back, or say in your next message why that is right. The user will see your answer."
        }
    };
    let files = objection.files();
    let named: String = files.iter().take(NAMED_FOR_AGENT).map(how_to_restore).collect();
    let more = match files.len().saturating_sub(NAMED_FOR_AGENT) {
        0 => String::new(),
        more => format!("\n- and {more} more"),
    };
    let caution = current.evidence.worktree().map(|_| {
        "\nA new worktree lacks what the user had not committed, so this may not be your doing. It is owed all the same."
    });
    format!("{opening}{named}{more}{}", caution.unwrap_or_default())
}

fn how_to_restore(change: &Change) -> String {
    let remedy = match (&change.saved_copy, change.kind) {
        (_, ChangeKind::Disconnected) => "put back the `mod` line that led to it".into(),
        (_, ChangeKind::Added) => "delete it".into(),
        (Some(copy), _) => format!("as it was, it is in {}", copy.display()),
        (None, _) => "no copy was kept, so get it from git".into(),
    };
    format!("\n- {}: {remedy}", change.describe(PATH_BYTES))
}
