//! Whether the unquoted word after a `--check` in prose is a command, or belongs to the task,
//! as in `fix the errors from ansible-playbook --check site.yml`.

use std::path::Path;

use crate::sys::file::is_executable;

/// What ends a sentence such as "make cargo fmt --check pass".
const OUTCOMES: &str = "pass passes passing succeed succeeds work works green clean happy \
                        fail fails failing failure failures error errors warnings output again";

/// A program that is not there yet may be installed or written later, so it gets the benefit
/// of the doubt.
pub fn cannot_run(word: &str, folder: &Path) -> bool {
    let is_argument =
        word.starts_with('-') || word.ends_with(['/', '.']) || word.contains(['*', '?', '[', '{']);
    if is_argument || OUTCOMES.split(' ').any(|outcome| word.eq_ignore_ascii_case(outcome)) {
        return true;
    }
    let path = folder.join(word);
    if word.contains('/') {
        return path.exists() && !is_executable(&path);
    }
    // Without a slash, the shell does not look in the folder.
    path.exists() || (word.contains('.') && which::which_global(word).is_err())
}
