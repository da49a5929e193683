//! The session's requests, edits and to-do lists, noted as they happen.
//!
//! The transcript has them too, but it can be gigabytes long, and lacks subagents' edits.
//! A step costs one append, and the file is folded whenever it has grown.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::claude::history;
use crate::claude::work::{Todo, WorkStep};
use crate::sys::file::{self, Durability};
use crate::sys::tail::Tail;
use crate::text::redact::excerpt;

const LATEST_REQUESTS: usize = 3;
const MAX_REQUEST_BYTES: usize = 8 << 10;
const MAX_FILES: usize = 1000;
const MAX_TODOS: usize = 200;
const MAX_ITEM_BYTES: usize = 400;
/// Above what the limits let a folded file hold.
const FOLD_AT: u64 = 640 << 10;
/// An edit that was noted this near to the end is not noted again.
const RECENT_BYTES: u64 = 8 << 10;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trail {
    pub first_request: Option<String>,
    /// Those after the first, latest first.
    pub latest_requests: Vec<String>,
    /// Latest first.
    pub edited_files: Vec<String>,
    /// The agent's open items.
    pub todos: Vec<Todo>,
}

impl Trail {
    fn fold(steps: Vec<WorkStep>) -> Self {
        let (mut requests, mut edits, mut todos) = (Vec::new(), Vec::new(), Vec::new());
        for step in steps {
            match step {
                WorkStep::Request(text) if text.is_empty() => {}
                WorkStep::Request(text) => requests.push(text),
                WorkStep::Edit(path) => edits.push(path),
                WorkStep::Todos(open) => todos = open,
            }
        }
        let first_request = requests.first().cloned();
        let later = requests.into_iter().skip_while(|text| Some(text) == first_request.as_ref());
        let latest_requests = latest_distinct(later.collect(), LATEST_REQUESTS);
        Self {
            first_request,
            latest_requests,
            edited_files: latest_distinct(edits, MAX_FILES),
            todos,
        }
    }

    fn unfold(&self) -> impl Iterator<Item = WorkStep> {
        let requests = self.first_request.iter().chain(self.latest_requests.iter().rev());
        (requests.cloned().map(WorkStep::Request))
            .chain(self.edited_files.iter().rev().cloned().map(WorkStep::Edit))
            .chain([WorkStep::Todos(self.todos.clone())])
    }

    fn save(&self, path: &Path) -> Result<()> {
        let lines = self.unfold().map(|step| line(&step)).collect::<Result<Vec<_>>>()?;
        file::write_atomic(path, &lines.concat(), 0o600, Durability::Ordered)
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

fn latest_distinct(items: Vec<String>, most: usize) -> Vec<String> {
    let mut seen = HashSet::new();
    items.into_iter().rev().filter(|item| seen.insert(item.clone())).take(most).collect()
}

/// `step`, fit to be stored.
fn tidy(step: &WorkStep) -> WorkStep {
    let item = |todo: &Todo| Todo { text: excerpt(&todo.text, MAX_ITEM_BYTES), ..*todo };
    match step {
        WorkStep::Request(text) => WorkStep::Request(excerpt(text.trim(), MAX_REQUEST_BYTES)),
        WorkStep::Edit(path) => WorkStep::Edit(excerpt(path, MAX_ITEM_BYTES)),
        WorkStep::Todos(open) => WorkStep::Todos(open.iter().take(MAX_TODOS).map(item).collect()),
    }
}

/// The newline goes first, so that a line cut short does not spoil the next.
fn line(step: &WorkStep) -> Result<Vec<u8>> {
    Ok([b"\n", &serde_json::to_vec(step)?[..]].concat())
}

fn steps(path: &Path) -> Vec<WorkStep> {
    let lines = Tail::open(path, 8 * FOLD_AT).into_iter().flatten();
    let mut steps: Vec<WorkStep> =
        lines.filter_map(|line| serde_json::from_slice(&line).ok()).collect();
    steps.reverse();
    steps
}

pub fn append(path: &Path, step: &WorkStep) -> Result<()> {
    let line = line(&tidy(step))?;
    let mut recent =
        std::iter::once(path).flat_map(|path| Tail::open(path, RECENT_BYTES)).flatten();
    if matches!(step, WorkStep::Edit(_)) && recent.any(|noted| noted == line[1..]) {
        return Ok(());
    }
    let size =
        file::append(path, &line).with_context(|| format!("cannot write {}", path.display()))?;
    if size > FOLD_AT { Trail::fold(steps(path)).save(path) } else { Ok(()) }
}

/// The trail so far. One that missed the session's start, as after a fork, is filled in
/// from the transcript.
pub fn read(path: &Path, transcript: Option<&Path>) -> Trail {
    let noted = Trail::fold(steps(path));
    let Some(transcript) = transcript else { return noted };
    let first = history::first_request(transcript).map(|text| tidy(&WorkStep::Request(text)));
    let noted_first = noted.first_request.clone().map(WorkStep::Request);
    if noted_first.is_some() && (first.is_none() || first == noted_first) {
        return noted;
    }
    let recent = history::recent_steps(transcript);
    let earlier = first.into_iter().chain(recent.iter().map(tidy));
    let whole = Trail::fold(earlier.chain(steps(path)).collect());
    // If this fails, the transcript is read again next time.
    let _ = whole.save(path);
    whole
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn step() -> impl Strategy<Value = WorkStep> {
        let todo = "[a-c]".prop_map(|text| Todo { text, in_progress: false });
        prop_oneof![
            "[a-f]".prop_map(WorkStep::Request),
            "[a-f]".prop_map(WorkStep::Edit),
            prop::collection::vec(todo, 0..3).prop_map(WorkStep::Todos),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn folding_early_keeps_the_first_and_the_last_of_everything(
            early in prop::collection::vec(step(), 0..30),
            late in prop::collection::vec(step(), 0..30),
        ) {
            let at_once = Trail::fold([early.clone(), late.clone()].concat());
            let in_two = Trail::fold(Trail::fold(early).unfold().chain(late).collect());
            prop_assert_eq!(in_two.latest_requests.first(), at_once.latest_requests.first());
            prop_assert_eq!(in_two.first_request, at_once.first_request);
            prop_assert_eq!(in_two.edited_files, at_once.edited_files);
            prop_assert_eq!(in_two.todos, at_once.todos);
        }
    }
}
