use std::io::{self, IsTerminal};

use anyhow::Result;
use serde_json::json;

use crate::cli::output;
use crate::loops::Loop;
use crate::loops::diff::{self, Diff};
use crate::session::Store;

pub fn print(store: &Store, shown: &Loop, round: Option<u32>, json: bool) -> Result<()> {
    let Diff { patch, end, lacks_last_round } = diff::of(store, shown, round)?;
    let text = String::from_utf8_lossy(&patch.bytes);
    let left_out: Vec<_> = patch.left_out.iter().map(|path| path.to_string_lossy()).collect();
    if json {
        let is_whole = left_out.is_empty() && !lacks_last_round;
        return output::json(
            &json!({ "patch": text, "whole": is_whole, "left_out": left_out, "worktree": end.worktree }),
        );
    }
    if let Some(worktree) = &end.worktree {
        output::note(format!("claude-hooks: these changes are in {}", worktree.display()));
    }
    if lacks_last_round {
        output::note(format!(
            "claude-hooks: round {} was cut short, so what it changed is left out",
            shown.round()
        ));
    }
    for path in left_out {
        output::note(format!(
            "claude-hooks: {path} has changed, but no copy was kept, so it is left out"
        ));
    }
    match patch.bytes.as_slice() {
        [] => {
            output::note("claude-hooks: no file has changed");
            Ok(())
        }
        _ if io::stdout().is_terminal() => output::say(text.trim_end()),
        bytes => output::bytes(bytes),
    }
}
