use std::path::Path;

use anyhow::{Result, bail, ensure};
use serde_json::json;

use crate::cli::output;
use crate::loops::Loop;
use crate::loops::control::undo::{Direction, Undo};
use crate::loops::wording::user::Surface;
use crate::storage::Store;
use crate::text;
use crate::workspace::{LeftOut, Restoration, Step};

pub fn run(
    store: &Store,
    halted: &Loop,
    direction: Direction,
    yes: bool,
    json: bool,
) -> Result<()> {
    let undo = Undo::of(store, halted, direction)?;
    let plan = undo.plan()?;
    let say = |text: String| {
        if !json {
            return output::say(text);
        }
        output::note(text);
        Ok(())
    };
    say(listing(halted, direction, &undo, &plan))?;
    if !plan.steps.is_empty() {
        if !yes {
            if !output::confirm("Go ahead?")? {
                bail!("nothing was changed");
            }
            // The question may have been open for hours.
            let is_unchanged = undo.plan()?.steps == plan.steps;
            ensure!(
                is_unchanged,
                "files have changed meanwhile, so nothing was done; run this again"
            );
        }
        undo.carry_out(&plan)?;
        say(afterword(halted, direction))?;
    }
    if json {
        let paths = |removes| {
            let steps = plan.steps.iter().filter(|step| step.removes() == removes);
            steps.map(|step| step.path().to_string_lossy()).collect::<Vec<_>>()
        };
        let left = |left: &LeftOut| json!({ "path": left.path.to_string_lossy(), "why": left.why });
        let left_out: Vec<_> = plan.left_out.iter().map(left).collect();
        output::json(
            &json!({ "restored": paths(false), "removed": paths(true), "left_out": left_out }),
        )?;
    }
    Ok(())
}

fn listing(halted: &Loop, direction: Direction, undo: &Undo, plan: &Restoration) -> String {
    let name = text::one_line(&halted.name(), 60);
    let when = match direction {
        Direction::Undo(None) => format!("when loop \"{name}\" started"),
        Direction::Undo(Some(round)) => format!("before round {round} of loop \"{name}\""),
        Direction::Redo => format!("before loop \"{name}\" was last undone"),
    };
    let top = shown(&plan.top);
    let mut lines = vec![match plan.steps.is_empty() {
        true => format!("There is nothing to put back in {top} as it was {when}."),
        false => format!("To put {top} back as it was {when}:"),
    }];
    let step = |step: &Step| {
        format!("  {} {}", if step.removes() { "remove " } else { "restore" }, shown(step.path()))
    };
    lines.extend(plan.steps.iter().map(step));
    lines.extend(
        plan.left_out
            .iter()
            .map(|left| format!("  leave   {}, which {}", shown(&left.path), left.why)),
    );
    if undo.lacks_last_round {
        lines.push(format!(
            "Round {} ended with no checkpoint, so what it changed cannot be told from your own edits.",
            halted.round()
        ));
    }
    if !plan.steps.is_empty() {
        lines.push(
            "Only files change. Commits, branches and what is staged stay as they are.".into(),
        );
    }
    lines.join("\n")
}

fn afterword(halted: &Loop, direction: Direction) -> String {
    match direction {
        Direction::Undo(_) => format!(
            "Done. What these files held is saved, and {} brings it back.",
            Surface::Terminal.command(halted, "redo", "")
        ),
        Direction::Redo => "Done.".into(),
    }
}

/// A name with a line break in it must not pass for two lines of the list.
fn shown(path: &Path) -> String {
    match path.to_str().filter(|name| !name.contains(char::is_control)) {
        Some(name) => name.into(),
        None => format!("{path:?}"),
    }
}
