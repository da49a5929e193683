//! Flags that were left in a task and set nothing, though the user may believe that they do.

use super::option::{first_word, flag, short_value, split_name};
use crate::config::file::normalize;
use crate::text;

/// Other tools' limits that take a number.
const NUMBERED_LIMITS: [&str; 13] = [
    "--timeout",
    "--time-limit",
    "--max-time",
    "--duration",
    "--max-duration",
    "--stop-after",
    "--iterations",
    "--max-runs",
    "--budget",
    "--max-budget",
    "--max-budget-usd",
    "--max-cost",
    "--max-tokens",
];
const WORDED_LIMITS: [&str; 3] = ["--until", "--stop-at", "--completion-promise"];
const EDGE_SETTINGS: [&str; 4] = ["--plan", "--protect", "--protect-tests", "--away"];
/// How far from each end of a task its flags are looked for.
const REACH_BYTES: usize = 1024;

struct Flag {
    key: String,
    value: Option<String>,
}

/// The flags at either end of `task` that look like limits, such as `--timeout 2h`.
pub fn ignored_limits(task: &str) -> Vec<&'static str> {
    let first_line = task.lines().next().unwrap_or_default();
    named([first_line, task].into_iter().flat_map(flags_at_ends), |Flag { key, value }| {
        let is_number = value?.trim_start_matches('$').starts_with(|c: char| c.is_ascii_digit());
        let numbered = NUMBERED_LIMITS.into_iter().filter(|_| is_number);
        numbered.chain(WORDED_LIMITS).find(|limit| normalize(&limit[2..]) == key)
    })
}

/// The settings that `task` seems to ask for in vain: misspelt, with a bad value, or at the end
/// of a first line that is not the last.
pub fn ignored_settings(task: &str) -> Vec<&'static str> {
    let first_line = task.lines().next().unwrap_or_default();
    named([first_line, task].into_iter().flat_map(flags_at_ends), |Flag { key, .. }| {
        let (nearest, edits) = text::nearest(&flag(&key), EDGE_SETTINGS)?;
        // `--project` is one letter from `--protect`, and common.
        (edits <= nearest.len() / 12).then_some(nearest)
    })
}

fn named(
    flags: impl IntoIterator<Item = Flag>,
    name_of: impl Fn(Flag) -> Option<&'static str>,
) -> Vec<&'static str> {
    let mut names = Vec::new();
    for name in flags.into_iter().filter_map(name_of) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

fn flags_at_ends(task: &str) -> Vec<Flag> {
    let task = task.trim();
    let (mut flags, _) = run(&task[..task.floor_char_boundary(REACH_BYTES)]);
    let mut tail = &task[task.floor_char_boundary(task.len().saturating_sub(REACH_BYTES))..];
    while !tail.is_empty() {
        if let (trailing, "") = run(tail) {
            flags.extend(trailing);
            break;
        }
        tail = after_word(tail);
    }
    flags
}

/// The flags that `text` starts with, and the text after them.
fn run(mut text: &str) -> (Vec<Flag>, &str) {
    const UNITS: &str = "am pm s sec secs seconds m min mins minutes h hr hrs hour hours day days";
    let mut flags = Vec::new();
    while let Some((key, after)) = split_name(text) {
        let (value, rest) =
            short_value(after).map_or((None, after), |(value, rest, _)| (Some(value), rest));
        text = rest.trim_start();
        if UNITS.split(' ').any(|unit| first_word(text).eq_ignore_ascii_case(unit)) {
            text = after_word(text);
        }
        flags.push(Flag { key, value });
    }
    (flags, text)
}

fn after_word(text: &str) -> &str {
    text[first_word(text).len()..].trim_start()
}
