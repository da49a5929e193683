//! Which files the user's git changes on their way into or out of the work tree.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::sys::git::{self, Call, Deadline, GitError};
use crate::sys::yes_or_no;

const ATTRIBUTES: [&str; 6] = ["filter", "ident", "working-tree-encoding", "text", "crlf", "eol"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conversion {
    /// A filter such as LFS, `$Id$`, or another encoding.
    Content,
    LineEndings {
        writes_crlf: bool,
        spares_binaries: bool,
    },
}

/// Those of `paths` that are converted. `call` is a git in the user's repository.
pub fn of<'a>(
    paths: impl Iterator<Item = &'a Path>,
    call: Call,
    options: &[&str],
    config: &git::Config,
    deadline: Deadline,
) -> Result<HashMap<PathBuf, Conversion>, GitError> {
    let args = [&["check-attr", "-z", "--stdin", "--all"], options].concat();
    let paths: Vec<&Path> = paths.collect();
    let output = call.output(&args, &git::path_list(&paths), deadline)?;
    let parts: Vec<&[u8]> = output.split(|&byte| byte == 0).collect();
    let mut attributes: HashMap<PathBuf, [Option<&[u8]>; 6]> = HashMap::new();
    for [path, name, value] in parts.as_chunks().0 {
        if let Some(column) = ATTRIBUTES.iter().position(|known| known.as_bytes() == *name) {
            attributes.entry(git::path(path)).or_default()[column] = Some(value);
        }
    }
    let converted = |path: &Path| {
        Some((path.into(), conversion(attributes.get(path).copied().unwrap_or_default(), config)?))
    };
    Ok(paths.into_iter().filter_map(converted).collect())
}

/// The rules of gitattributes(5).
fn conversion(attributes: [Option<&[u8]>; 6], config: &git::Config) -> Option<Conversion> {
    let [filter, ident, encoding, text, older_text, eol] = attributes;
    if [filter, ident, encoding].into_iter().flatten().any(|value| value != b"unset") {
        return Some(Conversion::Content);
    }
    let setting = |key| config.get(key).map(|value| value.to_ascii_lowercase());
    let autocrlf = setting("core.autocrlf").filter(|value| yes_or_no(value) != Some(false));
    let spares_binaries = match (text.or(older_text), eol) {
        (Some(b"unset"), _) => return None,
        (None, None) if autocrlf.is_none() => return None,
        (Some(b"auto"), _) | (None, None) => true,
        _ => false,
    };
    let writes_crlf = match (eol, autocrlf) {
        (Some(eol), _) => eol == b"crlf",
        (None, Some(autocrlf)) => autocrlf != "input",
        (None, None) => setting("core.eol").is_some_and(|eol| eol == "crlf"),
    };
    Some(Conversion::LineEndings { writes_crlf, spares_binaries })
}
