//! A night on one screen.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::cli::output;
use crate::config::Settings;
use crate::queue::view::{Group, JobRow, QueueView};
use crate::storage::Store;
use crate::text::table::table;
use crate::text::{self, tokens};

const MAX_DETAIL_BYTES: usize = 600;

pub fn run(store: &Store, settings: &Settings, all: bool, json: bool) -> Result<()> {
    let view =
        if all { QueueView::with_closed(store, settings) } else { QueueView::of(store, settings) };
    view.unreadable.iter().for_each(|error| output::note(format!("claude-hooks: {error}")));
    match &view.rows[..] {
        rows if json => output::json(&rows),
        [] => output::say("No jobs. `claude-hooks job add TASK` queues one."),
        rows => {
            let parts = [questions(rows), jobs(rows), remarks(&view), next_steps(rows)];
            output::say(
                parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n"),
            )
        }
    }
}

fn detail(row: &JobRow) -> String {
    text::one_line(row.detail.as_deref().unwrap_or("(no reason was given)"), MAX_DETAIL_BYTES)
}

fn questions(rows: &[JobRow]) -> String {
    let asking = rows.iter().filter(|row| row.group == Group::Question);
    asking.map(|row| format!("{} asks: {}", row.name, detail(row))).collect::<Vec<_>>().join("\n")
}

fn jobs(rows: &[JobRow]) -> String {
    let cells = |row: &JobRow| {
        let size = row.files.map(|files| match files {
            0 => "none".into(),
            _ => format!(
                "{}, +{} -{}",
                text::count(files.try_into().unwrap_or(u32::MAX), "file"),
                row.added.unwrap_or(0),
                row.removed.unwrap_or(0)
            ),
        });
        let tokens = row.tokens.map(tokens::show);
        [
            row.name.clone(),
            repository(row, rows),
            row.standing(),
            size.unwrap_or_default(),
            tokens.unwrap_or_default(),
        ]
    };
    table(["JOB", "REPOSITORY", "STATE", "CHANGES", "TOKENS"], rows.iter().map(cells))
}

/// As much of its path's end as tells it from the others.
fn repository(row: &JobRow, rows: &[JobRow]) -> String {
    let path = &row.repository;
    let ends = path.ancestors().filter_map(|above| path.strip_prefix(above).ok()).skip(1);
    let is_shared = |end: &Path| {
        rows.iter().any(|other| other.repository != *path && other.repository.ends_with(end))
    };
    ends.map(PathBuf::from)
        .find(|end| !is_shared(end))
        .unwrap_or_else(|| path.clone())
        .display()
        .to_string()
}

/// What a row has no room for.
fn remarks(view: &QueueView) -> String {
    let remark = |row: &JobRow| match (&row.obstacle, row.group) {
        (Some(obstacle), _) => Some(format!("{} was not accepted: {obstacle}", row.name)),
        (None, Group::Trouble | Group::Result) if row.detail.is_some() && !row.is_done() => {
            Some(format!("{}: {}", row.name, detail(row)))
        }
        _ => None,
    };
    let wait = view.wait.iter().map(|wait| format!("The queue waits {wait}."));
    view.rows.iter().filter_map(remark).chain(wait).collect::<Vec<_>>().join("\n")
}

fn next_steps(rows: &[JobRow]) -> String {
    let (ready, others): (Vec<_>, Vec<_>) =
        rows.iter().partition(|row| row.is_done() && row.obstacle.is_none());
    let mut steps: Vec<_> = others.iter().filter_map(|row| row.next_command.clone()).collect();
    let ready: Vec<_> = ready.iter().map(|row| row.name.as_str()).collect();
    if let Some(first) = ready.first() {
        steps.push(format!("claude-hooks loop diff {first}"));
        steps.push(format!("claude-hooks job accept {}", ready.join(" ")));
    }
    let lines: String = steps.iter().map(|step| format!("\n  {step}")).collect();
    if lines.is_empty() { lines } else { format!("Next:{lines}") }
}
