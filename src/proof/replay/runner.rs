//! Running the check on one tree after another, all in the same way.

use std::collections::BTreeSet;
use std::time::Instant;

use super::builds;
use super::result::{Doubt, Run, Tree};
use super::trees::Place;
use crate::proof::check::{Check, Ran};
use crate::proof::{CheckOutcome, CommandRun, Failure, Progress, ProofOutcome};
use crate::sys::private_view::{Edit, Method, Scratch, View};
use crate::sys::stored_path::StoredPath;

pub struct Runner<'a> {
    check: &'a Check<'a>,
    place: &'a Place,
    progress: Progress<'a>,
    /// The first that works is kept, or one run would say nothing about another.
    method: Option<Method>,
    /// A cache that no view covers may hold what was built from other versions of these.
    edited: BTreeSet<StoredPath>,
    runs: Vec<Run>,
}

impl<'a> Runner<'a> {
    pub fn new(check: &'a Check<'a>, place: &'a Place, progress: Progress<'a>) -> Self {
        Self { check, place, progress, method: None, edited: BTreeSet::new(), runs: Vec::new() }
    }

    pub fn has_run(&self) -> bool {
        self.method.is_some()
    }

    pub fn is_in_copy(&self) -> bool {
        self.method == Some(Method::Copy)
    }

    /// What the check installs outside a copy, as with `pip install -e .`, leads to that copy. So
    /// the last run is in the project, and says nothing new.
    pub fn finish(self) -> Vec<Run> {
        if self.is_in_copy() {
            let _ = self.noted(Tree::Work, || self.check.run());
        }
        self.runs
    }

    pub fn run(&mut self, tree: Tree, edits: &[Edit]) -> Result<Ran, Doubt> {
        let mut method = self.method.unwrap_or(Method::Overlay);
        let ran = self.noted(tree, || match self.run_by(method, edits) {
            Err(Failure::NoView(_)) if self.method.is_none() => {
                method = Method::Copy;
                self.run_by(method, edits)
            }
            ran => ran,
        })?;
        self.method = Some(method);
        self.edited.extend(edits.iter().map(|edit| StoredPath::new(edit.path())));
        self.runs.retain(|run| run.tree != tree);
        self.runs.push(Run::of(tree, &ran));
        Ok(ran)
    }

    /// Puts the start and the end of `run` in the loop's history.
    fn noted(&self, tree: Tree, run: impl FnOnce() -> Result<Ran, Failure>) -> Result<Ran, Doubt> {
        if self.check.job.abort.is_requested() {
            return Err(Doubt::not_run("it was interrupted"));
        }
        let (started, outcome) = (Instant::now(), |outcome| ProofOutcome::Replay(tree, outcome));
        (self.progress)(CommandRun::since(started, outcome(None), None));
        let ran = run();
        (self.progress)(match &ran {
            Ok(ran) => CommandRun::since(started, outcome(Some(ran.outcome)), None),
            Err(failure) => {
                let outcome = outcome(Some(CheckOutcome::NotStarted));
                CommandRun::since(started, outcome, Some(failure.to_string()))
            }
        });
        ran.map_err(Doubt::not_run)
    }

    fn run_by(&self, method: Method, edits: &[Edit]) -> Result<Ran, Failure> {
        let Place { top, folder, git_dirs, scratch } = self.place;
        let touches = self.edited.iter().cloned().map(|path| Edit::Touch { path });
        let view = View {
            method,
            top: StoredPath::new(top),
            folder: StoredPath::new(folder),
            builds: builds::outside(self.check, top).iter().map(StoredPath::new).collect(),
            git_dirs: git_dirs.clone(),
            edits: touches.chain(edits.iter().cloned()).collect(),
        };
        let no_view = |error: std::io::Error| Failure::NoView(error.to_string());
        let scratch = Scratch::inside(scratch.path()).map_err(no_view)?;
        let ran = self.check.run_through(view.command(&scratch).map_err(no_view)?)?;
        if !View::was_entered(&scratch) {
            let why = match ran.outcome {
                CheckOutcome::Failed => ran.output.last_lines().into(),
                _ => format!("making it {}", ran.exit),
            };
            return Err(Failure::NoView(why));
        }
        Ok(ran)
    }
}
