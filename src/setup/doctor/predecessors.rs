//! Tools that claude-hooks replaces, and that would act on the same events.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Check, Finding};
use crate::claude::settings::{self, SettingsFile};
use crate::setup::is_our_skill;

/// A tool's name, an event that it registers, and what its command holds.
const SIGNS: [(&str, &str, &[&str]); 5] = [
    ("cc-loop", "Stop", &["cc-loop"]),
    ("ccgm persist", "Stop", &["persist", ".py"]),
    ("cache-handoff", "Stop", &["cache-handoff"]),
    ("the pre-compact capture script", "PreCompact", &["pre-compact", ".py"]),
    ("forge status dots", "Stop", &["forge", "status"]),
];
const PLUGINS: [&str; 3] = ["cc-loop@", "ralph-loop@", "ralph-wiggum@"];

pub fn examine(files: &[SettingsFile], claude_dir: &Path) -> Vec<Finding> {
    let check = Check("predecessors");
    let mut problems = Vec::new();
    for file in files {
        for tool in registered_in(file) {
            let message = format!("{} seems to still register {tool}", file.path.display());
            problems.push(
                check.warning(message, "remove its entries, or both tools will act on each event"),
            );
        }
    }
    let is_replaced = |id: &String| PLUGINS.iter().any(|name| id.starts_with(name));
    for id in super::enabled_plugins(files).into_keys().filter(is_replaced) {
        problems.push(check.warning(
            format!("the plugin {id} is still enabled"),
            format!("run `claude plugin disable {id}`"),
        ));
    }
    for path in [settings::skill_file(claude_dir), settings::command_file(claude_dir)] {
        if path.exists() && !is_our_skill(&path) {
            let message = format!("{} defines another /persist", path.display());
            problems.push(check.warning(message, "move it away, and run `claude-hooks install`"));
        }
    }
    check.unless(problems, "none is registered")
}

fn registered_in(file: &SettingsFile) -> BTreeSet<&'static str> {
    let mut tools = BTreeSet::new();
    for (event, handler) in file.handlers().into_iter().filter(|(_, handler)| !handler.is_ours()) {
        let line = handler.words().join(" ").to_lowercase().replace('_', "-");
        let matches = SIGNS
            .iter()
            .filter(|(_, on, parts)| *on == event && parts.iter().all(|part| line.contains(part)));
        tools.extend(matches.map(|(tool, ..)| tool));
    }
    tools
}
