//! Manifests that we have no parser for. Their test settings are found by their first words.

use super::{Part, lines, splice};

const GRADLE: &[&str] = &[
    "test {",
    "test.",
    "tasks.test",
    "tasks.withType<Test",
    "tasks.withType(Test",
    "tasks.named('test",
    "tasks.named(\"test",
    "tasks.named<Test",
];

pub(super) fn parts(name: &str, text: &str) -> Vec<Part> {
    match name {
        "setup.cfg" => sections(text, &["[tool:pytest", "[tox:", "[testenv", "[coverage:"]),
        ".npmrc" => blocks(text, &["script-shell", "ignore-scripts", "node-options"]),
        "CMakeLists.txt" => blocks(text, &["enable_testing", "set_tests_properties"]),
        "build.gradle" | "build.gradle.kts" => blocks(text, GRADLE),
        "pom.xml" => {
            let mut parts =
                blocks(text, &["<plugin>", "<skipTests", "<maven.test.", "<testFailureIgnore"]);
            let is_runner =
                |plugin: &str| plugin.contains("surefire") || plugin.contains("failsafe");
            parts.retain(|part| part.key != "<plugin>" || is_runner(&text[part.range.clone()]));
            parts
        }
        _ => blocks(text, &["test:", "\"test\":", "'test':"]),
    }
}

/// A nested block that `code` lacks has no place that we can find, and one that shares its line
/// cannot be parted from the rest.
pub fn graft(name: &str, code: &str, tests: &str) -> Option<String> {
    let own_lines = |text: &str| {
        let starts_line =
            |part: &Part| text[part.range.clone()].trim_start().starts_with(&part.key);
        Some(parts(name, text)).filter(|parts| parts.iter().all(starts_line))
    };
    let at_end = |part: &Part| (indent(&tests[part.range.clone()]) == 0).then_some(code.len());
    splice((code, own_lines(code)?), (tests, own_lines(tests)?), at_end)
}

pub fn has_lost_member(name: &str, new: &str, old: &str) -> bool {
    let members = |text: &str| -> Vec<String> {
        let entries = text.lines().filter_map(|line| line.trim().strip_prefix("- "));
        entries.map(|entry| entry.trim_matches(['"', '\'']).into()).collect()
    };
    let kept = members(new);
    name == "pnpm-workspace.yaml" && members(old).iter().any(|member| !kept.contains(member))
}

fn sections(text: &str, starts: &[&str]) -> Vec<Part> {
    runs(text, starts, |_, line| !line.starts_with('['))
}

/// Each line that has one of `starts`, with those indented under it and its closing one.
fn blocks(text: &str, starts: &[&str]) -> Vec<Part> {
    runs(text, starts, |first, line| {
        let closes = ["}", ")", "</"].iter().any(|end| line.trim_start().starts_with(end));
        line.trim().is_empty() || indent(line) + usize::from(closes) > indent(first)
    })
}

fn runs(text: &str, starts: &[&str], goes_on: impl Fn(&str, &str) -> bool) -> Vec<Part> {
    let (mut parts, mut first) = (Vec::<Part>::new(), None::<&str>);
    for (range, line) in lines(text) {
        first = first.filter(|first| goes_on(first, line));
        if let Some(open) = parts.last_mut().filter(|_| first.is_some()) {
            open.range.end = range.end;
        } else if let Some(start) = starts.iter().find(|start| opens_with(line, start)) {
            parts.push(Part { key: (*start).into(), range });
            first = Some(line);
        }
    }
    parts
}

/// At the line's start, or where something else may begin in it.
fn opens_with(line: &str, words: &str) -> bool {
    let mut befores = line.match_indices(words).map(|(at, _)| line[..at].trim_end());
    befores.any(|before| before.is_empty() || before.ends_with(['{', ',', ';', '>']))
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}
