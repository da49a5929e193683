//! Whether a Claude Code that a hook starts can log in. Only names are looked at, never values.

use std::path::{Path, PathBuf};

use super::isolation::Isolation;
use crate::claude::json::Object;
use crate::claude::settings;
use crate::sys::process::Process;
use crate::sys::{self, file, paths};

/// Claude Code never passes it to a hook.
const OAUTH_TOKEN: &str = "CLAUDE_CODE_OAUTH_TOKEN";
/// With this set, it does not pass [`KEYS`] either.
const SCRUB: &str = "CLAUDE_CODE_SUBPROCESS_ENV_SCRUB";
const KEYS: [&str; 2] = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"];
/// With one of these, the login is not one that we can judge.
const OTHER_WAYS: [&str; 8] = [
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_USE_MANTLE",
    "CLAUDE_CODE_USE_ANTHROPIC_AWS",
    "CLAUDE_SECURESTORAGE_CONFIG_DIR",
    "ANTHROPIC_PROFILE",
    "ANTHROPIC_UNIX_SOCKET",
];

/// A session's only login, which its hooks do not get.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Withheld {
    #[error("Claude Code keeps {OAUTH_TOKEN} from its hooks")]
    Token,
    #[error("{SCRUB} keeps {0} from hooks")]
    Scrubbed(&'static str),
}

impl Withheld {
    pub const FIX: &str = "log in with /login, set apiKeyHelper, or use `claude-hooks run`";

    /// For a session that was started with the environment of `process`. `None` in doubt.
    pub fn in_session_of(process: &Process, claude_dir: &Path, project: &Path) -> Option<Self> {
        let variables = process.variables();
        let is_set = |name: &&str| variables(name).is_some_and(|value| !value.is_empty());
        let is_scrubbed = sys::flag(SCRUB)
            || variables(SCRUB).and_then(|value| sys::yes_or_no(&value)) == Some(true);
        let withheld = match KEYS.into_iter().find(is_set) {
            Some(key) => is_scrubbed.then_some(Self::Scrubbed(key))?,
            None => is_set(&OAUTH_TOKEN).then_some(Self::Token)?,
        };
        let has_another = OTHER_WAYS.iter().any(is_set)
            || has_stored_login(claude_dir)
            || settings_may_log_in(claude_dir, project);
        (!has_another).then_some(withheld)
    }
}

/// Whether a Claude Code with these variables has any login to try.
pub fn is_possible(variable: impl Fn(&str) -> Option<String>, claude_dir: &Path) -> bool {
    let mut names = [OAUTH_TOKEN].into_iter().chain(KEYS).chain(OTHER_WAYS);
    names.any(|name| variable(name).is_some())
        || has_stored_login(claude_dir)
        || settings_may_log_in(claude_dir, Path::new("/"))
}

fn has_stored_login(claude_dir: &Path) -> bool {
    let preferences = [Some(claude_dir.into()), paths::home()].into_iter().flatten();
    let has_key = |folder: PathBuf| {
        let text = file::read(&folder.join(".claude.json"), settings::MAX_BYTES).ok()??;
        Object::parse(&text).ok()?.text("primaryApiKey").map(drop)
    };
    claude_dir.join(".credentials.json").exists() || preferences.filter_map(has_key).count() > 0
}

/// The reviewer reads these itself, so what they hold is not withheld.
fn settings_may_log_in(claude_dir: &Path, project: &Path) -> bool {
    let read = |path: &Path| file::read_text(path, settings::MAX_BYTES).ok().flatten();
    let given = Isolation::of_session().settings;
    let given = given.map(|given| read(Path::new(&given)).unwrap_or(given));
    let files = settings::locations(claude_dir, project).into_iter();
    let names = || ["apiKeyHelper", OAUTH_TOKEN].into_iter().chain(KEYS).chain(OTHER_WAYS);
    let mut texts = files.filter_map(|(_, path)| read(&path)).chain(given);
    texts.any(|text| names().any(|name| text.contains(&format!("\"{name}\""))))
}
