//! Files of which only a part bears on tests, so that new code or a new dependency is no change.

mod blocks;
mod documents;
pub mod modules;
pub mod recipes;
mod rust;

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};

use self::documents::Syntax;
use super::conventions::Kind;

/// How much of a file the check uses.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Use {
    Whole,
    /// What these words name in a Makefile, a justfile or a `package.json`.
    Recipes(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Mixed {
    Rust,
    /// A Makefile or a justfile, with the words that the check calls it with.
    Rules(String),
    /// A manifest in JSON or TOML, likewise.
    Document(Syntax, String),
    /// Any other manifest, by its file's name.
    Blocks(String),
}

/// A stretch of text that bears on tests.
struct Part {
    /// Tells which part of another version of the file it stands for.
    key: String,
    range: Range<usize>,
}

impl Mixed {
    /// `None` if all of the file counts, or none of it.
    pub fn of(path: &Path, kind: Option<Kind>, used: Option<&Use>) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy();
        let call = match (used, kind) {
            (Some(Use::Recipes(call)), _) => call.clone(),
            (None, Some(Kind::Manifest)) => String::new(),
            (None, Some(Kind::RustSource)) => return Some(Self::Rust),
            _ => return None,
        };
        Some(match Syntax::of(&name) {
            Some(syntax) => Self::Document(syntax, call),
            None if used.is_some() => Self::Rules(call),
            None => Self::Blocks(name.into()),
        })
    }

    /// What bears on tests, whatever its layout. `None` if the file cannot be parsed.
    pub fn parts(&self, text: &str) -> Option<Vec<String>> {
        let squeezed = |parts: Vec<Part>| {
            parts.into_iter().map(|part| text[part.range].split_whitespace().collect()).collect()
        };
        match self {
            Self::Rust => rust::tests(text),
            Self::Rules(call) => Some(squeezed(recipes::parts(text, call))),
            Self::Document(syntax, call) => syntax.parts(text, call),
            Self::Blocks(name) => Some(squeezed(blocks::parts(name, text))),
        }
    }

    /// In doubt, it has.
    pub fn has_test_parts(&self, text: &str) -> bool {
        let at_a_glance = (*self == Self::Rust).then(|| rust::plainly_has_tests(text)).flatten();
        at_a_glance.unwrap_or_else(|| self.parts(text).is_none_or(|parts| !parts.is_empty()))
    }

    /// A test that is added to Rust source is no change, and nor is a new member of a workspace.
    pub fn has_changed(&self, old: &str, new: &str) -> bool {
        match (self, self.parts(old), self.parts(new)) {
            (Self::Rust, Some(old), Some(new)) => {
                let kept: HashSet<_> = new.iter().collect();
                old.iter().any(|part| !kept.contains(part))
            }
            // Mending its syntax may be the task.
            (Self::Rust, None, _) => false,
            // A variable elsewhere in a Makefile can change what its recipes do.
            (Self::Rules(_), ..) => old != new,
            (_, Some(before), Some(after)) => {
                before != after || self.with_members_of(new, old).is_some()
            }
            _ => true,
        }
    }

    /// `code`, with the test parts of `tests` in place of its own. `None` if they do not fit in.
    pub fn graft(&self, code: &str, tests: &str) -> Option<String> {
        let is_alike = self.parts(code)? == self.parts(tests)?;
        match self {
            Self::Document(syntax, call) => syntax.graft(code, tests, call),
            Self::Rules(call) => recipes::graft(code, tests, call),
            _ if is_alike => Some(code.into()),
            Self::Rust => rust::graft(code, tests),
            Self::Blocks(name) => blocks::graft(name, code, tests),
        }
    }

    /// `old`, with what it takes to run the tests of `new`.
    pub fn with_new_tests(&self, old: &str, new: &str) -> Option<String> {
        let grafted = self.graft(old, new)?;
        match self {
            Self::Document(syntax, _) => syntax.with_test_dependencies_of(&grafted, new),
            _ => Some(grafted),
        }
    }

    /// `new` with the packages that it has dropped from a workspace, and so their tests.
    /// `None` if it has dropped none.
    pub fn with_members_of(&self, new: &str, old: &str) -> Option<String> {
        match self {
            Self::Document(syntax, _) => syntax.with_members_of(new, old),
            Self::Blocks(name) => blocks::has_lost_member(name, new, old).then(|| old.into()),
            Self::Rust | Self::Rules(_) => None,
        }
    }
}

/// Each part of `tests` takes the place of its like in `code`, or else goes where `place` says.
/// The other parts of `code` are dropped.
fn splice(
    (code, mut replaced): (&str, Vec<Part>),
    (tests, wanted): (&str, Vec<Part>),
    place: impl Fn(&Part) -> Option<usize>,
) -> Option<String> {
    let mut edits = Vec::new();
    for part in wanted {
        let range = match replaced.iter().position(|like| like.key == part.key) {
            Some(like) => replaced.remove(like).range,
            None => place(&part).map(|at| at..at)?,
        };
        // Either file may lack the newline at its start or its end.
        let (text, before, after) = (&tests[part.range], &code[..range.start], &code[range.end..]);
        let gap = |left: &str, right: &str| {
            let is_parted = left.is_empty() || left.ends_with('\n');
            if is_parted || right.is_empty() || right.starts_with(['\r', '\n']) { "" } else { "\n" }
        };
        edits.push((range, [gap(before, text), text, gap(text, after)].concat()));
    }
    edits.extend(replaced.into_iter().map(|part| (part.range, String::new())));
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut spliced, mut done) = (String::new(), 0);
    for (range, text) in edits {
        spliced.extend([code.get(done..range.start)?, &text]);
        done = range.end;
    }
    Some(spliced + &code[done..])
}

/// Each line with its ending, and where it is.
fn lines(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    text.split_inclusive('\n').scan(0, |start, line| {
        let range = *start..*start + line.len();
        *start = range.end;
        Some((range, line))
    })
}
