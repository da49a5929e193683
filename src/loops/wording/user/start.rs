//! What is said when a loop starts, or cannot.

use std::path::Path;

use super::running::{progress, while_running};
use super::{Surface, title};
use crate::claude::settings::registration::OUTDATED_LIMITS;
use crate::loops::Loop;
use crate::loops::request::invalid::Invalid;
use crate::loops::request::setting::SETTINGS;
use crate::loops::request::syntax::{self, Spelling};
use crate::loops::wording::evidence;
use crate::sys::clock::Timestamp;
use crate::text;

/// Names every setting that was taken, so that none is taken from the task unseen.
pub fn started(current: &Loop, dialogs: &str, now: Timestamp) -> String {
    let proofs = [
        ("criteria", current.spec.criteria.as_deref()),
        ("check", current.spec.check.as_deref()),
        ("goal", current.spec.goal()),
    ];
    let proofs: String = proofs
        .into_iter()
        .filter_map(|(kind, value)| Some(format!(", {kind} \"{}\"", text::one_line(value?, 80))))
        .collect();
    let protection = evidence::protection(&current.spec).map(|what| format!(", protecting {what}"));
    let (progress, protection) = (progress(current, now), protection.unwrap_or_default());
    let reserve = current.reserve().map(|share| format!(", leaving {share}% of the week"));
    let reserve = reserve.unwrap_or_default();
    let allowed = current.spec.demands().allows_test_changes;
    let protection = protection + if allowed { ", allowing test changes" } else { "" };
    let away = if current.limits().away { ", away" } else { "" };
    while_running(
        current,
        &format!(
            " started: {progress}{proofs}{protection}{reserve}{away}.{}{dialogs}",
            caveats(current)
        ),
    )
}

/// For a loop that was started or resumed from outside its session.
pub fn introduced(current: &Loop, dialogs: &str, now: Timestamp) -> String {
    while_running(current, &format!(": {}.{}{dialogs}", progress(current, now), caveats(current)))
}

/// Each starts with a space.
pub fn caveats(current: &Loop) -> String {
    let flag = syntax::flag_in_task(&current.spec.task)
        .map(|name| format!(" --{name} is part of the task, and sets nothing for the loop."));
    let stored = current.caveats.iter().map(|caveat| format!(" {}", text::one_line(caveat, 250)));
    stored.chain(flag).chain(too_few_rounds(current)).collect()
}

fn too_few_rounds(current: &Loop) -> Option<String> {
    let plan = current.evidence().latest.plan.as_ref()?;
    let open_items = u32::try_from(plan.total - plan.done).ok()?;
    let rounds = current.ceiling().saturating_sub(current.continuations()).saturating_add(1);
    let remedy = match open_items.checked_sub(1)? {
        max if max > current.limits().configured.hard_max => "raise loop.hard_max".into(),
        max => format!("use --max {max} or more"),
    };
    (open_items > rounds).then(|| {
        let rounds = text::count(rounds, "round");
        format!(" The plan has {open_items} open items, and the loop only {rounds}: to give each a round, {remedy}.")
    })
}

pub fn missing_program(name: &str) -> String {
    format!("The check's \"{name}\" does not exist yet, or cannot be run.")
}

pub fn unmatched_glob(glob: &str) -> String {
    format!("No file matches \"{glob}\" yet.")
}

pub fn no_checkpoint(cause: &str) -> String {
    format!("No checkpoint could be taken, so what it changes will be unknown: {cause}.")
}

pub fn no_baseline(cause: &str) -> String {
    format!("Changes to the tests will not be noticed: {cause}.")
}

pub fn not_started(why: &anyhow::Error) -> String {
    format!("No loop was started or changed: {why}.")
}

pub fn outdated_registration() -> String {
    format!(
        " An older release registered these hooks, so they {OUTDATED_LIMITS}. \
         Run `claude-hooks install`, or rebuild if Nix manages them."
    )
}

pub fn superseded(old: &Loop) -> String {
    format!("{} is superseded.", title(old))
}

pub fn replaced_by_run(old: &Loop) -> String {
    let instead = match old.status().is_final() {
        true => String::new(),
        false => format!(" To go on with that one instead: {}.", Surface::Run.resume(old, "")),
    };
    format!(
        "this is a new loop. It replaces \"{}\", {}, and keeps none of its proofs.{instead}",
        text::one_line(&old.name(), 60),
        old.status()
    )
}

pub fn invalid(spelling: Spelling, why: &Invalid) -> String {
    let example = match spelling {
        Spelling::Slash => {
            "/persist fix the parser --criteria \"tests pass\" --max 20\nMore: /persist help"
        }
        Spelling::Header => {
            "[[CC_LOOP name=\"parser\" rounds=\"3\"]]\nFix the parser.\nMore: [[CC_LOOP help]]"
        }
    };
    let why =
        if spelling == Spelling::Header { as_in_header(&why.to_string()) } else { why.to_string() };
    let end = if why.ends_with('?') { "" } else { "." };
    format!("No loop was started or changed: {why}{end}\nExample: {example}")
}

/// Names settings by their keys, and not by their flags.
fn as_in_header(line: &str) -> String {
    // Backwards, so that `--protect-tests` comes before `--protect`.
    SETTINGS.iter().rev().fold(line.into(), |line: String, setting| {
        line.replace(&format!("--{}", setting.long_flag()), setting.key)
    })
}

pub fn untrusted(file: &Path) -> String {
    format!(
        "the commands in {} are skipped until you trust it: read it, then type /persist trust \
         or run `claude-hooks trust`",
        file.display()
    )
}
