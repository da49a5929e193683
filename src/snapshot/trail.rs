//! The session's requests, edits and to-do lists, noted as they happen.
//!
//! The transcript has them too, but it can be gigabytes long, and lacks subagents' edits.
//! A step costs one append, and the file is folded whenever it has grown.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{reconcile, requests};
use crate::claude::hooks::work::{Todo, WorkStep};
use crate::claude::prompt::{RESUME_LEAD_IN, RUN_LEAD_IN};
use crate::claude::transcript::{conversation, history};
use crate::session::Session;
use crate::sys::file::{self, Durability};
use crate::sys::tail::Tail;
use crate::text::redact::{excerpt, excerpt_of_end};

const LATEST_REQUESTS: usize = 3;
const MAX_REQUEST_BYTES: usize = 8 << 10;
/// Beyond this, the requests are thinned out as the digest would thin them.
const ALL_REQUESTS_BYTES: usize = 192 << 10;
const MAX_FILES: usize = 1000;
const MAX_TODOS: usize = 200;
const MAX_ITEM_BYTES: usize = 400;
/// Above what the limits let a folded file hold.
const FOLD_AT: u64 = 800 << 10;
/// A line that says that the transcript's start has been taken in.
const SETTLED: &[u8] = b"\"settled\"";

#[derive(Default, PartialEq)]
pub struct Trail {
    pub requests: Requests,
    pub work: Work,
    /// Read a second time, the transcript's start would bring back a first request that was rewound.
    is_settled: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Work {
    /// Latest first.
    pub edited_files: Vec<String>,
    /// The agent's open items.
    pub todos: Vec<Todo>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Requests {
    first_request: Option<String>,
    /// Those after the first, latest first.
    latest_requests: Vec<String>,
    /// Oldest first. The first release kept only the two fields above.
    #[serde(default)]
    requests: Vec<String>,
}

impl Requests {
    /// One that was made again stands where it was last made. The first also keeps its place.
    fn new(made: Vec<String>) -> Self {
        let first_request = made.first().cloned();
        let mut latest_requests = latest_distinct(made, usize::MAX);
        latest_requests.pop_if(|oldest| Some(&*oldest) == first_request.as_ref());
        let all: Vec<String> =
            first_request.iter().chain(latest_requests.iter().rev()).cloned().collect();
        latest_requests.truncate(LATEST_REQUESTS);
        Self { first_request, latest_requests, requests: thinned(all) }
    }

    /// Oldest first.
    pub fn all(&self) -> Vec<String> {
        if !self.requests.is_empty() {
            return self.requests.clone();
        }
        self.first_request.iter().chain(self.latest_requests.iter().rev()).cloned().collect()
    }
}

/// The first and the latest stay whole.
fn thinned(mut all: Vec<String>) -> Vec<String> {
    if all.len() > 1 + LATEST_REQUESTS {
        let middle = 1..all.len() - LATEST_REQUESTS;
        let stored_bytes =
            |text: &str| line(&WorkStep::Request(text.into())).map_or(0, |line| line.len());
        let kept = requests::choose(&all[middle.clone()], ALL_REQUESTS_BYTES, stored_bytes);
        all.splice(middle, kept);
    }
    all
}

impl Trail {
    fn fold(steps: Vec<WorkStep>, is_settled: bool) -> Self {
        let (mut requests, mut edits, mut todos) = (Vec::new(), Vec::new(), Vec::new());
        for step in steps {
            match step {
                WorkStep::Request(text) if text.is_empty() => {}
                WorkStep::Request(text) => requests.push(text),
                WorkStep::Edit(path) => edits.push(path),
                WorkStep::Todos(open) => todos = open,
            }
        }
        let work = Work { edited_files: latest_distinct(edits, MAX_FILES), todos };
        Self { requests: Requests::new(requests), work, is_settled }
    }

    fn unfold(&self) -> impl Iterator<Item = WorkStep> {
        (self.requests.all().into_iter().map(WorkStep::Request))
            .chain(self.work.edited_files.iter().rev().cloned().map(WorkStep::Edit))
            .chain((!self.work.todos.is_empty()).then(|| WorkStep::Todos(self.work.todos.clone())))
    }

    fn save(&self, path: &Path) -> Result<()> {
        let mut lines = Vec::from_iter(self.is_settled.then(|| SETTLED.to_vec()));
        lines.extend(self.unfold().map(|step| line(&step)).collect::<Result<Vec<_>>>()?);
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
    let item = |todo: &Todo| Todo {
        text: excerpt(&todo.text, MAX_ITEM_BYTES),
        in_progress: todo.in_progress,
        owner: None,
    };
    match step {
        WorkStep::Request(text) => WorkStep::Request(tidy_request(text)),
        WorkStep::Edit(path) => WorkStep::Edit(excerpt(path, MAX_ITEM_BYTES)),
        WorkStep::Todos(open) => WorkStep::Todos(open.iter().take(MAX_TODOS).map(item).collect()),
    }
}

fn tidy_request(text: &str) -> String {
    let typed = [RUN_LEAD_IN, RESUME_LEAD_IN].iter().find_map(|ours| text.strip_prefix(ours));
    let typed = typed.unwrap_or(text).trim();
    if typed.len() <= MAX_REQUEST_BYTES {
        return excerpt(typed, MAX_REQUEST_BYTES);
    }
    // What is asked about a long paste often comes after it.
    let half = (MAX_REQUEST_BYTES - 1) / 2;
    format!("{}\n{}", excerpt(typed, half), excerpt_of_end(typed, half))
}

/// The newline goes first, so that a line cut short does not spoil the next.
fn line(step: &WorkStep) -> Result<Vec<u8>> {
    Ok([b"\n", &serde_json::to_vec(step)?[..]].concat())
}

/// The steps, oldest first, and whether they are settled.
fn load(path: &Path) -> (Vec<WorkStep>, bool) {
    let lines: Vec<_> = Tail::open(path, 8 * FOLD_AT).into_iter().flatten().collect();
    let steps = lines.iter().rev().filter_map(|line| serde_json::from_slice(line).ok());
    (steps.collect(), lines.last().is_some_and(|first| first == SETTLED))
}

pub fn append(path: &Path, step: &WorkStep) -> Result<()> {
    let line = line(&tidy(step))?;
    let last_line = || Tail::open(path, line.len() as u64).ok()?.next();
    if matches!(step, WorkStep::Edit(_)) && last_line().is_some_and(|last| last == line[1..]) {
        return Ok(());
    }
    let size =
        file::append(path, &line).with_context(|| format!("cannot write {}", path.display()))?;
    if size <= FOLD_AT {
        return Ok(());
    }
    let (steps, is_settled) = load(path);
    Trail::fold(steps, is_settled).save(path)
}

/// Gives a fork what its parent had at its last compaction. The to-dos have moved on since.
pub fn start_from(path: &Path, requests: Requests, work: Work) -> Result<()> {
    let inherited = Trail { requests, work: Work { todos: Vec::new(), ..work }, is_settled: false };
    if path.exists() { Ok(()) } else { inherited.save(path) }
}

/// The trail so far, put right by the transcript: without what was withdrawn or a machine's,
/// and with what no hook saw, as before a fork.
pub fn read(path: &Path, session: &Session) -> Trail {
    let (mut steps, was_settled) = load(path);
    let Some(transcript) = session.live.transcript.as_deref() else {
        return Trail::fold(steps, was_settled);
    };
    let requests = steps.extract_if(.., |step| matches!(step, WorkStep::Request(_)));
    let mut noted: Vec<String> = (requests.filter_map(|step| match step {
        WorkStep::Request(text) => Some(text),
        _ => None,
    }))
    .collect();

    let mut written = conversation::recent_prompts(transcript);
    // In case the transcript does not mark it.
    written
        .retain(|prompt| !prompt.stands || !session.has_scheduled(&prompt.text).unwrap_or(false));
    written.iter_mut().for_each(|prompt| prompt.text = tidy_request(&prompt.text));

    let first = (!was_settled).then(|| conversation::first_request(transcript)).flatten();
    let first = first.map(|text| tidy_request(&text));
    let is_settled = was_settled || first.is_some();
    let saw_start =
        was_settled || first.as_ref().is_some_and(|first| reconcile::includes(&noted, first));
    if let Some(missed) =
        first.filter(|first| !saw_start && !reconcile::is_withdrawn(first, &written))
    {
        noted.insert(0, missed.clone());
        written.insert(0, conversation::Prompt { text: missed, stands: true });
    }
    let requests = reconcile::requests(noted, &written).into_iter().map(WorkStep::Request);
    let before_hooks = if saw_start { Vec::new() } else { history::recent_work(transcript) };
    Trail::fold(requests.chain(before_hooks.iter().map(tidy)).chain(steps).collect(), is_settled)
}

/// As [`read`], and stores the result, which a later compaction may be too far away to find.
/// Only for when the transcript has caught up: a prompt that was withdrawn and sent again must
/// be in it twice.
pub fn settle(path: &Path, session: &Session) -> Trail {
    let settled = read(path, session);
    if settled != Trail::default() || path.exists() {
        // If this fails, the transcript is still there to be read again.
        let _ = settled.save(path);
    }
    settled
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn step() -> impl Strategy<Value = WorkStep> {
        let todo = "[a-c]".prop_map(|text| Todo { text, ..Todo::default() });
        prop_oneof![
            "[a-f]".prop_map(WorkStep::Request),
            "[a-f]".prop_map(WorkStep::Edit),
            prop::collection::vec(todo, 0..3).prop_map(WorkStep::Todos),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn folding_early_loses_nothing(
            early in prop::collection::vec(step(), 0..30),
            late in prop::collection::vec(step(), 0..30),
        ) {
            let at_once = Trail::fold([early.clone(), late.clone()].concat(), false);
            let in_two = Trail::fold(Trail::fold(early, false).unfold().chain(late).collect(), false);
            prop_assert_eq!(in_two.requests, at_once.requests);
            prop_assert_eq!(in_two.work, at_once.work);
        }
    }
}
