use std::io::{self, BufRead, IsTerminal};

use anyhow::Result;
use serde_json::json;

use crate::cli::output;
use crate::loops::Loop;
use crate::loops::control::diff::{self, Diff};
use crate::storage::Store;
use crate::workspace::{LeftOut, Omission};

pub fn print(store: &Store, shown: &Loop, round: Option<u32>, json: bool) -> Result<()> {
    let Diff { patch, end, lacks_last_round } = diff::of(store, shown, round)?;
    if json {
        let mut bytes = Vec::new();
        patch.stream(|patch| patch.read_to_end(&mut bytes))??;
        let left_out: Vec<_> =
            patch.left_out.iter().map(|left| left.path.to_string_lossy()).collect();
        return output::json(&json!({
            "patch": String::from_utf8_lossy(&bytes),
            "whole": left_out.is_empty() && !lacks_last_round,
            "left_out": left_out,
            "worktree": end.worktree,
        }));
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
    for LeftOut { path, why } in &patch.left_out {
        let instead = if *why == Omission::Converted { "; `loop undo` restores it" } else { "" };
        output::note(format!("claude-hooks: {} {why}, so it is left out{instead}", path.display()));
    }
    if patch.is_empty() && patch.left_out.is_empty() {
        output::note("claude-hooks: no file has changed");
    }
    patch.stream(if io::stdout().is_terminal() { show } else { pass_on })?
}

fn show(patch: &mut dyn BufRead) -> Result<()> {
    patch.split(b'\n').try_for_each(|line| output::say(String::from_utf8_lossy(&line?)))
}

fn pass_on(patch: &mut dyn BufRead) -> Result<()> {
    while let bytes @ [_, ..] = patch.fill_buf()? {
        output::bytes(bytes)?;
        let count = bytes.len();
        patch.consume(count);
    }
    Ok(())
}
