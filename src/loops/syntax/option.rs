//! One `--option value` of `/persist`, told apart from prose that only looks like one.

use super::{is_word_char, quoted};
use crate::config::file::normalize;
use crate::loops::spec::KEYS;
use crate::text::{self, duration};

/// After these, an option's name is something that the task talks about.
const PROSE: [&str; 6] = ["flag", "flags", "option", "argument", "parameter", "switch"];
/// What other tools call `--max`.
const OTHER_MAXES: [&str; 4] = ["max_iterations", "max_rounds", "max_turns", "max_continuations"];
const QUOTES: [char; 4] = ['"', '\'', '“', '‘'];
const OR_BACKTICKS: &str = "If it is part of the task, put it in `backticks`";

pub struct Opt<'a> {
    pub key: &'static str,
    pub value: String,
    /// The text after the value.
    pub rest: &'a str,
    is_quoted: bool,
}

impl<'a> Opt<'a> {
    /// The option that `text` starts with, if it does.
    pub fn read(text: &'a str) -> Result<Option<Self>, String> {
        let Some((key, after)) = name(text)? else { return Ok(None) };
        let is_space = |c: char| c.is_whitespace() && c != '\n';
        let after = after.trim_start_matches(is_space);
        let after = after.strip_prefix('=').unwrap_or(after).trim_start_matches(is_space);
        Ok(Some(match quoted::read(after) {
            Some(read) => {
                let (value, rest) = read.map_err(|why| format!("{key}: {why}"))?;
                Self { key, value, rest, is_quoted: true }
            }
            None => {
                let (value, rest) = after.split_at(unquoted_length(key, after)?);
                Self { key, value: value.into(), rest, is_quoted: false }
            }
        }))
    }

    pub fn is_bare_check(&self) -> bool {
        self.key == "check" && !self.is_quoted
    }

    /// Whether its value is prose that ran on until something stopped it.
    pub fn is_open_ended(&self) -> bool {
        takes_prose(self.key) && !self.is_quoted
    }

    pub fn unclear(&self) -> String {
        format!(
            "it is not clear where {} ends. Put its value in quotes. {OR_BACKTICKS}",
            flag(self.key)
        )
    }
}

/// In the middle of a long task an option is prose. One that ends its line, with a number
/// or a quoted value, was probably not meant so.
pub fn refuse_if_meant(text: &str) -> Result<(), String> {
    let nearby = &text[..text.floor_char_boundary(300)];
    let Ok(Some(option)) = Opt::read(nearby) else { return Ok(()) };
    let ends_line = option.rest.trim_start_matches([' ', '\t', '\r']).starts_with('\n');
    if ends_line
        && (option.is_quoted || (takes_number(option.key) && suits(option.key, &option.value)))
    {
        return Err(format!(
            "to be an option, {} must start its line. {OR_BACKTICKS}",
            flag(option.key)
        ));
    }
    Ok(())
}

pub fn first_word(text: &str) -> &str {
    text.split(char::is_whitespace).next().unwrap_or_default()
}

fn flag(key: &str) -> String {
    format!("--{}", key.replace('_', "-"))
}

fn takes_prose(key: &str) -> bool {
    matches!(key, "criteria" | "goal")
}

fn takes_number(key: &str) -> bool {
    matches!(key, "max" | "min" | "rounds" | "deadline")
}

/// The key of the option that `text` starts with, and the text after its name.
fn name(text: &str) -> Result<Option<(&'static str, &str)>, String> {
    let misspelt = |typed: &str, key| {
        Err(format!("there is no option {typed}; did you mean {}? {OR_BACKTICKS}", flag(key)))
    };
    // macOS and word processors turn two hyphens into a dash.
    let Some(named) = ["--", "—", "–"].iter().find_map(|dash| text.strip_prefix(dash)) else {
        let as_in_header = |key: &&str| {
            text.strip_prefix(key)
                .and_then(|rest| rest.strip_prefix('='))
                .is_some_and(|value| value.starts_with(QUOTES))
        };
        let key = ["check", "criteria", "goal"].into_iter().find(as_in_header);
        return key.map_or(Ok(None), |key| misspelt(&format!("{key}="), key));
    };
    let name = first_word(named).split('=').next().unwrap_or_default();
    let after = &named[name.len()..];
    let given = after.trim_start_matches(|c: char| c.is_whitespace() || c == '=');
    let is_prose = PROSE.contains(&first_word(given).trim_end_matches(['.', ',']));
    let is_name = (2..40).contains(&name.len()) && name.chars().all(is_word_char);
    if !is_name || (is_prose && !after.starts_with('=')) {
        return Ok(None);
    }
    let name = normalize(name);
    let other_max = OTHER_MAXES.contains(&name.as_str()).then_some(("max", 1));
    match other_max.or_else(|| text::nearest(&name, KEYS)) {
        Some((key, 0)) => Ok(Some((key, after))),
        Some((key, edits)) if edits <= 1 + key.len() / 8 && suits(key, given) => {
            misspelt(&flag(&name), key)
        }
        _ => Ok(None),
    }
}

/// Whether `value` makes a near miss of `key` a slip of the hand, and not the task's own flag.
fn suits(key: &str, value: &str) -> bool {
    match key {
        _ if takes_number(key) => value.starts_with(|c: char| c.is_ascii_digit()),
        "name" | "goal" => value.starts_with(QUOTES),
        _ => !value.is_empty(),
    }
}

/// One word. But prose runs on to the next option or the end of the line, and a duration
/// for as long as it is one.
fn unquoted_length(key: &str, text: &str) -> Result<usize, String> {
    let most_words = match key {
        _ if takes_prose(key) => usize::MAX,
        "min" | "deadline" => 8,
        _ => 1,
    };
    let mut ends = Vec::new();
    let mut end = 0;
    while ends.len() < most_words {
        let word = text[end..].trim_start_matches(|c: char| c.is_whitespace() && c != '\n');
        if first_word(word).is_empty() || name(word)?.is_some() {
            break;
        }
        end = text.len() - word.len() + first_word(word).len();
        ends.push(end);
    }
    let is_whole = |end: &&usize| takes_prose(key) || duration::parse(&text[..**end]).is_ok();
    match ends.iter().rfind(is_whole).or(ends.first()) {
        // A shell would run the command's output.
        _ if key == "check" && text.starts_with('`') => {
            Err("put the check in \"quotes\", not backticks".into())
        }
        None if key != "goal" => Err(format!("{} needs a value. {OR_BACKTICKS}", flag(key))),
        length => Ok(length.copied().unwrap_or(0)),
    }
}
