//! Telling a test that was removed from one that was moved to another file.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::baseline::Recorded;
use super::cases::Cases;
use super::content::{Content, MAX_COPIED_BYTES};
use super::conventions::Kind;
use super::{FilesError, rust};
use crate::sys::file;

#[derive(Default)]
pub struct Moves {
    losses: Vec<(PathBuf, Loss)>,
    /// Declarations that have appeared where a runner finds them, with the skips that came along.
    arrived_cases: HashMap<String, Vec<usize>>,
    /// The hashes of new files, each with whether a runner finds it.
    arrived_files: HashSet<(String, bool)>,
}

enum Loss {
    SwitchedOff,
    Cases {
        declared: Vec<String>,
        skips: usize,
    },
    /// One with no cases that we can count.
    File {
        hash: String,
        is_run: bool,
    },
}

impl Moves {
    /// `now` is `None` if the file is gone.
    pub fn note_changed(
        &mut self,
        recorded: &Recorded,
        saved_copy: Option<&Path>,
        now: Option<&Content>,
    ) -> Result<(), FilesError> {
        if !holds_tests(recorded.kind) {
            return Ok(());
        }
        let old_text = match saved_copy {
            Some(copy) => {
                file::read_text(copy, MAX_COPIED_BYTES).map_err(FilesError::reading(copy))?
            }
            None => Some(String::new()),
        };
        let path = recorded.path.as_path().to_owned();
        // With the copy gone, nothing shows that the tests are still there.
        let Some(old_text) = old_text else {
            self.losses.push((path, Loss::SwitchedOff));
            return Ok(());
        };
        let new_text = now.map(Content::text).unwrap_or_default();
        let (before, after) = (Cases::in_text(&old_text), Cases::in_text(&new_text));
        if is_run(recorded.kind) {
            self.arrive(
                without(&after.declared, &before.declared),
                after.skips.saturating_sub(before.skips),
            );
        }
        let is_rust_source = recorded.kind == Some(Kind::RustSource);
        let modules = |text| {
            rust::test_parts(text)
                .iter()
                .filter(|part| part.starts_with("#[") && part.ends_with(';'))
                .count()
        };
        let lost_module =
            is_rust_source && now.is_some() && modules(&new_text) < modules(&old_text);
        let loss = if after.skips > before.skips || lost_module {
            Loss::SwitchedOff
        } else if after.declared.len() < before.declared.len() {
            Loss::Cases {
                declared: without(&before.declared, &after.declared),
                skips: before.skips,
            }
        } else if now.is_none() && !is_rust_source {
            Loss::File { hash: recorded.hash.clone(), is_run: is_run(recorded.kind) }
        } else {
            return Ok(());
        };
        self.losses.push((path, loss));
        Ok(())
    }

    /// Whether a new file of this kind is worth reading.
    pub fn may_have_gone_to(&self, kind: Option<Kind>) -> bool {
        !self.losses.is_empty() && holds_tests(kind)
    }

    pub fn note_new(&mut self, kind: Option<Kind>, content: &Content) {
        self.arrived_files.insert((content.hash.clone(), is_run(kind)));
        if is_run(kind) {
            let Cases { declared, skips } = Cases::in_text(&content.text());
            self.arrive(declared, skips);
        }
    }

    fn arrive(&mut self, declared: Vec<String>, skips: usize) {
        for case in declared {
            self.arrived_cases.entry(case).or_default().push(skips);
        }
    }

    /// The files that lost a test which has not turned up elsewhere.
    pub fn into_removals(mut self) -> impl Iterator<Item = PathBuf> {
        self.losses.into_iter().filter_map(move |(path, loss)| {
            let has_moved = match loss {
                Loss::SwitchedOff => false,
                Loss::File { hash, is_run } => self.arrived_files.contains(&(hash, is_run)),
                Loss::Cases { declared, skips } => declared.iter().all(|case| {
                    let arrival = self.arrived_cases.get_mut(case).and_then(Vec::pop);
                    arrival.is_some_and(|skips_there| skips_there <= skips)
                }),
            };
            (!has_moved).then_some(path)
        })
    }
}

fn holds_tests(kind: Option<Kind>) -> bool {
    is_run(kind) || matches!(kind, Some(Kind::Support | Kind::Snapshot))
}

/// Renaming `test_sum.py` to `sum.py.off` keeps its cases, but nothing runs them.
fn is_run(kind: Option<Kind>) -> bool {
    matches!(kind, Some(Kind::Test | Kind::RustSource))
}

/// `all`, less one equal entry for each of `taken`.
fn without(all: &[String], taken: &[String]) -> Vec<String> {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    taken.iter().for_each(|case| *counts.entry(case).or_default() += 1);
    let is_left = |case: &&String| match counts.get_mut(case.as_str()) {
        Some(count) if *count > 0 => {
            *count -= 1;
            false
        }
        _ => true,
    };
    all.iter().filter(is_left).cloned().collect()
}
