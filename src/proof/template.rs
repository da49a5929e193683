//! A configured command line, with `$PLACEHOLDERS` that always stay text.

use std::path::Path;
use std::process::Command;

use super::Failure;

/// The kernel refuses an argument or a variable of 128 KiB. A longer value goes by file.
pub const MAX_VALUE_BYTES: usize = 60_000;
/// These take code for a POSIX shell as an argument.
const SHELLS: [&str; 8] = ["sh", "bash", "dash", "zsh", "ksh", "ash", "flock", "nix-shell"];

pub struct Placeholders {
    /// Each is exported under this prefix too.
    pub prefix: &'static str,
    pub values: Vec<(&'static str, String)>,
    /// As a whole word, each of these becomes any number of arguments.
    pub lists: Vec<(&'static str, Vec<String>)>,
}

impl Placeholders {
    /// Splits `line` as a shell would, and runs no shell.
    pub fn command(&self, line: &str) -> Result<Command, Failure> {
        let words = shlex::split(line).ok_or(Failure::UnclosedQuote)?;
        let script = script_position(&words);
        let mut argv = Vec::new();
        for (position, word) in words.iter().enumerate() {
            let whole = reference(word).filter(|(_, rest)| rest.is_empty());
            match whole.and_then(|(name, _)| self.list(name)) {
                Some(list) => argv.extend_from_slice(list),
                None if script == Some(position) => argv.push(self.expand_in_script(word)),
                None => argv.push(self.expand(word)),
            }
        }
        let (program, args) = argv.split_first().ok_or(Failure::EmptyCommand)?;
        let mut command = Command::new(program);
        command.args(args);
        let names =
            self.values.iter().map(|(name, _)| name).chain(self.lists.iter().map(|(name, _)| name));
        for name in names {
            command.env(format!("{}{name}", self.prefix), self.value(name).unwrap_or_default());
        }
        Ok(command)
    }

    fn list(&self, name: &str) -> Option<&[String]> {
        let (_, list) = self.lists.iter().find(|(known, _)| *known == name)?;
        Some(list)
    }

    fn value(&self, name: &str) -> Option<String> {
        let single = self.values.iter().find(|(known, _)| *known == name);
        let value =
            single.map(|(_, value)| value.clone()).or_else(|| Some(self.list(name)?.join(" ")))?;
        Some(value.replace('\0', "\u{fffd}"))
    }

    /// A name that is neither ours nor in the environment stays as written. So does an exported
    /// name within a longer word, which is probably code that will read the variable itself.
    fn expand(&self, word: &str) -> String {
        let is_whole_word = reference(word).is_some_and(|(_, rest)| rest.is_empty());
        rewrite(word, |name, _| match name.strip_prefix(self.prefix) {
            Some(exported) => self.value(exported).filter(|_| is_whole_word),
            None => self.value(name).or_else(|| std::env::var(name).ok()),
        })
    }

    /// Text pasted into `sh -c '…'` would run as code, so the shell is pointed at the variable.
    fn expand_in_script(&self, script: &str) -> String {
        rewrite(script, |name, before| {
            self.value(name)?;
            let variable = format!("${{{}{name}}}", self.prefix);
            Some(match open_quote(before) {
                Some('\'') => format!("'\"{variable}\"'"),
                None if self.list(name).is_none() => format!("\"{variable}\""),
                _ => variable,
            })
        })
    }
}

/// Replaces each `$NAME` for which `replacement(name, text before it)` has an answer.
fn rewrite(word: &str, replacement: impl Fn(&str, &str) -> Option<String>) -> String {
    let mut rewritten = String::new();
    let mut rest = word;
    while let Some(dollar) = rest.find('$') {
        rewritten.push_str(&rest[..dollar]);
        rest = &rest[dollar..];
        let before = &word[..word.len() - rest.len()];
        let replaced =
            reference(rest).and_then(|(name, after)| Some((replacement(name, before)?, after)));
        let (text, after) = replaced.unwrap_or_else(|| ("$".into(), &rest[1..]));
        rewritten.push_str(&text);
        rest = after;
    }
    rewritten + rest
}

/// The name in a leading `$NAME` or `${NAME}`, and what follows.
fn reference(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix('$')?;
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let (name, rest) = match text.strip_prefix('{') {
        Some(braced) => braced.split_once('}')?,
        None => text.split_at(end.unwrap_or(text.len())),
    };
    (!name.is_empty()).then_some((name, rest))
}

/// Which word a shell will read as code.
fn script_position(words: &[String]) -> Option<usize> {
    let is_shell = |word: &String| SHELLS.iter().any(|shell| Path::new(word).ends_with(shell));
    let is_short = |word: &str| word.starts_with(['-', '+']) && !word.starts_with("--");
    let takes_code = |word: &String| {
        (is_short(word) && word.contains('c')) || word == "--run" || word == "--command"
    };
    let shell = words.iter().position(is_shell)?;
    let flag = shell + words[shell..].iter().position(takes_code)?;
    // `-o pipefail` takes a word of its own.
    let takes_value = |word: &str| is_short(word) && word.ends_with(['o', 'O']);
    let is_script = |pair: &[String]| !pair[1].starts_with(['-', '+']) && !takes_value(&pair[0]);
    Some(flag + 1 + words[flag..].windows(2).position(is_script)?)
}

/// The quote that is open at the end of a piece of shell code.
fn open_quote(code: &str) -> Option<char> {
    let mut open = None;
    let mut chars = code.chars();
    while let Some(c) = chars.next() {
        match (open, c) {
            (None | Some('"'), '\\') => drop(chars.next()),
            (None, '"' | '\'') => open = Some(c),
            (Some(quote), _) if quote == c => open = None,
            _ => {}
        }
    }
    open
}
