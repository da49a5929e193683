//! Telling, before any work is done, that a check names a program that is not there.

use std::path::Path;

use crate::claude::SessionId;
use crate::claude::host::shell_env;
use crate::sys::file;

/// With one of these, only a shell can tell what a line runs.
const SHELL_SYNTAX: &str = ";&|<>()$`{}[]*?~#!\n";
/// What dash or bash, as `/bin/sh`, runs with no program.
const BUILT_IN: &str = ". : alias bg break builtin case cd command continue declare echo eval exec \
    exit export false fg for function getopts hash if jobs kill let local printf pushd pwd read \
    readonly return set shift shopt source test time times trap true type typeset ulimit umask \
    unalias unset until wait while";
/// These take the path of a script, exactly as it is written.
const INTERPRETERS: [&str; 8] = ["sh", "bash", "dash", "zsh", "python", "python3", "ruby", "perl"];

/// The program or script that `line` would start in `folder`, if it plainly does not exist or
/// cannot be run. `None` in doubt. It starts no process.
pub fn missing_program(line: &str, folder: &Path, session_id: &SessionId) -> Option<String> {
    let is_simple = !line.trim().contains(|c| SHELL_SYNTAX.contains(c));
    let words = shlex::split(line).filter(|_| is_simple)?;
    let (program, args) = words.split_first()?;
    if program.contains('=') || BUILT_IN.split(' ').any(|name| name == program) {
        return None;
    }
    let is_missing = match program.contains('/') {
        true => !file::is_executable(&folder.join(program)),
        false => !is_on_path(program, folder) && !shell_env::may_change_path(session_id, folder),
    };
    if is_missing {
        return Some(program.clone());
    }
    let takes_script = INTERPRETERS.iter().any(|name| Path::new(program).ends_with(name));
    let script = args.first().filter(|arg| takes_script && !arg.starts_with(['-', '+']))?;
    // bash looks on the PATH too.
    (!folder.join(script).exists() && !is_on_path(script, folder)).then(|| script.clone())
}

fn is_on_path(name: &str, folder: &Path) -> bool {
    // With no PATH, a shell has a default of its own.
    std::env::var_os("PATH").is_none_or(|path| which::which_in(name, Some(path), folder).is_ok())
}

#[cfg(test)]
mod tests {
    use super::missing_program;

    #[test]
    fn only_what_is_plainly_missing_is_named() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("test.sh"), "").unwrap();
        let session_id = "none".parse().unwrap();
        for (line, missing) in [
            ("./chek.sh --all", Some("./chek.sh")),
            ("'./my check'", Some("./my check")),
            ("./test.sh", Some("./test.sh")),
            ("/bin/sh tset.sh", Some("tset.sh")),
            ("/bin/sh test.sh", None),
            ("/bin/sh -c nothing", None),
            ("cd sub && ./check", None),
            ("./$NAME", None),
            ("A=b/c ./check", None),
            ("exit 0", None),
            ("./open 'quote", None),
            ("", None),
        ] {
            let found = missing_program(line, folder.path(), &session_id);
            assert_eq!(found.as_deref(), missing, "{line}");
        }
    }
}
