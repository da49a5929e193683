//! Whether a chain of `mod` lines leads from a crate's root to a Rust file, so that its tests run.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::rust::{self, Item};
use crate::proof::files::content;

/// What keeps a file from being compiled.
#[derive(Clone, Debug, PartialEq)]
pub struct Break {
    pub file: PathBuf,
    /// The `mod name` that it lacks or has made conditional. `None` if it has a `#![cfg(…)]`.
    declaration: Option<String>,
}

/// It reads each file once.
pub struct Modules<'a> {
    work_folder: &'a Path,
    outlines: HashMap<PathBuf, Option<Outline>>,
}

#[derive(Default)]
struct Outline {
    is_conditional: bool,
    /// Each `mod name;` with no condition.
    declarations: HashSet<String>,
    /// Each with `#[cfg(test)]`.
    test_declarations: HashSet<String>,
}

impl<'a> Modules<'a> {
    pub fn new(work_folder: &'a Path) -> Self {
        Self { work_folder, outlines: HashMap::new() }
    }

    /// The breaks between `path` and its crate's root. `None` if there is no such root.
    pub fn trace(&mut self, path: &Path) -> Option<Vec<Break>> {
        let (mut path, mut breaks) = (path.to_owned(), Vec::new());
        loop {
            if self.outline(&path).is_some_and(|outline| outline.is_conditional) {
                breaks.push(Break { file: path.clone(), declaration: None });
            }
            if is_root(&path) {
                return Some(breaks);
            }
            let (declaration, mut parents) = declaration_of(&path)?;
            let likeliest = parents[0].clone();
            parents.retain(|parent| self.outline(parent).is_some());
            let declares = |parent: &&PathBuf| {
                self.outline(parent).is_some_and(|it| it.declarations.contains(&declaration))
            };
            path = parents.iter().find(declares).cloned().unwrap_or_else(|| {
                let file = parents.first().cloned().unwrap_or(likeliest);
                breaks.push(Break { file: file.clone(), declaration: Some(declaration) });
                file
            });
        }
    }

    pub fn is_compiled(&mut self, path: &Path) -> bool {
        self.trace(path).is_some_and(|breaks| breaks.is_empty())
    }

    /// Whether a `#[cfg(test)] mod` line leads to `path`, or to a module above it.
    pub fn is_only_for_tests(&mut self, path: &Path) -> bool {
        let Some((declaration, parents)) = declaration_of(path) else { return false };
        parents.iter().any(|parent| match self.outline(parent) {
            Some(outline) if outline.test_declarations.contains(&declaration) => true,
            Some(outline) if outline.declarations.contains(&declaration) => {
                self.is_only_for_tests(parent)
            }
            _ => false,
        })
    }

    fn outline(&mut self, path: &Path) -> Option<&Outline> {
        let read = || {
            let text = content::text_at(&self.work_folder.join(path))?;
            // Most files have neither, and every round's end would tokenise them.
            let is_declaration =
                |statement: &str| statement.split_whitespace().nth_back(1) == Some("mod");
            if !text.contains("#![") && !text.split(';').any(is_declaration) {
                return Some(Outline::default());
            }
            let items = rust::parse(&text)?;
            let is_plain = |item: &Item| item.conditions().is_empty();
            let declared = |counts: fn(&Item) -> bool| {
                let found =
                    items.iter().filter(|item| item.module_body().is_none() && counts(item));
                found.map(Item::name).filter(|name| name.starts_with("mod ")).collect()
            };
            Some(Outline {
                is_conditional: items.iter().any(|it| it.is_inner_attribute() && !is_plain(it)),
                declarations: declared(is_plain),
                test_declarations: declared(Item::is_for_tests),
            })
        };
        self.outlines.entry(path.into()).or_insert_with(read).as_ref()
    }
}

fn is_root(path: &Path) -> bool {
    path.ends_with("lib.rs") || path.ends_with("main.rs")
}

/// The `mod name` that leads to `path`, and the files that may hold it.
fn declaration_of(path: &Path) -> Option<(String, Vec<PathBuf>)> {
    let module = if path.ends_with("mod.rs") { path.parent()? } else { path };
    let (name, folder) = module.file_stem().zip(module.parent()).filter(|_| !is_root(path))?;
    let mut parents = ["mod.rs", "lib.rs", "main.rs"].map(|name| folder.join(name)).to_vec();
    parents.push(folder.with_extension("rs"));
    Some((format!("mod {}", name.to_string_lossy()), parents))
}

impl Break {
    /// The `text` of its file, without the break.
    pub fn mend(&self, text: &str) -> Option<String> {
        let mut items = rust::parse(text)?;
        items.retain(|item| match &self.declaration {
            Some(declaration) => item.name() == *declaration,
            None => item.is_inner_attribute() && !item.conditions().is_empty(),
        });
        let mut mended = text.to_owned();
        items.into_iter().rev().for_each(|item| mended.replace_range(item.range, ""));
        Some(
            mended
                + &self.declaration.as_ref().map_or(String::new(), |it| format!("\npub {it};\n")),
        )
    }
}
