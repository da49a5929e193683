//! A report as labelled rows, for the terminal and for Markdown alike.

use std::collections::BTreeMap;
use std::time::Duration;

use super::changes::Changes;
use super::plan::{Plan, PlanItem};
use super::{LastRun, ProofFiles, Replayed, ReplayedRun, Report};
use crate::loops::wording::replay as wording;
use crate::proof::replay::Tree;
use crate::text::{self, duration, tokens};

pub struct Row {
    pub label: &'static str,
    /// Our own words.
    pub summary: String,
    /// The rest is from the session, and must stay text.
    pub subject: Option<String>,
    pub items: Vec<Item>,
    /// How many items there are, listed or not.
    pub item_count: usize,
    pub output: Option<String>,
}

pub struct Item {
    pub text: String,
    /// Our own words about it.
    pub note: String,
    /// What the agent has written in place of `text`.
    pub rewording: Option<String>,
}

impl Row {
    fn new(label: &'static str, summary: String) -> Self {
        Self { label, summary, subject: None, items: Vec::new(), item_count: 0, output: None }
    }

    fn with_items(self, count: usize, items: impl Iterator<Item = (String, String)>) -> Self {
        Self {
            items: items.map(|(text, note)| Item { text, note, rewording: None }).collect(),
            item_count: count,
            ..self
        }
    }
}

fn count(number: usize, noun: &str) -> String {
    text::count(number.try_into().unwrap_or(u32::MAX), noun)
}

pub fn of(report: &Report) -> Vec<Row> {
    let unreadable = format!("{} could not be read", text::count(report.unreadable_lines, "line"));
    let caution = if report.is_surveyed { "" } else { ", not counting the last round" };
    let dated = |row: Row| Row { summary: row.summary + caution, ..row };
    let work = [
        Some(Row::new("Time", time(report))),
        spending(report).map(|summary| Row::new("Tokens", summary)),
        Some(files(&report.changes)),
        commits(&report.changes),
        report.plan.as_ref().map(plan).map(dated),
        report.plan.as_ref().and_then(questions),
        report.check.as_ref().map(|run| check(run, report.replay.as_ref())),
    ];
    let rest = [
        report.review.as_ref().map(|review| last_run("Review", review)),
        report.proof_files.as_ref().map(proof_files).map(dated),
        declined(report),
        retries(report),
        (report.unreadable_lines > 0).then(|| Row::new("History", unreadable)),
    ];
    let replay = report.replay.iter().flat_map(replay);
    work.into_iter().flatten().chain(replay).chain(rest.into_iter().flatten()).collect()
}

fn time(report: &Report) -> String {
    let show = |seconds| duration::show(Duration::from_secs(seconds));
    format!("{} working, {} waiting", show(report.working_seconds), show(report.waiting_seconds))
}

fn spending(report: &Report) -> Option<String> {
    let budget = report.budget.map(|budget| format!(" of {}", tokens::show(budget)));
    let costs = [(report.agent_cost_usd, "agent"), (report.reviewer_cost_usd, "reviewer")];
    let costs =
        costs.into_iter().filter_map(|(cost, who)| Some(format!("; ${:.2} for the {who}", cost?)));
    Some(tokens::show(report.tokens?) + &budget.unwrap_or_default() + &costs.collect::<String>())
}

fn files(changes: &Changes) -> Row {
    let Some(file_count) = changes.file_count else {
        return Row { subject: changes.why_unknown.clone(), ..Row::new("Files", "unknown".into()) };
    };
    let summary = match file_count {
        0 => "none changed".into(),
        _ => format!("{file_count} changed, +{} -{}", changes.added, changes.removed),
    };
    let caution = if changes.whole { "" } else { ", not counting the last round" };
    let place = if changes.worktree.is_some() { ", in a worktree" } else { "" };
    let items = changes.files.iter().map(|file| {
        let lines =
            file.added.zip(file.removed).map(|(added, removed)| format!("+{added} -{removed}"));
        (file.path.clone(), lines.unwrap_or_else(|| "binary".into()))
    });
    Row { subject: changes.worktree.clone(), ..Row::new("Files", summary + caution + place) }
        .with_items(file_count, items)
}

fn commits(changes: &Changes) -> Option<Row> {
    let commit_count = changes.commit_count?;
    let items = changes.commits.iter().rev().map(|commit| {
        (commit.subject.clone().unwrap_or_default(), commit.id.chars().take(7).collect())
    });
    let summary = if commit_count == 0 { "none".into() } else { commit_count.to_string() };
    Some(Row::new("Commits", summary).with_items(commit_count, items))
}

/// Not all items fit, so those that the user should see come first.
fn plan(plan: &Plan) -> Row {
    let mut items: Vec<_> = plan.items.iter().collect();
    items.sort_by_key(|item| {
        let has_only_note = item.reworded.as_ref().map(|it| it.added_note().is_some());
        (item.done, item.set_aside.is_some(), item.reworded.is_none(), has_only_note)
    });
    let reworded = match plan.reworded {
        0 => String::new(),
        count => format!(", {count} reworded"),
    };
    Row {
        subject: plan.file.clone(),
        item_count: items.len(),
        items: items.into_iter().map(plan_item).collect(),
        ..Row::new("Plan", format!("{} of {} done{reworded}", plan.done, plan.total))
    }
}

fn plan_item(item: &PlanItem) -> Item {
    let Some(rewording) = &item.reworded else {
        let open = if item.set_aside.is_some() { "set aside" } else { "open" };
        let note = if item.done { "done" } else { open };
        return Item { text: item.title.to_string(), note: note.into(), rewording: None };
    };
    // A long item would leave no room for its note.
    let now = rewording.added_note().map_or(rewording.now.to_string(), |note| format!("…{note}"));
    Item { text: rewording.was.to_string(), note: "done, reworded as".into(), rewording: Some(now) }
}

/// Every one of them, as the user has to answer them all.
fn questions(plan: &Plan) -> Option<Row> {
    let question =
        |item: &PlanItem| Some(format!("{}\n  {}", item.title, item.set_aside.as_ref()?));
    let questions: Vec<_> = plan.items.iter().filter_map(question).collect();
    let row = Row::new("Set aside", format!("{} for you to answer", questions.len()));
    (!questions.is_empty()).then(|| Row { output: Some(questions.join("\n")), ..row })
}

fn last_run(label: &'static str, run: &LastRun) -> Row {
    let summary = match run.outcome.zip(run.round) {
        Some((outcome, round)) => format!("{} in round {round}", outcome.replace('_', " ")),
        None => "not run".into(),
    };
    let output = run.output.as_deref().or(run.detail.as_deref()).map(Into::into);
    Row { subject: run.subject.clone().map(Into::into), output, ..Row::new(label, summary) }
}

fn check(last: &LastRun, replayed: Option<&Replayed>) -> Row {
    let passed = replayed.filter(|replayed| Some(replayed.round) == last.round);
    let row = last_run("Check", last);
    Row {
        output: passed.and_then(|replayed| summary(replayed.runs.first()?)).or(row.output),
        ..row
    }
}

fn replay(replayed: &Replayed) -> impl Iterator<Item = Row> {
    // The check's own row says as much.
    let is_repeat = |run: &ReplayedRun| {
        matches!(run.tree, Tree::Work | Tree::Unaltered) && run.outcome == "passed"
    };
    replayed.runs.iter().filter(move |run| !is_repeat(run)).map(|run| {
        let place = if replayed.in_copy { ", in a copy" } else { "" };
        let caution = match (run.tree, replayed.rests_on_agents_tests) {
            (Tree::WithoutWork, true) => ", perhaps only on tests that the agent wrote",
            _ => "",
        };
        let (outcome, tree) = (run.outcome.replace('_', " "), wording::tree(run.tree));
        let output = match (run.tree, run.outcome) {
            (Tree::OriginalTests, "failed") => run.last_lines.clone().map(String::from),
            _ => summary(run),
        };
        let row = Row::new("Replay", format!("{outcome} {tree}{place}{caution}"));
        Row { output: output.filter(|output| !output.is_empty()), ..row }
    })
}

fn summary(run: &ReplayedRun) -> Option<String> {
    Some(wording::summary(run.last_lines.as_ref()?).join("\n")).filter(|lines| !lines.is_empty())
}

fn proof_files(proof_files: &ProofFiles) -> Row {
    let summary = match proof_files.changed {
        None => "could not be compared".into(),
        Some(0) => "unchanged".into(),
        Some(changed) => format!("{changed} changed"),
    };
    let items = proof_files.files.iter().map(|file| (file.clone(), String::new()));
    let output = proof_files.answer.as_ref().map(|answer| format!("The agent says: {answer}"));
    Row { output, ..Row::new("Test files", summary) }
        .with_items(proof_files.changed.unwrap_or(0), items)
}

fn declined(report: &Report) -> Option<Row> {
    let items = report.declined.iter().map(|declined| {
        let text = declined
            .text
            .iter()
            .fold(declined.tool.clone(), |tool, text| format!("{tool}: {text}"));
        (text, String::new())
    });
    let total = report.declined.len();
    (total > 0).then(|| Row::new("Declined", count(total, "dialog")).with_items(total, items))
}

fn retries(report: &Report) -> Option<Row> {
    let mut by_cause = BTreeMap::new();
    report.retries.iter().for_each(|retry| *by_cause.entry(retry.cause.name()).or_insert(0) += 1);
    let describe = |(cause, times): (&&str, &u32)| match by_cause.len() {
        1 => cause.to_string(),
        _ => format!("{times} × {cause}"),
    };
    let causes: Vec<_> = by_cause.iter().map(describe).collect();
    let row = Row {
        subject: Some(causes.join(", ")),
        ..Row::new("Retried", count(report.retries.len(), "time"))
    };
    (!causes.is_empty()).then_some(row)
}
