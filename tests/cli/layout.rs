//! The shape of the source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::support::read;

/// A folder may import only from the rows below its own.
const ROWS: [&[&str]; 14] = [
    &["cli"],
    &["hook", "jobs", "run", "serve"],
    &["notify"],
    &["report", "setup", "status"],
    &["queue", "wake"],
    &["handoff", "snapshot"],
    &["loops"],
    &["proof"],
    &["workspace"],
    &["session"],
    &["storage"],
    &["claude", "config"],
    &["sys"],
    &["text"],
];

/// A module or an item, as in `["loops", "rules", "Loop"]`.
type Name = Vec<String>;

/// The code of each module, without comments and unit tests.
fn sources() -> BTreeMap<Name, String> {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut folders, mut sources) = (vec![src.clone()], BTreeMap::new());
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            let relative = path.strip_prefix(&src).unwrap().to_str().unwrap();
            if path.is_dir() {
                folders.push(path);
            } else if let Some(module) = relative.strip_suffix(".rs")
                && !["lib", "main"].contains(&module)
            {
                let text = read(&path);
                let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
                let code: Vec<_> = code.filter(|line| !line.trim().starts_with("//")).collect();
                let module = module.trim_end_matches("/mod").split('/').map(String::from);
                sources.insert(module.collect(), code.join("\n"));
            }
        }
    }
    assert!(sources.len() > 100);
    sources
}

/// What the path at the start of `code` names, as seen from `module`. With braces it is several.
fn names(module: &Name, code: &str) -> Vec<Name> {
    let (mut prefixes, mut names) = (vec![module.clone()], Vec::new());
    for piece in code.split_inclusive(['{', '}', ',']) {
        let is_in_path = |c| matches!(c, ':' | '_') || char::is_alphanumeric(c);
        let path = piece.trim_start().split(|c| !is_in_path(c)).next().unwrap();
        let mut name = prefixes.last().unwrap().clone();
        for word in path.split("::") {
            match word {
                "crate" => name.clear(),
                "super" => drop(name.pop()),
                "self" | "" => {}
                _ => name.push(word.into()),
            }
        }
        if piece.trim_start().strip_prefix(path) == Some("{") {
            prefixes.push(name);
            continue;
        }
        names.extend((!path.is_empty()).then_some(name));
        prefixes.truncate(prefixes.len() - usize::from(piece.ends_with('}')));
        if prefixes.len() <= 1 {
            break;
        }
    }
    names
}

/// Each module, paired with each module that defines something that it uses.
fn imports() -> BTreeSet<(Name, Name)> {
    let sources = sources();
    let mut reexports = BTreeMap::new();
    for (module, code) in &sources {
        let starts = ["\npub use ", "\npub(crate) use ", "\npub(super) use "];
        let trees = starts.iter().flat_map(|start| code.split(start).skip(1));
        for name in trees.flat_map(|tree| names(module, tree)) {
            reexports.insert([module, &name[name.len() - 1..]].concat(), name);
        }
    }
    let home = |mut name: Name| loop {
        if sources.contains_key(&name) || name.is_empty() {
            return name;
        }
        name = reexports.get(&name).cloned().unwrap_or_else(|| name[..name.len() - 1].into());
    };
    let mut imports = BTreeSet::new();
    for (module, code) in &sources {
        let starts = code.match_indices("crate::").chain(code.match_indices("super::"));
        for (at, _) in starts.filter(|(at, _)| !code[..*at].ends_with("::")) {
            let used = names(module, &code[at..]).into_iter().map(home);
            imports.extend(used.filter(|used| !used.is_empty()).map(|used| (module.clone(), used)));
        }
    }
    assert!(imports.len() > 1000);
    imports
}

fn row_of(folder: &str) -> usize {
    let row = ROWS.iter().position(|row| row.contains(&folder));
    row.unwrap_or_else(|| panic!("{folder} has no row"))
}

#[test]
fn imports_between_folders_run_one_way() {
    for (module, used) in imports() {
        let is_allowed = used[0] == module[0] || row_of(&used[0]) > row_of(&module[0]);
        assert!(is_allowed, "{} imports {}", module.join("::"), used.join("::"));
    }
}

/// A subfolder counts as one among its siblings. A module and its own children may use each other.
#[test]
fn imports_inside_a_folder_run_in_no_circle() {
    let as_siblings = |(module, used): (Name, Name)| {
        let depth = module.iter().zip(&used).position(|(one, other)| one != other)?;
        Some((module[..=depth].join("::"), used[..=depth].join("::")))
    };
    let mut edges: BTreeSet<_> = imports().into_iter().filter_map(as_siblings).collect();
    // An import is in no circle if nothing leads to its start, or nothing leads on from its end.
    loop {
        let (starts, ends): (BTreeSet<_>, BTreeSet<_>) = edges.iter().cloned().unzip();
        if starts == ends {
            break;
        }
        edges.retain(|(module, used)| ends.contains(module) && starts.contains(used));
    }
    assert!(edges.is_empty(), "these imports run in a circle: {edges:#?}");
}

#[test]
fn linux_calls_end_in_sys_and_claude_codes_names_in_claude() {
    let homes = [
        ("sys", ["rustix::", " nix::", "\"/proc/"]),
        ("claude", ["\"CLAUDE_CODE_", "\"hook_event_name\"", "\"ExitPlanMode\""]),
    ];
    for (module, code) in sources() {
        for (_, words) in homes.iter().filter(|(home, _)| *home != module[0]) {
            let stray = words.iter().find(|word| code.contains(**word));
            assert_eq!(stray, None, "{}", module.join("::"));
        }
    }
}
