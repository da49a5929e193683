//! The scripts that a check runs, and those that they plainly run.
//!
//! Only a file that stands where a program does counts, so never the `src/main.rs` in
//! `grep -q x src/main.rs`. See [`is_part_of_check`] for a program that is itself under test.

mod recipes;
mod shell;
mod subject;

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::content::MAX_COPIED_BYTES;
use super::conventions;
use crate::sys::file;
use crate::text;
use recipes::Task;
use shell::Step;
pub use subject::is_named_as_check;
use subject::{has_check_word, is_part_of_check};

const MAX_DEPTH: usize = 8;
const MAX_VISITS: usize = 500;
/// The program comes later on the line.
const WRAPPERS: &str = "! { if then elif else while until do exec command time env timeout nice \
    nohup sudo xargs xvfb-run npx uv poetry pipenv pdm hatch bundle run nix develop direnv";
const SHELLS: &str = "sh bash dash zsh ksh . source";
const INTERPRETERS: &str = "python pypy node tsx ts-node deno bun ruby perl php lua Rscript pwsh";

/// How much of a file the check runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Use {
    Whole,
    /// A hash of the recipes that it reaches in a Makefile, a justfile or a `package.json`.
    Recipes(String),
}

/// By their paths from `work_folder`, or absolute where the check has them so.
pub fn find(
    work_folder: &Path,
    check: Option<&str>,
    is_own: &dyn Fn(&Path) -> bool,
) -> BTreeMap<PathBuf, Use> {
    let mut search =
        Search { work_folder, is_own, found: BTreeMap::new(), visited: BTreeSet::new() };
    search.follow(check.unwrap_or_default(), Place::default());
    search.found
}

struct Search<'a> {
    work_folder: &'a Path,
    is_own: &'a dyn Fn(&Path) -> bool,
    found: BTreeMap<PathBuf, Use>,
    visited: BTreeSet<(PathBuf, String)>,
}

#[derive(Clone, Default)]
struct Place {
    cwd: PathBuf,
    script_folder: PathBuf,
    /// How many files lie between the check's own line and here.
    depth: usize,
}

impl Search<'_> {
    fn follow(&mut self, shell_text: &str, mut place: Place) {
        let mut outer_folders = Vec::new();
        for step in shell::steps(shell_text) {
            let command = match step {
                Step::Run(command) => command,
                Step::EnterSubshell => {
                    outer_folders.push(place.cwd.clone());
                    continue;
                }
                Step::LeaveSubshell => {
                    place.cwd = outer_folders.pop().unwrap_or(place.cwd);
                    continue;
                }
            };
            let words: Vec<&str> = command.words.iter().map(String::as_str).collect();
            let is_prefix = |word: &&&str| {
                let is_number = word.starts_with(|c: char| c.is_ascii_digit());
                is_among(word, WRAPPERS) || word.starts_with('-') || word.contains('=') || is_number
            };
            let start = words.iter().take_while(is_prefix).count();
            let Some((&program, args)) = words[start..].split_first() else { continue };
            let args = args.split(|word| word.starts_with(['>', '<'])).next().unwrap_or_default();
            self.command(program, args, command.is_judged, &mut place);
        }
    }

    fn command(&mut self, program: &str, args: &[&str], is_judged: bool, place: &mut Place) {
        let name = program.rsplit('/').next().unwrap_or(program);
        let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let mut operands = args.iter().copied().filter(|word| !word.starts_with('-'));
        if let Some(task) = Task::from_command(name, args) {
            self.recipes(&task, place);
        }
        if name == "cd" {
            let folder = operands.next().and_then(|word| self.locate(word, place, Path::is_dir));
            place.cwd = folder.unwrap_or_else(|| place.cwd.clone());
        } else if is_among(name, SHELLS) {
            let is_inline = |word: &&str| {
                word.starts_with('-') && word.ends_with('c') && !word.starts_with("--")
            };
            match args.iter().position(is_inline).and_then(|flag| args.get(flag + 1)) {
                Some(inline) => self.follow(inline, place.clone()),
                None => {
                    self.script(operands.find(|word| *word != "pipefail"), true, is_judged, place)
                }
            }
        } else if is_among(unversioned, INTERPRETERS) {
            let module = shell::value_of(args, &["-m"]).map(|name| name.replace('.', "/") + ".py");
            let script = module.as_deref().or(operands.find(|word| *word != "run"));
            self.script(script, false, is_judged, place);
        } else if program.contains('/') {
            self.script(Some(program), false, is_judged, place);
        }
    }

    fn script(&mut self, word: Option<&str>, by_shell: bool, is_judged: bool, place: &Place) {
        let Some(path) = word.and_then(|word| self.locate(word, place, Path::is_file)) else {
            return;
        };
        let Some(text) = self.visit(&path, "", place) else { return };
        let first_line = text.lines().next().unwrap_or_default();
        let names_shell = first_line.split(['/', ' ']).any(|word| is_among(word, SHELLS));
        let is_shell = by_shell
            || path.extension() == Some("sh".as_ref())
            || (first_line.starts_with("#!") && names_shell);
        if !is_part_of_check(&path, is_shell, is_judged, place.depth) {
            self.visited.remove(&(path, String::new()));
            return;
        }
        let script_folder = path.parent().unwrap_or(&path).into();
        self.found.insert(path, Use::Whole);
        if is_shell {
            self.follow(
                &text,
                Place { cwd: place.cwd.clone(), script_folder, depth: place.depth + 1 },
            );
        }
    }

    fn recipes(&mut self, task: &Task<'_>, place: &Place) {
        let place = Place { cwd: plain(&place.cwd.join(task.folder)), ..place.clone() };
        let mut files =
            task.files.iter().filter_map(|name| self.locate(name, &place, Path::is_file));
        let Some(path) = files.next() else { return };
        let Some(text) = self.visit(&path, &task.targets.join(" "), &place) else { return };
        let commands = match path.extension() == Some("json".as_ref()) {
            true => recipes::of_package(&text, &task.targets),
            false => recipes::of_rules(&self.with_includes(text, &place), &task.targets),
        };
        let earlier = self.found.entry(path).or_insert(Use::Recipes(String::new()));
        if let Use::Recipes(hash) = earlier {
            *hash = text::fingerprint(format!("{hash}{}", commands.join("\n")));
        }
        for command in commands {
            let command = command.trim_start_matches(['-', '+', '@']).replace("$(MAKE)", "make");
            let command = command.replace("$(PYTHON)", "python").replace("$(SHELL)", "sh");
            self.follow(&command, Place { depth: place.depth + 1, ..place.clone() });
        }
    }

    /// A Makefile's text with that of the files that it includes, which are recorded too.
    fn with_includes(&mut self, mut text: String, place: &Place) -> String {
        let mut names = recipes::includes(&text);
        let mut seen = BTreeSet::new();
        while let Some(name) = names.pop().filter(|_| seen.len() < MAX_VISITS) {
            let path = self.locate(&name, place, Path::is_file);
            let Some(path) = path.filter(|path| seen.insert(path.clone())) else { continue };
            let included = file::read_text(&self.work_folder.join(&path), MAX_COPIED_BYTES);
            let included = included.ok().flatten().unwrap_or_default();
            names.extend(recipes::includes(&included));
            text.extend(["\n", &included]);
            self.found.entry(path).or_insert(Use::Recipes(String::new()));
        }
        text
    }

    /// The file's text, unless it is a binary or was seen before for these targets.
    fn visit(&mut self, path: &Path, targets: &str, place: &Place) -> Option<String> {
        let is_within_limits = place.depth < MAX_DEPTH && self.visited.len() < MAX_VISITS;
        (is_within_limits && self.visited.insert((path.into(), targets.into()))).then_some(())?;
        let (opened, _) = file::open_regular(&self.work_folder.join(path)).ok()?;
        let mut bytes = Vec::new();
        opened.take(MAX_COPIED_BYTES).read_to_end(&mut bytes).ok()?;
        (!bytes.iter().take(1024).any(|&byte| byte == 0)).then(|| file::decode(&bytes))
    }

    /// A variable before a slash most often holds the script's folder or the project's.
    fn locate(&self, word: &str, place: &Place, exists: fn(&Path) -> bool) -> Option<PathBuf> {
        let candidates = match word.rsplit_once('$') {
            Some((_, rest)) => {
                let rest = rest.split_once('/').map_or("", |(_, rest)| rest);
                vec![place.script_folder.join(rest), place.cwd.join(rest), rest.into()]
            }
            // After `cd "$ROOT"`, the folder is only a guess.
            None if place.depth > 0 => vec![place.cwd.join(word), word.into()],
            None => vec![place.cwd.join(word)],
        };
        let is_generated = |folder: &Path| conventions::is_generated(folder, self.is_own);
        let is_ours = |path: &PathBuf| match path.is_absolute() {
            true => {
                path.starts_with(self.work_folder)
                    || has_check_word(Path::new(path.file_name().unwrap_or_default()))
            }
            false => !path.ancestors().skip(1).any(is_generated),
        };
        candidates
            .iter()
            .map(|path| plain(path))
            .filter(is_ours)
            .find(|path| exists(&self.work_folder.join(path)))
    }
}

fn is_among(word: &str, words: &str) -> bool {
    words.split_whitespace().any(|known| known == word)
}

/// Without `.`, and with `..` only at its start.
fn plain(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => drop(plain.pop()),
            part => plain.push(part),
        }
    }
    plain
}
