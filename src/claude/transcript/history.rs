//! What a transcript's end says of the agent's work before our hooks saw the session.

use std::collections::HashSet;
use std::path::Path;

use super::REACH;
use crate::claude::hooks::work::WorkStep;
use crate::claude::json::Object;
use crate::sys::tail::Tail;

/// The latest edits and to-do lists, oldest first.
pub fn recent_work(transcript: &Path) -> Vec<WorkStep> {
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
        for block in fields.object("message").list("content").rev() {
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn an_edit_is_found_among_noise_and_half_lines(path in "\\PC{1,40}", noise: Vec<u8>, cut in 0..40_usize) {
            let call = json!({ "name": "Edit", "input": { "file_path": path } });
            let line = json!({ "type": "assistant", "message": { "content": ["stray", call] } }).to_string();
            let lines = [line.as_bytes()[..cut].to_vec(), line.into_bytes(), noise];
            prop_assert_eq!(steps(lines.into_iter()), [WorkStep::Edit(path)]);
        }
    }
}
