//! The flags of a session that a reviewer must share: what it loads, and what it may not use.

use std::path::Path;

use crate::claude::host::env;

/// Unknown to 2.1.220. All the others are known to every release that we support.
const RESTRICTED: &str = "--restricted";
const SETTINGS: &str = "--settings";
const SWITCHES: [&str; 4] = [RESTRICTED, "--bare", "--safe-mode", "--disable-slash-commands"];
const WITH_ONE_VALUE: [&str; 2] = ["--setting-sources", "--managed-settings"];
const WITH_A_LIST: [&str; 2] = ["--disallowedTools", "--disallowed-tools"];

#[derive(Clone, Debug, Default)]
pub struct Isolation {
    flags: Vec<String>,
    is_from_parent: bool,
    /// JSON, or the path of a file. It may hold deny rules, and the way to log in.
    pub settings: Option<String>,
}

impl Isolation {
    /// That of the Claude Code that started us.
    pub fn of_session() -> Self {
        let Some(session) = env::process() else { return Self::default() };
        let mut isolation = Self::among(session.arguments().iter().skip(1).map(String::as_str));
        let began_in = env::workspace_root(&session.cwd().unwrap_or_default());
        isolation.settings = isolation.settings.and_then(|given| anchored(given, &began_in));
        Self { is_from_parent: true, ..isolation }
    }

    pub fn among<'a>(args: impl Iterator<Item = &'a str>) -> Self {
        let mut isolation = Self::default();
        let mut args = args.take_while(|arg| *arg != "--").peekable();
        while let Some(arg) = args.next() {
            let (flag, joined) = arg.split_once('=').map_or((arg, None), |(a, b)| (a, Some(b)));
            let mut values = Vec::from_iter(joined);
            if SWITCHES.contains(&arg) {
                isolation.flags.push(arg.into());
            } else if flag == SETTINGS {
                isolation.settings = joined.or_else(|| args.next()).map(String::from);
            } else if WITH_ONE_VALUE.contains(&flag) || WITH_A_LIST.contains(&flag) {
                if joined.is_none() {
                    values.extend(args.next());
                }
                if joined.is_none() && WITH_A_LIST.contains(&flag) {
                    values.extend(std::iter::from_fn(|| args.next_if(|arg| !arg.starts_with('-'))));
                }
                isolation
                    .flags
                    .extend(values.iter().flat_map(|value| [flag, value]).map(String::from));
            }
        }
        isolation
    }

    pub fn args(&self) -> impl Iterator<Item = &str> {
        let settings = self.settings.iter().flat_map(|settings| [SETTINGS, settings]);
        self.flags.iter().map(String::as_str).chain(settings)
    }

    /// Whether the `claude` on the PATH might be too old for the flags of the one that started us.
    pub fn needs_sessions_program(&self) -> bool {
        self.is_from_parent && self.flags.iter().any(|flag| flag == RESTRICTED)
    }
}

/// The reviewer may start in another folder than the session did. A pipe, or a file that has
/// been removed since, would keep it from starting at all.
fn anchored(settings: String, folder: &Path) -> Option<String> {
    if settings.trim_start().starts_with('{') {
        return Some(settings);
    }
    let path = folder.join(settings).canonicalize().ok().filter(|path| path.is_file())?;
    Some(path.display().to_string())
}

#[cfg(test)]
mod tests {
    use super::Isolation;

    #[test]
    fn only_isolation_flags_are_kept_however_they_are_written() {
        let given = "-p --settings a --restricted --model m --setting-sources= --agent x \
            --disallowedTools A B --settings=b --allowedTools C -- --bare";
        let isolation = Isolation::among(given.split(' '));
        assert_eq!(
            isolation.args().collect::<Vec<_>>().join("|"),
            "--restricted|--setting-sources||--disallowedTools|A|--disallowedTools|B|--settings|b"
        );
    }
}
