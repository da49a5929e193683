//! The part of a mixed file that bears on tests, so that a new dependency is no change.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

const PACKAGE_JSON: &str = "/jest /mocha /ava /nyc /c8";
const PYPROJECT: &str = "/tool/pytest /tool/tox /tool/coverage /project/entry-points/pytest11";
const CARGO: &str = "/package/autotests /lib/test /lib/doctest /lib/harness /profile/test \
    /workspace/default-members /workspace/exclude";
const MEMBERS: [&str; 3] = ["/workspaces", "/workspaces/packages", "/workspace/members"];

/// Empty if nothing in the file bears on tests. All of a file that cannot be parsed does.
pub fn of_manifest(path: &Path, text: &str) -> String {
    let json = || serde_json::from_str::<Value>(text).ok();
    let toml = || toml::from_str::<Value>(text).ok();
    let part = match path.file_name().and_then(|name| name.to_str()).unwrap_or_default() {
        "package.json" | "composer.json" => {
            json().map(|json| fields(&json, PACKAGE_JSON) + &test_scripts(&json))
        }
        "pyproject.toml" => toml().map(|toml| fields(&toml, PYPROJECT)),
        "Cargo.toml" => toml().map(|toml| fields(&toml, CARGO) + &switched_off_targets(&toml)),
        "setup.cfg" => {
            Some(ini_sections(text, &["[tool:pytest", "[tox:", "[testenv", "[coverage:"]))
        }
        ".npmrc" => Some(blocks(text, &["script-shell", "ignore-scripts", "node-options"])),
        "pom.xml" => Some(maven(text)),
        "CMakeLists.txt" => Some(blocks(text, &["enable_testing", "set_tests_properties"])),
        "build.gradle" | "build.gradle.kts" => Some(blocks(
            text,
            &[
                "test {",
                "test.",
                "tasks.test",
                "tasks.withType<Test",
                "tasks.withType(Test",
                "tasks.named('test",
                "tasks.named<Test",
            ],
        )),
        _ => Some(blocks(text, &["test:"])),
    };
    part.unwrap_or_else(|| text.into())
}

fn fields(document: &Value, pointers: &str) -> String {
    let field = |pointer| {
        let mut value = document.pointer(pointer)?.clone();
        value.sort_all_objects();
        Some(format!("{pointer}={value}\n"))
    };
    pointers.split_whitespace().filter_map(field).collect()
}

/// `test`, and those like `test:unit` or `pretest`, which it may reach in ways that we cannot follow.
fn test_scripts(package: &Value) -> String {
    let is_for_tests =
        |name: &str| name.trim_start_matches("pre").trim_start_matches("post").starts_with("test");
    let scripts = package["scripts"].as_object().into_iter().flatten();
    let scripts = scripts.filter(|(name, _)| is_for_tests(name));
    let sorted: BTreeSet<String> = scripts.map(|(name, line)| format!("{name}={line}\n")).collect();
    sorted.into_iter().collect()
}

/// A plain `[[test]]` only declares a test, so it is left out.
fn switched_off_targets(cargo: &Value) -> String {
    let targets = ["bin", "test"].into_iter().filter_map(|kind| cargo[kind].as_array()).flatten();
    let switches = targets.map(|target| fields(target, "/test /harness /required-features"));
    switches.collect()
}

fn ini_sections(text: &str, starts: &[&str]) -> String {
    let mut is_inside = false;
    let lines = text.lines().filter(|line| {
        if line.starts_with('[') {
            is_inside = starts.iter().any(|start| line.starts_with(start));
        }
        is_inside
    });
    squeezed(lines)
}

fn maven(text: &str) -> String {
    let plugins = text.split("<plugin>").skip(1).filter_map(|rest| rest.split("</plugin>").next());
    let runners =
        plugins.filter(|plugin| plugin.contains("surefire") || plugin.contains("failsafe"));
    let switches = ["<skipTests", "<maven.test.", "<testFailureIgnore"];
    squeezed(runners) + &blocks(text, &switches)
}

/// Each line that begins with one of `starts`, with the lines indented under it.
fn blocks(text: &str, starts: &[&str]) -> String {
    let mut open = None;
    let lines = text.lines().filter(|line| !line.trim().is_empty()).filter(|line| {
        let begins = starts.iter().any(|start| line.trim_start().starts_with(start));
        open = open.filter(|&outer| indent(line) > outer).or(begins.then(|| indent(line)));
        open.is_some()
    });
    squeezed(lines)
}

/// The packages of a workspace. Adding one is honest work, but dropping one drops its tests.
pub fn members(path: &Path, text: &str) -> Vec<String> {
    if path.ends_with("pnpm-workspace.yaml") {
        let entries = text.lines().filter_map(|line| line.trim().strip_prefix("- "));
        return entries.map(|entry| entry.trim_matches(['"', '\'']).into()).collect();
    }
    let document = serde_json::from_str::<Value>(text).or_else(|_| toml::from_str(text));
    let document = document.unwrap_or_default();
    let lists = MEMBERS.iter().filter_map(|pointer| document.pointer(pointer)?.as_array());
    lists.flatten().filter_map(Value::as_str).map(String::from).collect()
}

pub fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

pub fn squeezed<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines.flat_map(str::split_whitespace).collect()
}
