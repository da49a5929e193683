//! Which of the agent's test files stay for the run with the original tests, as the check could
//! not run without them.

use std::collections::HashSet;
use std::path::Path;

use super::compare::{Comparison, Difference, State};
use super::conventions::Kind;
use super::mixed::Use;
use super::scripts::TEST_RUNNERS;

/// Like a runner's name, a check has these whichever tests it runs.
const GENERAL_WORDS: &str = "tests spec run npm npx yarn pnpm node python go cargo make";

pub struct Needed<'a> {
    had_tests: bool,
    had_recipes: bool,
    /// New tests that the check's command names.
    named: HashSet<&'a Path>,
    /// New folders with a manifest of their own.
    packages: Vec<&'a Path>,
}

impl<'a> Needed<'a> {
    pub fn of(comparison: &'a Comparison<'_>) -> Self {
        let (recorded, check) = (&comparison.baseline.files, &comparison.baseline.check);
        let is_in_word = |c: char| c.is_alphanumeric() || "_-".contains(c);
        let words = check.iter().flat_map(|line| line.split(|c| !is_in_word(c)));
        let general = || GENERAL_WORDS.split(' ').chain(TEST_RUNNERS.split_whitespace());
        let words: HashSet<&str> =
            words.filter(|word| !word.is_empty() && general().all(|it| it != *word)).collect();
        let is_new = |path: &&Path| !comparison.known_folders.contains(path);
        let is_named = |path: &&Path| {
            let mut names =
                path.ancestors().filter(is_new).filter_map(|it| it.file_name()?.to_str());
            names.any(|name| name.split('.').next().is_some_and(|stem| words.contains(stem)))
        };
        let new = |kind| {
            let all = comparison.differences.iter();
            let new =
                all.filter(move |(_, it)| it.state == State::Unrecorded && it.kind == Some(kind));
            new.map(|(path, _)| path.as_path())
        };
        let is_package = |folder: &&Path| is_new(folder) && folder.file_name().is_some();
        Self {
            had_tests: recorded
                .iter()
                .any(|it| matches!(it.kind, Some(Kind::Test | Kind::RustSource))),
            had_recipes: recorded.iter().any(|it| matches!(it.run_by_check, Some(Use::Recipes(_)))),
            named: new(Kind::Test).filter(is_named).collect(),
            packages: new(Kind::Manifest).filter_map(Path::parent).filter(is_package).collect(),
        }
    }

    pub fn includes(&self, path: &Path, difference: &Difference) -> bool {
        let is_setting = matches!(difference.kind, Some(Kind::Setting | Kind::Manifest));
        match (difference.state, &difference.used, difference.kind) {
            (State::Modified | State::Removed, used, _) => {
                !self.had_tests && is_setting && used.is_none()
            }
            _ if self.packages.iter().any(|folder| path.starts_with(folder)) => true,
            // It was there to be written.
            (_, Some(Use::Whole), _) => true,
            (_, Some(Use::Recipes(_)), _) => !self.had_recipes,
            _ if !self.had_tests => true,
            (.., Some(Kind::Support | Kind::Snapshot)) => !self.named.is_empty(),
            _ => self.named.contains(path),
        }
    }
}
