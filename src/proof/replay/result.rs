//! What a replay has shown. It is stored with the loop.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::proof::survey::Changes;
use crate::proof::{CheckOutcome, Verdict};
use crate::text::redact::Redacted;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Replay {
    pub conclusion: Conclusion,
    pub round: u32,
    /// The last run on each tree, the work's own first.
    pub runs: Vec<Run>,
    /// What was put back or taken out, to have the original tests.
    pub changed_tests: Changes,
    /// The run without the work had tests that the agent wrote or edited.
    pub has_agents_tests: bool,
    /// No namespace could be had.
    pub is_in_copy: bool,
    /// The reviewer found that the task asks for the tests to change.
    pub is_change_asked_for: bool,
}

/// Each is about work on which the check has passed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Conclusion {
    Proven,
    #[default]
    Unchanged,
    OnlyTestsDiffer,
    PassesWithoutWork,
    /// An editable install, for one, leads from a copy back to the real files.
    PassesInCopyWithoutWork,
    FailsWithOriginalTests,
    UnknownWithOriginalTests(Doubt),
    UnknownWithoutWork(Doubt),
}

/// Why a question has no answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    SwitchedOff,
    OutsideGit,
    /// The tree could not be made, or the check not started in it. With the error's message.
    NotRun(Redacted),
    TimedOut,
    MissingProgram,
    /// The work itself fails when the check is run in this way.
    FailsUnaltered,
    Flaky,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub tree: Tree,
    pub outcome: CheckOutcome,
    pub last_lines: Redacted,
}

/// What the check runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Tree {
    /// The real files.
    Work,
    /// The start, with the tests as they are now.
    WithoutWork,
    /// The work, with the tests as they were at the start.
    OriginalTests,
    /// The work, but run in the same way as those two.
    Unaltered,
}

impl Replay {
    pub fn verdict(&self) -> Verdict {
        match self.conclusion {
            Conclusion::Proven => Verdict::Proven,
            Conclusion::Unchanged => Verdict::Unchanged,
            Conclusion::FailsWithOriginalTests => Verdict::TestsChanged,
            Conclusion::OnlyTestsDiffer
            | Conclusion::PassesWithoutWork
            | Conclusion::PassesInCopyWithoutWork
            | Conclusion::UnknownWithOriginalTests(_)
            | Conclusion::UnknownWithoutWork(_) => Verdict::Passes,
        }
    }

    /// Whether the changes to the tests, if any, are known to be harmless.
    pub fn passes_original_tests(&self) -> bool {
        !matches!(
            self.conclusion,
            Conclusion::FailsWithOriginalTests | Conclusion::UnknownWithOriginalTests(_)
        )
    }

    pub fn run_on(&self, tree: Tree) -> Option<&Run> {
        self.runs.iter().find(|run| run.tree == tree)
    }
}

impl Doubt {
    pub(super) fn not_run(cause: impl std::fmt::Display) -> Self {
        Self::NotRun(Redacted::line(&format!("{cause:#}"), 200))
    }
}
