//! What a loop has done, from its records and not from the agent's word.

mod changes;
pub mod markdown;
mod patch;
mod plan;
mod prompt;
mod rows;
mod strip;
pub mod terminal;

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use self::changes::Changes;
pub use self::patch::ReadablePatch;
use self::plan::Plan;
pub use self::prompt::on_event;
use self::strip::RoundSummary;
use crate::claude::host::env;
use crate::claude::host::session_file::SessionFile;
use crate::loops::control::diff;
use crate::loops::history::{Happening, HistoryEntry, RetryCause};
use crate::loops::store::LoopFolder;
use crate::loops::wording::user::{self, Surface};
use crate::loops::{Ending, Loop, LoopId, LoopStatus, Sender, Verdict, find};
use crate::proof::CheckOutput;
use crate::proof::replay::{Replay, Tree};
use crate::session::Live;
use crate::storage::Store;
use crate::sys::clock::{self, Timestamp};
use crate::sys::process::Process;
use crate::sys::record;
use crate::text::redact::Redacted;

const MAX_TEXT_BYTES: usize = 2000;
const FAILURE_LINES: usize = 6;

/// These fields are a promise. Every text that comes from the session is redacted.
#[derive(Debug, Serialize)]
pub struct Report {
    pub id: LoopId,
    pub name: String,
    pub task: Option<Redacted>,
    pub state: &'static str,
    pub reason: Option<&'static str>,
    pub verdict: Option<Verdict>,
    /// How it stands, in our own words: "ended (max) after 51 rounds in 2h, unfinished at its limit".
    pub outcome: String,
    pub detail: Option<Redacted>,
    pub next_step: Option<String>,
    pub started_at: Timestamp,
    pub updated_at: Timestamp,
    pub rounds: u32,
    pub working_seconds: u64,
    pub waiting_seconds: u64,
    pub tokens: Option<u64>,
    pub budget: Option<u64>,
    pub agent_cost_usd: Option<f64>,
    pub reviewer_cost_usd: Option<f64>,
    pub changes: Changes,
    /// False if `plan` and `proof_files` leave out the last round, which has not reached its end.
    #[serde(rename = "up_to_date")]
    pub is_surveyed: bool,
    pub plan: Option<Plan>,
    pub check: Option<LastRun>,
    pub replay: Option<Replayed>,
    pub review: Option<LastRun>,
    pub proof_files: Option<ProofFiles>,
    pub declined: Vec<Declined>,
    pub retries: Vec<Retry>,
    /// The agent's own words, which nothing has verified.
    pub last_message: Option<Redacted>,
    pub strip: Vec<RoundSummary>,
    /// Lines of its history that could not be read.
    pub unreadable_lines: u32,
}

/// The last run of the check, or of the reviewer.
#[derive(Debug, Serialize)]
pub struct LastRun {
    /// The command, or the goal.
    pub subject: Option<Redacted>,
    /// `None` if it has never run.
    pub outcome: Option<&'static str>,
    pub round: Option<u32>,
    pub detail: Option<Redacted>,
    /// Some lines of a failure.
    pub output: Option<Redacted>,
}

/// The runs of the check that the last claim was judged by.
#[derive(Debug, Serialize)]
pub struct Replayed {
    pub round: u32,
    pub runs: Vec<ReplayedRun>,
    /// They ran in a copy of the project, since no namespace could be had.
    pub in_copy: bool,
    /// The verdict is `proven`, and the run without the work had tests that the agent wrote.
    pub rests_on_agents_tests: bool,
}

#[derive(Debug, Serialize)]
pub struct ReplayedRun {
    pub tree: Tree,
    pub outcome: &'static str,
    pub last_lines: Option<Redacted>,
}

#[derive(Debug, Serialize)]
pub struct ProofFiles {
    /// `None` if they could not be compared.
    pub changed: Option<usize>,
    /// As in "tests/a.py (removed)".
    pub files: Vec<String>,
    /// The agent's reason.
    pub answer: Option<Redacted>,
}

#[derive(Debug, Serialize)]
pub struct Declined {
    pub at: Timestamp,
    pub tool: String,
    pub text: Option<Redacted>,
}

#[derive(Debug, Serialize)]
pub struct Retry {
    pub at: Timestamp,
    pub cause: RetryCause,
}

fn redacted(text: &str) -> Redacted {
    Redacted::excerpt(text, MAX_TEXT_BYTES)
}

fn live_record(store: &Store, shown: &Loop) -> Option<Live> {
    record::load(&store.live_path(shown.session_id(), Some(shown.process()?.pid))).ok()?
}

/// Its Claude Code runs on, but with another session, as after `/resume`.
fn is_left_behind(store: &Store, shown: &Loop) -> bool {
    shown.process().is_some_and(Process::is_alive)
        && live_record(store, shown).is_none_or(|live| live.ended.is_some())
}

/// Since when an open dialog has held the loop.
fn dialog_since(store: &Store, shown: &Loop) -> Option<Timestamp> {
    let process = shown.process().filter(|_| shown.is_active())?;
    let activity =
        live_record(store, shown)?.status.filter(|activity| !activity.requests.is_empty())?;
    let file = env::config_dir().and_then(|folder| SessionFile::of_pid(&folder, process.pid));
    let report = file.and_then(|file| file.report);
    Some(activity.since)
        .filter(|&since| !report.is_some_and(|report| report.shows_answer_to(since)))
}

/// A `done` that no proof stands behind says so.
fn on_whose_word(shown: &Loop, entries: &[HistoryEntry]) -> &'static str {
    let ending = entries.iter().rfind(|entry| matches!(entry.happening, Happening::Ended { .. }));
    match ending.and_then(|ending| ending.by) {
        _ if shown.status() != LoopStatus::Ended(Ending::Done) => "",
        Some(Sender::Person) => ", on your word",
        _ if shown.spec.check.is_none() && shown.spec.goal.is_none() => ", on the agent's word",
        _ => "",
    }
}

impl Report {
    /// Writes nothing, so the changes are as of the last round's end.
    pub fn of(store: &Store, shown: &Loop) -> Result<Self> {
        Self::for_surface(store, shown, Surface::Terminal, None)
    }

    /// With `time_to_look`, the changes include a round that is under way.
    pub fn for_surface(
        store: &Store,
        shown: &Loop,
        surface: Surface,
        time_to_look: Option<Duration>,
    ) -> Result<Self> {
        let (history, now) = (find::history(store, shown)?, clock::now());
        let (entries, folder) = (&history.entries, LoopFolder::of(store, &shown.id));
        let at_dialog = dialog_since(store, shown);
        let surface = match surface {
            Surface::Terminal if is_left_behind(store, shown) => Surface::Run,
            other => other,
        };
        let strip = strip::of(shown, entries, at_dialog, now);
        let waiting_seconds = strip.iter().map(|round| round.waiting_seconds).sum();
        let is_check = |happening: &Happening| matches!(happening, Happening::Check { .. });
        let is_review = |happening: &Happening| matches!(happening, Happening::Review { .. });
        let failure =
            || Some(redacted(&CheckOutput::load_from(&folder.path)?.failure(FAILURE_LINES)));
        Ok(Self {
            id: shown.id.clone(),
            name: shown.name(),
            task: Some(redacted(&shown.spec.task)),
            state: shown.status().name(),
            reason: shown.status().reason(),
            verdict: shown.verdict(),
            outcome: user::standing(shown) + on_whose_word(shown, entries),
            detail: shown.detail(),
            next_step: at_dialog
                .map(|_| user::at_dialog(shown))
                .or_else(|| user::next_step(shown, surface, now)),
            started_at: shown.started_at,
            updated_at: shown.updated_at(),
            rounds: shown.round(),
            working_seconds: strip.iter().map(|round| round.seconds).sum::<u64>() - waiting_seconds,
            waiting_seconds,
            tokens: shown.known_tokens(),
            budget: shown.limits().budget,
            agent_cost_usd: shown.spending().microdollars.map(|micro| micro as f64 / 1e6),
            reviewer_cost_usd: entries
                .iter()
                .filter_map(|entry| entry.cost_usd)
                .reduce(|a, b| a + b),
            changes: Changes::of(store, shown, entries, time_to_look),
            is_surveyed: diff::ends_with_survey(shown, entries),
            plan: Plan::of(shown, &folder),
            check: (shown.spec.check.as_deref()).map(|command| LastRun {
                // After a check that passed, the file holds what the original tests said.
                output: failure().filter(|it| !it.is_empty() && shown.evidence().replay.is_none()),
                ..LastRun::last(command, entries, is_check)
            }),
            replay: shown.evidence().replay.as_deref().map(Replayed::of),
            review: shown.spec.goal().map(|goal| LastRun::last(goal, entries, is_review)),
            proof_files: ProofFiles::of(shown),
            declined: entries.iter().filter_map(Declined::of).collect(),
            retries: Retry::that_ran(entries),
            last_message: shown.evidence().last_message.as_deref().map(redacted),
            strip,
            unreadable_lines: history.unreadable,
        })
    }

    /// Only its outcome, its figures and the names of tools.
    pub fn without_text(mut self) -> Self {
        (self.task, self.detail, self.last_message) = (None, None, None);
        self.changes.drop_text();
        if let Some(plan) = &mut self.plan {
            (plan.file, plan.items) = (None, Vec::new());
        }
        for run in self.check.iter_mut().chain(&mut self.review) {
            (run.subject, run.detail, run.output) = (None, None, None);
        }
        self.replay.iter_mut().flat_map(|it| &mut it.runs).for_each(|run| run.last_lines = None);
        if let Some(proof_files) = &mut self.proof_files {
            (proof_files.files, proof_files.answer) = (Vec::new(), None);
        }
        self.declined.iter_mut().for_each(|declined| declined.text = None);
        self
    }
}

impl LastRun {
    fn last(subject: &str, entries: &[HistoryEntry], is_wanted: fn(&Happening) -> bool) -> Self {
        let last = entries.iter().rfind(|entry| is_wanted(&entry.happening));
        Self {
            subject: Some(redacted(subject)),
            outcome: last.and_then(|entry| entry.happening.reason()),
            round: last.map(|entry| entry.round),
            detail: last.and_then(|entry| entry.detail.as_deref().map(redacted)),
            output: None,
        }
    }
}

impl Replayed {
    fn of(replay: &Replay) -> Self {
        let runs = replay.runs.iter().map(|run| ReplayedRun {
            tree: run.tree,
            outcome: run.outcome.into(),
            last_lines: Some(redacted(&run.last_lines)),
        });
        Self {
            round: replay.round,
            runs: runs.collect(),
            in_copy: replay.is_in_copy,
            rests_on_agents_tests: replay.has_agents_tests && replay.verdict() == Verdict::Proven,
        }
    }
}

impl ProofFiles {
    fn of(shown: &Loop) -> Option<Self> {
        let evidence = shown.evidence();
        let changes = match (&evidence.replay, evidence.latest.files.as_ref()?) {
            // A new test counts too, then: it may have switched the others off.
            (Some(replay), _) if shown.verdict() == Some(Verdict::TestsChanged) => {
                Some(&replay.changed_tests)
            }
            (_, files) => files.get().ok(),
        };
        let listed = changes.iter().flat_map(|changes| &changes.listed);
        Some(Self {
            changed: changes.map(|changes| changes.listed.len() + changes.unlisted),
            files: listed.map(|change| change.describe(300)).collect(),
            answer: evidence.explanation().map(redacted),
        })
    }
}

impl Declined {
    fn of(entry: &HistoryEntry) -> Option<Self> {
        let Happening::Declined { tool } = &entry.happening else { return None };
        Some(Self { at: entry.at, tool: tool.clone(), text: entry.detail.as_deref().map(redacted) })
    }
}

impl Retry {
    /// The history notes a retry when it is planned, and a person may resume the loop before that.
    fn that_ran(entries: &[HistoryEntry]) -> Vec<Self> {
        let (mut ran, mut planned) = (Vec::new(), None);
        for entry in entries {
            match &entry.happening {
                Happening::Retry { cause, .. } => {
                    let unknown = || RetryCause::ApiError("api_error".into());
                    planned =
                        Some(Self { at: entry.at, cause: cause.clone().unwrap_or_else(unknown) });
                }
                Happening::Resume { .. } => {
                    ran.extend(planned.take().filter(|_| entry.by != Some(Sender::Person)));
                }
                _ => {}
            }
        }
        ran
    }
}
