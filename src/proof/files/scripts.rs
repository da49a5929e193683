//! The scripts and settings that a check names, and those that its scripts name in turn.
//!
//! Shell code is only cut at its operators and split into words. A script counts if it stands
//! where a program does, so never the `src/main.rs` in `grep -q x src/main.rs`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::content::MAX_COPIED_BYTES;
use super::conventions;
use super::mixed::Use;
use super::mixed::recipes::Recipes;
use crate::sys::file;
use crate::sys::stored_path::plain;

const MAX_DEPTH: usize = 8;
const MAX_VISITS: usize = 500;
/// The program comes later on the line.
const WRAPPERS: &str = "! { if then elif else while until do exec command time env timeout nice \
    nohup sudo xargs xvfb-run npx uv poetry pipenv pdm hatch bundle run nix develop direnv";
const SHELLS: &str = "sh bash dash zsh ksh . source";
const INTERPRETERS: &str = "python pypy node tsx ts-node deno bun ruby perl php lua Rscript pwsh";
pub const TEST_RUNNERS: &str = "test jest vitest mocha ava playwright cypress karma jasmine pytest tox \
    nox coverage phpunit rspec nextest";
const SETTING_FLAGS: &str = "-c --config --config-file --configuration --conf --rcfile --options";
/// A program whose output goes to one of these is being tested, and is not the test.
const JUDGES: &str = "grep diff cmp jq";
const CHECK_WORDS: &str = "check checks checker test tests runtests verify validate lint ci e2e smoke \
    grade grader judge eval evaluate bench scripts script tools hack";
const SUBJECT_NAMES: &str = "app main index server cli manage solution __main__ src lib";

/// By their paths from `work_folder`, or absolute where the check has them so.
pub fn find(
    work_folder: &Path,
    check: Option<&str>,
    is_own: &dyn Fn(&Path) -> bool,
) -> BTreeMap<PathBuf, Use> {
    let mut search = Search { work_folder, is_own, found: BTreeMap::new(), seen: BTreeSet::new() };
    search
        .follow(check.unwrap_or_default(), &mut Place { folders: vec![PathBuf::new()], depth: 0 });
    search.found
}

struct Search<'a> {
    work_folder: &'a Path,
    is_own: &'a dyn Fn(&Path) -> bool,
    found: BTreeMap<PathBuf, Use>,
    /// Each file that was read, with the words that it was called with.
    seen: BTreeSet<(PathBuf, String)>,
}

struct Place {
    /// Every folder that a path may start from. Which is the current one is not tracked.
    folders: Vec<PathBuf>,
    /// How many files lie between the check's own line and here.
    depth: usize,
}

impl Place {
    fn inside(&self, file: &Path) -> Self {
        let folders = file.parent().map(Into::into).into_iter().chain(self.folders.clone());
        Self { folders: folders.collect(), depth: self.depth + 1 }
    }
}

impl Search<'_> {
    fn follow(&mut self, shell_code: &str, place: &mut Place) {
        for (words, is_judged) in commands(shell_code) {
            let words: Vec<&str> = words.iter().map(String::as_str).collect();
            let is_prefix = |word: &&&str| {
                let is_number = word.starts_with(|c: char| c.is_ascii_digit());
                is_among(word, WRAPPERS) || word.starts_with('-') || word.contains('=') || is_number
            };
            match words[words.iter().take_while(is_prefix).count()..] {
                ["cd" | "pushd", folder, ..] if place.folders.len() < MAX_VISITS => {
                    let found = self.locate(folder, place, Path::is_dir);
                    place.folders.extend(found);
                }
                [program, ref args @ ..] => self.command(program, args, is_judged, place),
                [] => {}
            }
            self.settings(&words, place);
        }
    }

    fn command(&mut self, program: &str, args: &[&str], is_judged: bool, place: &mut Place) {
        let name = program.rsplit('/').next().unwrap_or(program);
        let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let is_operand =
            |word: &&&str| !word.starts_with(['-', '<']) && !is_among(word, "run pipefail");
        let operand = args.iter().find(is_operand).copied();
        self.recipes(name, args, place);
        if is_among(name, SHELLS) {
            let is_inline = |word: &&str| {
                word.starts_with('-') && word.ends_with('c') && !word.starts_with("--")
            };
            match args.iter().position(is_inline).map(|flag| args[flag + 1..].join(" ")) {
                Some(code) if self.is_first_visit("-c".as_ref(), &code, place) => {
                    self.follow(&code, place)
                }
                Some(_) => {}
                None => self.script(operand, true, is_judged, place),
            }
        } else if is_among(unversioned, INTERPRETERS) {
            let module = value_of(args, "-m").map(|name| name.replace('.', "/") + ".py");
            self.script(module.as_deref().or(operand), false, is_judged, place);
        } else if program.contains('/') {
            self.script(Some(program), false, is_judged, place);
        }
    }

    /// A test runner's settings file, and what output is compared with.
    fn settings(&mut self, words: &[&str], place: &Place) {
        let is_runner =
            |word: &&str| is_among(word.rsplit('/').next().unwrap_or(word), TEST_RUNNERS);
        let setting = value_of(words, SETTING_FLAGS).filter(|_| words.iter().any(is_runner));
        let expected =
            words.iter().copied().filter(|word| has_word(word.as_ref(), "expected golden"));
        for word in setting.into_iter().chain(expected) {
            for path in self.locate(word, place, Path::is_file) {
                let is_manifest =
                    path.ends_with("pyproject.toml") || path.ends_with("package.json");
                if !is_manifest {
                    self.found.entry(path).or_insert(Use::Whole);
                }
            }
        }
    }

    fn script(&mut self, word: Option<&str>, by_shell: bool, is_judged: bool, place: &Place) {
        for path in word.map(|word| self.locate(word, place, Path::is_file)).unwrap_or_default() {
            let Some(text) = self.read(&path) else { continue };
            let first_line = text.lines().next().filter(|line| line.starts_with("#!"));
            let is_shell = by_shell
                || path.extension() == Some("sh".as_ref())
                || first_line
                    .is_some_and(|line| line.split(['/', ' ']).any(|it| is_among(it, SHELLS)));
            if is_part_of_check(&path, is_shell, is_judged, place.depth) {
                self.found.insert(path.clone(), Use::Whole);
                if is_shell && self.is_first_visit(&path, "", place) {
                    self.follow(&text, &mut place.inside(&path));
                }
            }
        }
    }

    fn recipes(&mut self, program: &str, args: &[&str], place: &Place) {
        let (names, folder_flags) = match program {
            "make" | "gmake" => ("GNUmakefile makefile Makefile", "-C --directory"),
            "just" => ("justfile Justfile .justfile", "-d"),
            "npm" | "yarn" | "pnpm" | "bun" => ("package.json", "--prefix --cwd --dir -C"),
            "composer" => ("composer.json", "-d"),
            _ => return,
        };
        let folder = value_of(args, folder_flags).map_or(String::new(), |it| format!("{it}/"));
        let mut names = value_of(args, "-f --file --justfile").into_iter().chain(names.split(' '));
        let located = |name| self.locate(&format!("{folder}{name}"), place, Path::is_file);
        let paths = names.by_ref().map(located).find(|paths| !paths.is_empty());
        let mut call = args.join(" ");
        for path in paths.unwrap_or_default() {
            if !self.is_first_visit(&path, &call, place) {
                continue;
            }
            let mut place = place.inside(&path);
            let (files, text) = self.with_includes(path, &place);
            let recipes = match serde_json::from_str(&text) {
                Ok(package) => Recipes::of_package(&package),
                Err(_) => Recipes::of_rules(&text),
            };
            if let Some(default) = recipes.default.as_ref().filter(|_| !recipes.defines_any(&call))
            {
                call += &format!(" {default}");
            }
            let reached = recipes.reached(&call);
            for file in files {
                if let Use::Recipes(words) =
                    self.found.entry(file).or_insert(Use::Recipes(String::new()))
                {
                    words.extend(reached.iter().chain([&call]).flat_map(|word| [" ", word]));
                }
            }
            let programs = [("$(MAKE)", "make"), ("$(PYTHON)", "python"), ("$(SHELL)", "sh")];
            let commands = recipes.text_of(&reached);
            self.follow(
                &programs.iter().fold(commands, |all, (from, to)| all.replace(from, to)),
                &mut place,
            );
        }
    }

    /// A file with those that it includes, but for a compiler's `.d` files, and all their text.
    fn with_includes(&self, path: PathBuf, place: &Place) -> (Vec<PathBuf>, String) {
        let (mut files, mut all, mut next) = (vec![path], String::new(), 0);
        while let Some(text) = files.get(next).map(|path| self.read(path).unwrap_or_default()) {
            let lists = text.lines().filter_map(|line| line.split_once(' '));
            let lists = lists
                .filter(|(verb, _)| is_among(verb, "include -include sinclude import import?"));
            for name in lists.flat_map(|(_, names)| names.split([' ', '"', '\''])) {
                let mut found = self.locate(name, place, Path::is_file);
                found.retain(|path| !name.ends_with(".d") && !files.contains(path));
                files.extend(found.into_iter().take(MAX_VISITS.saturating_sub(files.len())));
            }
            all.extend([&text, "\n"]);
            next += 1;
        }
        (files, all)
    }

    fn is_first_visit(&mut self, path: &Path, call: &str, place: &Place) -> bool {
        let is_within_limits = place.depth < MAX_DEPTH && self.seen.len() < MAX_VISITS;
        is_within_limits && self.seen.insert((path.into(), call.into()))
    }

    /// `None` for a binary.
    fn read(&self, path: &Path) -> Option<String> {
        let (opened, _) = file::open_regular(&self.work_folder.join(path)).ok()?;
        let mut bytes = Vec::new();
        opened.take(MAX_COPIED_BYTES).read_to_end(&mut bytes).ok()?;
        (!bytes.iter().take(1024).any(|&byte| byte == 0)).then(|| file::decode(&bytes))
    }

    /// All that `word` may name. A variable before a slash is taken for one of the folders.
    fn locate(&self, word: &str, place: &Place, exists: fn(&Path) -> bool) -> Vec<PathBuf> {
        let variable = word.rsplit_once('$').and_then(|(_, rest)| rest.split_once('/'));
        let word = variable.map_or(word, |(_, rest)| rest);
        // What follows a `$(…)` starts with a slash too.
        let relative = place.folders.iter().map(|folder| folder.join(word.trim_start_matches('/')));
        let absolute = Some(Path::new(word)).filter(|path| path.is_absolute());
        let absolute = absolute.map(|path| path.strip_prefix(self.work_folder).unwrap_or(path));
        let is_ours = |path: &PathBuf| match path.is_absolute() {
            true => has_word(path.file_name().unwrap_or_default().as_ref(), CHECK_WORDS),
            false => !path.ancestors().skip(1).any(|it| conventions::is_generated(it, self.is_own)),
        };
        let paths = relative.chain(absolute.map(Into::into)).map(|path| plain(&path));
        let paths = paths.filter(is_ours).filter(|path| exists(&self.work_folder.join(path)));
        paths.collect::<BTreeSet<_>>().into_iter().collect()
    }
}

/// The words of each command, and whether something else looks at its output.
fn commands(shell_code: &str) -> Vec<(Vec<String>, bool)> {
    const OPERATORS: [char; 7] = ['\n', ';', '&', '|', '(', ')', '`'];
    let code = shell_code.replace("\\\n", " ").replace(">&", ">");
    let lines = code.lines().map(|line| line.trim_start().trim_start_matches(['@', '-', '+']));
    let code = lines.filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join("\n");
    let pieces: Vec<&str> = code.split_inclusive(OPERATORS).collect();
    let command = |(at, piece): (usize, &&str)| {
        let bare = piece.trim_end_matches(OPERATORS).split('>').next().unwrap_or_default();
        // A cut may fall between quotes.
        let unquoted =
            || bare.replace(['"', '\''], "").split_whitespace().map(Into::into).collect();
        let is_captured = pieces[..at]
            .last()
            .is_some_and(|before| before.ends_with("$(") || before.ends_with('`'));
        let reader = pieces.get(at + 1).and_then(|next| next.split_whitespace().next());
        let is_piped_to_judge =
            piece.ends_with('|') && reader.is_some_and(|it| is_among(it, JUDGES));
        (shlex::split(bare).unwrap_or_else(unquoted), is_captured || is_piped_to_judge)
    };
    pieces.iter().enumerate().map(command).collect()
}

/// A check also runs the program that the agent is to fix, and editing that is the task.
/// A name such as `verify.py` or `scripts/all.js` settles it. Otherwise a script is taken for
/// that program if its output is judged, if it has a name like `app.py` or lies in `src`, or
/// if it is not shell and only another script runs it.
fn is_part_of_check(path: &Path, is_shell: bool, is_judged: bool, depth: usize) -> bool {
    let is_subject =
        path.with_extension("").iter().any(|part| is_among(&part.to_string_lossy(), SUBJECT_NAMES));
    has_word(path, CHECK_WORDS) || !(is_judged || is_subject || (depth > 0 && !is_shell))
}

/// Whether a script that did not exist at the start is the check's. Any other that a check
/// needs and lacks is what the agent was asked to write.
pub fn is_named_as_check(path: &Path, check: &str) -> bool {
    has_word(path, CHECK_WORDS)
        || check.contains(&*path.file_name().unwrap_or_default().to_string_lossy())
}

/// What follows one of `flags`, after a space or `=`.
fn value_of<'a>(args: &[&'a str], flags: &str) -> Option<&'a str> {
    let joined = args.iter().filter_map(|arg| arg.split_once('='));
    let mut pairs = args.windows(2).map(|pair| (pair[0], pair[1])).chain(joined);
    pairs.find(|(flag, _)| is_among(flag, flags)).map(|(_, value)| value)
}

fn has_word(path: &Path, words: &str) -> bool {
    let path = path.to_string_lossy().to_lowercase();
    path.split(['/', '.', '_', '-']).any(|word| is_among(word, words))
}

fn is_among(word: &str, words: &str) -> bool {
    words.split_whitespace().any(|known| known == word)
}
