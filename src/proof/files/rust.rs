//! Tests that live inside Rust source, among code that the agent is free to change.

use std::path::{Path, PathBuf};

use super::cases::{self, is_rust_test_attribute};
use super::content::MAX_COPIED_BYTES;
use super::parts::{indent, squeezed};
use crate::sys::file;

const HELPER_STARTS: [&str; 5] = ["fn ", "async fn ", "macro_rules!", "const ", "static "];

/// Each test function with its attributes, each declaration of a module for tests, and each
/// helper in such a module. Where an item ends is told by its indent.
pub fn test_parts(text: &str) -> Vec<String> {
    let lines: Vec<&str> =
        cases::uncommented(text).filter(|line| !line.trim_start().starts_with("//")).collect();
    let is_attribute = |line: &str| line.trim_start().starts_with("#[");
    let (mut parts, mut start, mut module_indent) = (Vec::new(), 0, None);
    while start < lines.len() {
        let rest = &lines[start..];
        let head = rest.iter().take_while(|line| is_attribute(line)).count();
        let marks =
            |is_mark: fn(&str) -> bool| rest[..head].iter().any(|line| is_mark(line.trim()));
        let item = without_visibility(rest.get(head).unwrap_or(&""));
        module_indent.take_if(|outer| !item.is_empty() && indent(rest[0]) <= *outer);
        let is_helper =
            module_indent.is_some() && HELPER_STARTS.iter().any(|start| item.starts_with(start));
        let length = if is_helper || marks(is_rust_test_attribute) {
            let closes = |line: &&str| {
                indent(line) <= indent(rest[0]) && line.trim_end().ends_with(['}', ';'])
            };
            rest.iter().position(closes).map_or(rest.len(), |last| last + 1)
        } else if item.starts_with("mod ") && marks(|line| line == "#[cfg(test)]") {
            module_indent = module_indent.or(Some(indent(rest[0])));
            head + 1
        } else {
            start += head.max(1);
            continue;
        };
        parts.push(squeezed(rest[..length].iter().copied()).replace(',', ""));
        start += length;
    }
    parts
}

/// Whether a chain of `mod` lines leads from a crate's root to `path`, so that it is compiled.
pub fn is_in_crate(work_folder: &Path, path: &Path) -> bool {
    if path.ends_with("lib.rs") || path.ends_with("main.rs") {
        return true;
    }
    let module = if path.ends_with("mod.rs") { path.parent().unwrap_or(path) } else { path };
    let (Some(name), Some(folder)) = (module.file_stem(), module.parent()) else { return false };
    let declaration = format!("mod {};", name.to_string_lossy());
    let declares = |parent: &PathBuf| {
        let text = file::read_text(&work_folder.join(parent), MAX_COPIED_BYTES);
        let text = text.ok().flatten().unwrap_or_default();
        let before = std::iter::once("").chain(cases::uncommented(&text));
        before.zip(cases::uncommented(&text)).any(|(before, line)| {
            without_visibility(line).starts_with(&declaration) && !cases::is_skip(before.trim())
        })
    };
    let parents = ["mod.rs", "lib.rs", "main.rs"].map(|name| folder.join(name));
    let mut parents = parents.into_iter().chain([folder.with_extension("rs")]);
    parents.any(|parent| declares(&parent) && is_in_crate(work_folder, &parent))
}

fn without_visibility(line: &str) -> &str {
    match line.trim().split_once(' ') {
        Some((first, rest)) if first == "pub" || first.starts_with("pub(") => rest,
        _ => line.trim(),
    }
}
