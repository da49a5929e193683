//! The shape of the source.

use std::path::{Path, PathBuf};

use crate::support::read;

/// A folder may import only from the rows below its own.
const ROWS: [&[&str]; 14] = [
    &["cli"],
    &["hook", "run", "serve"],
    &["notify"],
    &["report", "setup", "status"],
    &["wake"],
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

/// Each file with its folder's name, and its code without comments and unit tests.
fn sources() -> Vec<(String, PathBuf, String)> {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut folders, mut sources) = (vec![src.clone()], Vec::new());
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            let top = path.strip_prefix(&src).unwrap().iter().next().unwrap().to_str().unwrap();
            let top = top.trim_end_matches(".rs").to_owned();
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().unwrap() == "rs" && !["lib", "main"].contains(&&*top) {
                let text = read(&path);
                let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
                let code = code.filter(|line| !line.trim_start().starts_with("//"));
                sources.push((top, path, code.collect::<Vec<_>>().join("\n")));
            }
        }
    }
    assert!(sources.len() > 100);
    sources
}

fn row_of(folder: &str) -> usize {
    let row = ROWS.iter().position(|row| row.contains(&folder));
    row.unwrap_or_else(|| panic!("{folder} has no row"))
}

#[test]
fn imports_between_folders_run_one_way() {
    let first_word =
        |text: &str| text.trim().split(|c: char| !c.is_alphanumeric()).next().unwrap().to_owned();
    for (folder, path, code) in sources() {
        for used in code.split("crate::").skip(1) {
            let imported: Vec<String> = match used.strip_prefix('{') {
                Some(list) => list.split('}').next().unwrap().split(',').map(first_word).collect(),
                None => vec![first_word(used)],
            };
            for other in imported.iter().filter(|other| **other != folder && !other.is_empty()) {
                assert!(row_of(other) > row_of(&folder), "{} imports {other}", path.display());
            }
        }
    }
}

#[test]
fn linux_calls_end_in_sys_and_claude_codes_names_in_claude() {
    let homes = [
        ("sys", ["rustix::", " nix::", "\"/proc/"]),
        ("claude", ["\"CLAUDE_CODE_", "\"hook_event_name\"", "\"ExitPlanMode\""]),
    ];
    for (folder, path, code) in sources() {
        for (_, words) in homes.iter().filter(|(home, _)| *home != folder) {
            assert_eq!(words.iter().find(|word| code.contains(**word)), None, "{}", path.display());
        }
    }
}
