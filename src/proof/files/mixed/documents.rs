//! The test settings in `package.json`, `pyproject.toml` and their like.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::recipes::{self, Recipes};

const PACKAGE: &str = "/jest /mocha /ava /nyc /c8";
const PYPROJECT: &str = "/tool/pytest /tool/tox /tool/coverage /project/entry-points/pytest11";
const CARGO: &str = "/package/autotests /lib/test /lib/doctest /lib/harness /profile/test \
    /workspace/default-members /workspace/exclude";
/// Of a target in `Cargo.toml`. A plain `[[test]]` only declares a test.
const SWITCHES: [&str; 3] = ["test", "harness", "required-features"];
const MEMBERS: [&str; 3] = ["/workspaces", "/workspaces/packages", "/workspace/members"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Syntax {
    Package,
    Pyproject,
    Cargo,
}

impl Syntax {
    pub fn of(file_name: &str) -> Option<Self> {
        match file_name {
            "package.json" | "composer.json" => Some(Self::Package),
            "pyproject.toml" => Some(Self::Pyproject),
            "Cargo.toml" => Some(Self::Cargo),
            _ => None,
        }
    }

    fn parse(self, text: &str) -> Option<Value> {
        match self {
            _ if text.is_empty() => Some(Map::new().into()),
            Self::Package => serde_json::from_str(text).ok(),
            Self::Pyproject | Self::Cargo => toml::from_str(text).ok(),
        }
    }

    fn print(self, document: &Value) -> Option<String> {
        match self {
            Self::Package => Some(format!("{document:#}\n")),
            Self::Pyproject | Self::Cargo => toml::to_string(document).ok(),
        }
    }

    /// As JSON pointers, with those to `scripts`.
    fn fields(self, scripts: BTreeSet<String>) -> impl Iterator<Item = String> {
        let fixed = match self {
            Self::Package => PACKAGE,
            Self::Pyproject => PYPROJECT,
            Self::Cargo => CARGO,
        };
        let escaped = |name: String| name.replace('~', "~0").replace('/', "~1");
        let scripts = scripts.into_iter().map(move |name| format!("/scripts/{}", escaped(name)));
        fixed.split_whitespace().map(String::from).chain(scripts)
    }

    pub fn parts(self, text: &str, call: &str) -> Option<Vec<String>> {
        let mut document = self.parse(text)?;
        document.sort_all_objects();
        let fields = self.fields(Recipes::of_package(&document).reached(call));
        let fields = fields.filter_map(|at| Some(format!("{at}={}", document.pointer(&at)?)));
        let switches = ["bin", "test"].into_iter().flat_map(|kind| targets(&document, kind));
        let switches = switches.flat_map(|target| {
            SWITCHES.into_iter().filter_map(|key| Some(format!("{key}={}", target.get(key)?)))
        });
        Some(fields.chain(switches).collect())
    }

    pub fn graft(self, code: &str, tests: &str, call: &str) -> Option<String> {
        let tests = self.parse(tests)?;
        self.edit(code, |code| {
            let (ours, theirs) = (Recipes::of_package(code), Recipes::of_package(&tests));
            for at in self.fields(recipes::to_replace(&ours, &theirs, call)) {
                set(code, &at, tests.pointer(&at))?;
            }
            if self != Self::Cargo {
                return Some(());
            }
            for binary in code.get_mut("bin").and_then(Value::as_array_mut).into_iter().flatten() {
                let like = targets(&tests, "bin").find(|like| like["name"] == binary["name"]);
                for key in SWITCHES.into_iter().filter(|_| like.is_some()) {
                    set(binary, &format!("/{key}"), like.and_then(|like| like.get(key)))?;
                }
            }
            // Cargo refuses a test that is declared and has no file.
            set(code, "/test", tests.get("test"))
        })
    }

    /// Other package managers keep what tests need in an ignored folder, which stays as it is.
    pub fn with_test_dependencies_of(self, old: &str, new: &str) -> Option<String> {
        let new = self.parse(new)?;
        self.edit(old, |old| {
            let added = new["dev-dependencies"].as_object().into_iter().flatten();
            for (name, version) in added {
                set(old, &format!("/dev-dependencies/{name}"), Some(version))?;
            }
            Some(())
        })
    }

    /// A text whose meaning stays the same keeps its layout.
    fn edit(self, text: &str, change: impl FnOnce(&mut Value) -> Option<()>) -> Option<String> {
        let before = self.parse(text)?;
        let mut after = before.clone();
        change(&mut after)?;
        if after == before { Some(text.into()) } else { self.print(&after) }
    }

    pub fn with_members_of(self, new: &str, old: &str) -> Option<String> {
        let (mut new, old, mut has_lost) = (self.parse(new)?, self.parse(old)?, false);
        let list = |document: &Value, at| document.pointer(at).and_then(Value::as_array).cloned();
        for at in MEMBERS {
            let (mut kept, mut lost) =
                (list(&new, at).unwrap_or_default(), list(&old, at).unwrap_or_default());
            lost.retain(|member| !kept.contains(member));
            if !lost.is_empty() {
                kept.extend(lost);
                has_lost |= set(&mut new, at, Some(&kept.into())).is_some();
            }
        }
        self.print(&new).filter(|_| has_lost)
    }
}

fn targets<'a>(cargo: &'a Value, kind: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    cargo[kind].as_array().into_iter().flatten()
}

/// Sets or removes a field. `None` if something other than a table is in the way.
fn set(document: &mut Value, pointer: &str, value: Option<&Value>) -> Option<()> {
    if value.is_none() && document.pointer(pointer).is_none() {
        return Some(());
    }
    let mut keys =
        pointer.strip_prefix('/')?.split('/').map(|key| key.replace("~1", "/").replace("~0", "~"));
    let (last, mut table) = (keys.next_back()?, document.as_object_mut()?);
    for key in keys {
        table = table.entry(key).or_insert(Map::new().into()).as_object_mut()?;
    }
    match value {
        Some(value) => table.insert(last, value.clone()),
        None => table.shift_remove(&last),
    };
    Some(())
}
