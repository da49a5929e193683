//! What a task runner runs for the check: the recipes that the check names, and those that they
//! name in turn. A recipe that builds a file is part of the work.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Part, lines, splice};

/// These steer every recipe of a Makefile, or decide whether it runs.
const GLOBAL: [&str; 6] = ["SHELL", ".SHELLFLAGS", "MAKEFLAGS", ".IGNORE", ".ONESHELL", ".PHONY"];
/// What `npm init` writes in place of a test.
const PLACEHOLDER: &str = "no test specified";

#[derive(Default)]
pub struct Recipes {
    /// The text of each script, rule or variable, by its name.
    texts: BTreeMap<String, String>,
    /// Those that count whether or not they are named.
    always: BTreeSet<String>,
    /// What runs when no rule is named.
    pub default: Option<String>,
}

impl Recipes {
    pub fn of_package(package: &Value) -> Self {
        let scripts = package["scripts"].as_object().into_iter().flatten();
        let text = |script: &Value| script.as_str().map_or_else(|| script.to_string(), Into::into);
        let mut texts: BTreeMap<_, _> =
            scripts.map(|(name, it)| (name.clone(), text(it))).collect();
        texts.retain(|_, text| !text.contains(PLACEHOLDER));
        for (name, text) in &mut texts {
            *text += &format!("\n# pre{name} post{name}");
        }
        // Such as `test:unit`, which `test` may reach by a pattern.
        let always = texts.keys().filter(|name| name.starts_with("test")).cloned().collect();
        Self { texts, always, default: None }
    }

    pub fn of_rules(text: &str) -> Self {
        let mut recipes = Self::default();
        for Part { key, range } in entries(text) {
            let is_exported = text[range.clone()].starts_with("export ");
            let body = text[range].split_once([':', '=']).map_or("", |(_, body)| body);
            for name in key.split(' ').filter(|name| !name.is_empty()) {
                let is_global = is_exported || GLOBAL.contains(&name);
                recipes.always.extend(is_global.then(|| name.into()));
                *recipes.texts.entry(name.into()).or_default() += if is_global { "" } else { body };
            }
        }
        let is_rule = |line: &&str| !line.starts_with(['.', '#', ' ', '\t']) && !line.contains('=');
        let first = text.lines().filter(is_rule).find_map(|line| line.split_once(':'));
        recipes.default = first.and_then(|(names, _)| words(names).next()).map(Into::into);
        recipes
    }

    pub fn defines_any(&self, call: &str) -> bool {
        words(call).any(|word| self.texts.contains_key(word))
    }

    pub fn reached(&self, call: &str) -> BTreeSet<String> {
        self.reached_from(words(call).chain(self.always.iter().map(String::as_str)))
    }

    fn reached_from<'a>(&'a self, names: impl Iterator<Item = &'a str>) -> BTreeSet<String> {
        let builds = |text: &str| text.contains("$@") || text.contains(" -o ");
        let is_task = |name: &&str| {
            !name.contains('.') && self.texts.get(*name).is_some_and(|text| !builds(text))
        };
        let (mut wanted, mut reached): (Vec<&str>, _) = (names.collect(), BTreeSet::new());
        while let Some(name) = wanted.pop() {
            if let Some(text) = self.texts.get(name).filter(|_| reached.insert(name.to_owned())) {
                let steps = text.lines().filter(|line| !builds(line));
                wanted.extend(steps.flat_map(words).filter(is_task));
            }
        }
        reached.retain(|name| self.texts.contains_key(name));
        reached
    }

    /// The commands of `names`, a line each.
    pub fn text_of(&self, names: &BTreeSet<String>) -> String {
        names.iter().filter_map(|name| Some(format!("{}\n", self.texts.get(name)?))).collect()
    }
}

/// The recipes to take from `tests`, or to drop if it lacks them. One that it calls and lacks
/// was there to be written, and stays.
pub fn to_replace(code: &Recipes, tests: &Recipes, call: &str) -> BTreeSet<String> {
    let original = tests.reached(call);
    let commands = tests.text_of(&original);
    let commands = commands.lines().filter(|line| !line.starts_with('#')).chain([call]);
    let is_new = |name: &str| !tests.texts.contains_key(name);
    let needed = code.reached_from(commands.flat_map(words).filter(|word| is_new(word)));
    let added =
        code.reached(call).into_iter().filter(|name| is_new(name) && !needed.contains(name));
    added.chain(original).collect()
}

pub(super) fn parts(text: &str, call: &str) -> Vec<Part> {
    named(text, &Recipes::of_rules(text).reached(call))
}

pub fn graft(code: &str, tests: &str, call: &str) -> Option<String> {
    let (ours, theirs) = (Recipes::of_rules(code), Recipes::of_rules(tests));
    let is_called = |name: &String| words(call).any(|word| word == name);
    let has_other_default = ours.default != theirs.default && theirs.default.iter().any(is_called);
    if has_other_default || !theirs.defines_any(call) {
        return None;
    }
    let names = to_replace(&ours, &theirs, call);
    splice((code, named(code, &names)), (tests, named(tests, &names)), |_| Some(code.len()))
}

fn named(text: &str, names: &BTreeSet<String>) -> Vec<Part> {
    let mut entries = entries(text);
    entries.retain(|entry| entry.key.split(' ').any(|name| names.contains(name)));
    entries
}

/// A rule or a variable is a line with `:` or `=`, and all up to the last line indented under it.
/// Its key is the names before that sign.
fn entries(text: &str) -> Vec<Part> {
    let (mut entries, mut is_continued) = (Vec::<Part>::new(), false);
    for (range, line) in lines(text).filter(|(_, line)| !line.trim().is_empty()) {
        let is_under = is_continued || line.starts_with([' ', '\t']);
        if let Some(open) = entries.last_mut().filter(|_| is_under) {
            open.range.end = range.end;
        } else if let Some((names, _)) =
            line.split_once([':', '=']).filter(|_| !line.starts_with('#'))
        {
            let names =
                names.split_whitespace().map(|name| name.trim_matches(['@', '?', '+', '!']));
            let names = names.filter(|name| !matches!(*name, "" | "export" | "override"));
            entries.push(Part { key: names.collect::<Vec<_>>().join(" "), range });
        }
        is_continued = line.trim_end().ends_with('\\');
    }
    entries
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"_-:./".contains(c))
        .filter(|word| !word.is_empty())
}
