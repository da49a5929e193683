//! The commands that a task runner would run for the targets that it is given.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::shell::value_of;
use crate::proof::files::parts::indent;

/// A call of a task runner.
pub struct Task<'a> {
    pub folder: &'a str,
    /// It reads the first of these that exists.
    pub files: Vec<&'a str>,
    pub targets: Vec<&'a str>,
}

impl<'a> Task<'a> {
    pub fn from_command(program: &str, args: &[&'a str]) -> Option<Self> {
        let (files, folder_flags, file_flags): (&[_], &[_], &[_]) = match program {
            "make" | "gmake" => (&["GNUmakefile", "makefile", "Makefile"], &["-C"], &["-f"]),
            "just" => (&["justfile", "Justfile", ".justfile"], &["-d"], &["-f", "--justfile"]),
            "npm" | "yarn" | "pnpm" | "bun" | "run-s" | "run-p" | "npm-run-all" => {
                (&["package.json"], &["--prefix", "--cwd", "--dir", "-C"], &[])
            }
            "composer" => (&["composer.json"], &["-d"], &[]),
            _ => return None,
        };
        let (folder, file) = (value_of(args, folder_flags), value_of(args, file_flags));
        let is_target = |word: &&str| {
            let is_value = [folder, file].contains(&Some(word)) || word.parse::<u32>().is_ok();
            !is_value && !word.starts_with('-') && !word.contains('=')
        };
        Some(Self {
            folder: folder.unwrap_or_default(),
            files: file.map_or(files.into(), |file| vec![file]),
            targets: args.iter().copied().filter(is_target).collect(),
        })
    }
}

/// The files that a Makefile or a justfile includes by name, without a compiler's `.d` files.
pub fn includes(text: &str) -> Vec<String> {
    let directives = ["include ", "-include ", "sinclude ", "import ", "import? "];
    let lists = text
        .lines()
        .filter_map(|line| directives.iter().find_map(|directive| line.strip_prefix(directive)));
    let names = lists.flat_map(str::split_whitespace).map(|name| name.trim_matches(['"', '\'']));
    names.filter(|name| !name.ends_with(".d")).map(String::from).collect()
}

/// The rules in a Makefile or a justfile that `targets` lead to; with none, the first rule.
pub fn of_rules(text: &str, targets: &[&str]) -> Vec<String> {
    let text = text.replace("\\\n", " ");
    // For each target, what it needs and its commands.
    let mut rules: HashMap<&str, (Vec<&str>, Vec<&str>)> = HashMap::new();
    let (mut current, mut first) = (Vec::new(), None);
    for line in text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#')) {
        let mut command = line;
        if indent(line) == 0 {
            let rule = line.split_once(':').filter(|(_, rest)| !rest.starts_with('='));
            let Some((names, rest)) = rule else { continue };
            let needs;
            (needs, command) = rest.split_once(';').unwrap_or((rest, ""));
            current = names.trim_start_matches('@').split_whitespace().collect();
            first = first.or(current.first().copied().filter(|name| !name.starts_with('.')));
            for name in &current {
                rules.entry(name).or_default().0.extend(needs.split_whitespace());
            }
        }
        for name in &current {
            rules.entry(name).or_default().1.push(command.trim().trim_start_matches('@'));
        }
    }

    let mut wanted: Vec<&str> =
        if targets.is_empty() { first.into_iter().collect() } else { targets.into() };
    let mut reached = Vec::new();
    while let Some(target) = wanted.pop() {
        // Files that a target needs are built, not run, and their list grows with honest work.
        let Some((needs, commands)) = rules.remove(target).filter(|_| !target.contains('.')) else {
            continue;
        };
        reached.extend(commands.into_iter().filter(|line| !line.is_empty()).map(String::from));
        wanted.extend(needs);
    }
    reached
}

/// The scripts in a `package.json` that `names` stand for, with their `pre` and `post` ones.
pub fn of_package(text: &str, names: &[&str]) -> Vec<String> {
    let package: Value = serde_json::from_str(text).unwrap_or_default();
    let is_script = |name: &&str| package["scripts"][name].is_string();
    let names: BTreeSet<&str> = names
        .iter()
        .map(|&name| if name == "t" { "test" } else { name })
        .filter(is_script)
        .collect();
    let all =
        names.into_iter().flat_map(|name| ["pre", "", "post"].map(|when| format!("{when}{name}")));
    all.filter_map(|name| Some(package["scripts"][name].as_str()?.into())).collect()
}
