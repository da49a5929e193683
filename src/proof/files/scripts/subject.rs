//! Telling a check's own scripts from the program that it tests.

use std::path::Path;

use super::is_among;

const CHECK_WORDS: &str = "check checks checker test tests runtests verify validate lint ci e2e smoke \
    grade grader judge eval evaluate bench scripts script tools hack";
const SUBJECT_NAMES: &str = "app main index server cli manage solution __main__ src lib";

/// A check also runs the program that the agent is to fix, and editing that is the task.
/// A name such as `verify.py` or `scripts/all.js` settles it. Otherwise a script is taken for
/// that program if its output is judged, if it has a name like `app.py` or lies in `src`, or
/// if it is not shell and only another script runs it.
pub fn is_part_of_check(path: &Path, is_shell: bool, is_judged: bool, depth: usize) -> bool {
    let path =
        if path.is_absolute() { Path::new(path.file_name().unwrap_or_default()) } else { path };
    let is_subject =
        path.with_extension("").iter().any(|part| is_among(&part.to_string_lossy(), SUBJECT_NAMES));
    has_check_word(path) || !(is_judged || is_subject || (depth > 0 && !is_shell))
}

pub fn has_check_word(path: &Path) -> bool {
    let path = path.to_string_lossy().to_lowercase();
    path.split(['/', '.', '_', '-']).any(|word| is_among(word, CHECK_WORDS))
}

/// Whether a script that did not exist at the start is the check's. Any other that a check
/// needs and lacks is what the agent was asked to write.
pub fn is_named_as_check(path: &Path, check: &str) -> bool {
    has_check_word(path) || check.contains(&*path.file_name().unwrap_or_default().to_string_lossy())
}
