//! The globs of `--protect`, read as `.gitignore` reads them: one with no slash matches at
//! any depth, and one that matches a folder covers all that is in it.

use std::path::{Path, PathBuf};

use globset::GlobSet;

use super::FilesError;
use super::conventions::glob_set;

/// Refuses a glob that is malformed, or that could match nothing in the project.
pub fn validate_glob(glob: &str) -> Result<(), FilesError> {
    let invalid = |cause: &str| FilesError::InvalidGlob { glob: glob.into(), cause: cause.into() };
    if glob.trim_matches(['/', ' ']).is_empty() || matches!(glob, "." | "./") {
        return Err(invalid("it names no file; `**` matches all"));
    }
    if glob.starts_with('!') {
        return Err(invalid("exceptions with `!` are not supported"));
    }
    if glob.starts_with("~/") || glob.split('/').any(|part| part == "..") {
        return Err(invalid("it must stay inside the project"));
    }
    glob_set([glob.into()].into_iter()).map(drop)
}

pub struct Protection {
    covered: GlobSet,
    /// The globs without the stars at their ends.
    named: GlobSet,
    /// What each glob spells out before its first wildcard.
    literal_starts: Vec<PathBuf>,
}

impl Protection {
    pub fn new(globs: &[String]) -> Result<Self, FilesError> {
        globs.iter().try_for_each(|glob| validate_glob(glob))?;
        let globs: Vec<String> = globs.iter().map(|glob| from_top(glob)).collect();
        let literal_start = |glob: &String| {
            glob.split('/').take_while(|part| !part.contains(['*', '?', '[', '{'])).collect()
        };
        let without_stars = |glob: &String| {
            let mut rest = glob.as_str();
            while let Some(shorter) = rest.strip_suffix("/**").or(rest.strip_suffix("/*")) {
                rest = shorter;
            }
            rest.contains(|c| c != '*').then(|| rest.to_owned())
        };
        Ok(Self {
            covered: glob_set(globs.iter().flat_map(|glob| [glob.clone(), format!("{glob}/**")]))?,
            named: glob_set(globs.iter().filter_map(without_stars))?,
            literal_starts: globs.iter().map(literal_start).collect(),
        })
    }

    pub fn covers(&self, path: &Path) -> bool {
        path.is_relative() && !path.starts_with("..") && self.covered.is_match(path)
    }

    /// Whether a glob singles out `path`, so that it counts though it looks like a leftover.
    pub fn names(&self, path: &Path) -> bool {
        self.named.is_match(path) || self.literal_starts.iter().any(|start| start.starts_with(path))
    }
}

fn from_top(glob: &str) -> String {
    let glob = glob.trim_end_matches('/');
    match glob.contains('/') {
        true => glob.trim_start_matches("./").trim_start_matches('/').into(),
        false => format!("**/{glob}"),
    }
}
