//! What a transcript's two ends say of the time before our hooks saw the session.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use super::json::Object;
use super::prompt::Author;
use super::transcript::REACH;
use super::work::WorkStep;
use crate::sys::file;
use crate::sys::tail::Tail;

/// Claude Code writes these in the user's name.
const NOT_TYPED: [&str; 6] = [
    "<command-name>",
    "<local-command-",
    "<bash-",
    "<ide_",
    "<system-reminder>",
    "[Request interrupted",
];

pub fn first_request(transcript: &Path) -> Option<String> {
    let (file, _) = file::open_regular(transcript).ok()?;
    let mut lines = BufReader::new(file.take(REACH)).split(b'\n').map_while(Result::ok);
    lines.find_map(|line| request(&Object::parse(&line).ok()?))
}

/// The latest steps, oldest first.
pub fn recent_steps(transcript: &Path) -> Vec<WorkStep> {
    steps(Tail::open(transcript, REACH).into_iter().flatten())
}

/// `lines` are last first, so a call's failure is known before the call.
fn steps(lines: impl Iterator<Item = Vec<u8>>) -> Vec<WorkStep> {
    let mut failed = HashSet::new();
    let mut steps = Vec::new();
    for line in lines {
        let Ok(fields) = Object::parse(&line) else { continue };
        if !matches!(fields.text("type").as_deref(), Some("user" | "assistant")) {
            continue;
        }
        steps.extend(request(&fields).map(WorkStep::Request));
        let blocks: Vec<Object<'_>> = fields.object("message").get("content").unwrap_or_default();
        for block in blocks.iter().rev() {
            if block.get("is_error") == Some(true) {
                failed.extend(block.text("tool_use_id"));
            } else if let Some(tool) = block.text("name")
                && !block.text("id").is_some_and(|id| failed.contains(&id))
            {
                steps.extend(WorkStep::of_tool(&tool, || block.object("input")));
            }
        }
    }
    steps.reverse();
    steps
}

/// The words of a line that a person typed.
fn request(line: &Object<'_>) -> Option<String> {
    let is_made_up =
        ["isMeta", "isSidechain", "isCompactSummary"].iter().any(|key| line.get(key) == Some(true));
    let is_by_machine = line.object("origin").text("kind").is_some_and(|kind| kind != "human");
    if is_made_up || is_by_machine || line.text("type")? != "user" {
        return None;
    }
    let message = line.object("message");
    let is_typed = |text: &String| {
        Author::of(text) == Author::Person && !NOT_TYPED.iter().any(|start| text.starts_with(start))
    };
    let text = match message.get::<Vec<Object<'_>>>("content") {
        Some(blocks) => blocks.iter().filter_map(|block| block.text("text")).find(is_typed),
        None => message.text("content").filter(is_typed),
    }?;
    Some(skill_call(&text).unwrap_or(text))
}

/// `/name arguments`, as it was typed.
fn skill_call(text: &str) -> Option<String> {
    let (_, rest) = text.strip_prefix("<command-message>")?.split_once("<command-name>")?;
    let (name, rest) = rest.split_once("</command-name>")?;
    let arguments = rest.trim().strip_prefix("<command-args>").unwrap_or_default();
    Some(format!("{name} {}", arguments.trim_end_matches("</command-args>")).trim_end().into())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_request_is_found_among_noise_and_half_lines(words in "[a-z]\\PC{0,40}", noise: Vec<u8>, cut in 0..40_usize) {
            let line = json!({ "type": "user", "message": { "content": words } }).to_string();
            let lines = [line.as_bytes()[..cut].to_vec(), line.into_bytes(), noise];
            prop_assert_eq!(steps(lines.into_iter()), [WorkStep::Request(words)]);
        }
    }
}
