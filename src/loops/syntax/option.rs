//! One `--option value` of `/persist`, told apart from prose that only looks like one.

use super::{is_word_char, quoted};
use crate::config::file::normalize;
use crate::loops::invalid::Invalid;
use crate::loops::setting::{Setting, Shape};
use crate::text::duration;

/// After these, an option's name is something that the task talks about.
const PROSE: [&str; 6] = ["flag", "flags", "option", "argument", "parameter", "switch"];
/// What other tools call `--max`.
const OTHER_MAXES: [&str; 4] = ["max_iterations", "max_rounds", "max_turns", "max_continuations"];
const QUOTES: [char; 4] = ['"', '\'', '“', '‘'];

pub struct TypedOption<'a> {
    pub setting: &'static Setting,
    pub value: String,
    /// The text after the value.
    pub rest: &'a str,
    is_quoted: bool,
}

impl<'a> TypedOption<'a> {
    /// The option that `text` starts with, if it does.
    pub fn read(text: &'a str) -> Result<Option<Self>, Invalid> {
        let Some((setting, after)) = name(text)? else { return Ok(None) };
        let is_space = |c: char| c.is_whitespace() && c != '\n';
        let after = after.trim_start_matches(is_space);
        let after = after.strip_prefix('=').unwrap_or(after).trim_start_matches(is_space);
        Ok(Some(match quoted::read(after) {
            Some(read) => {
                let (value, rest) = read.map_err(|cause| cause.of_key(setting.key))?;
                Self { setting, value, rest, is_quoted: true }
            }
            None => {
                let (value, rest) = after.split_at(unquoted_length(setting, after)?);
                Self { setting, value: value.into(), rest, is_quoted: false }
            }
        }))
    }

    pub fn is_bare_check(&self) -> bool {
        self.setting.key == "check" && !self.is_quoted
    }

    /// Whether its value is prose that ran on until something stopped it.
    pub fn is_open_ended(&self) -> bool {
        self.setting.shape == Shape::Prose && !self.is_quoted
    }

    pub fn unclear(&self) -> Invalid {
        Invalid::UnclearEnd(flag(self.setting.key))
    }
}

/// In the middle of a long task an option is prose. One that ends its line, with a number
/// or a quoted value, was probably not meant so.
pub fn refuse_if_meant(text: &str) -> Result<(), Invalid> {
    let nearby = &text[..text.floor_char_boundary(300)];
    let Ok(Some(option)) = TypedOption::read(nearby) else { return Ok(()) };
    let ends_line = option.rest.trim_start_matches([' ', '\t', '\r']).starts_with('\n');
    let is_number = takes_number(option.setting) && suits(option.setting, &option.value);
    if ends_line && (option.is_quoted || is_number) {
        return Err(Invalid::InMidLine(flag(option.setting.key)));
    }
    Ok(())
}

pub fn first_word(text: &str) -> &str {
    text.split(char::is_whitespace).next().unwrap_or_default()
}

fn flag(key: &str) -> String {
    format!("--{}", key.replace('_', "-"))
}

fn takes_number(setting: &Setting) -> bool {
    matches!(setting.shape, Shape::Count | Shape::Duration)
}

/// The option that `text` starts with, and the text after its name.
fn name(text: &str) -> Result<Option<(&'static Setting, &str)>, Invalid> {
    let misspelt =
        |typed: &str, key| Err(Invalid::Misspelt { typed: typed.into(), meant: flag(key) });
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
    let other_max = Setting::named("max").filter(|_| OTHER_MAXES.contains(&name.as_str()));
    match other_max.map(|max| (max, 1)).or_else(|| Setting::nearest(&name)) {
        Some((setting, 0)) => Ok(Some((setting, after))),
        Some((setting, edits)) if edits <= 1 + setting.key.len() / 8 && suits(setting, given) => {
            misspelt(&flag(&name), setting.key)
        }
        _ => Ok(None),
    }
}

/// Whether `value` makes a near miss of `setting` a slip of the hand, and not the task's own flag.
fn suits(setting: &Setting, value: &str) -> bool {
    match setting.key {
        _ if takes_number(setting) => value.starts_with(|c: char| c.is_ascii_digit()),
        "name" | "goal" => value.starts_with(QUOTES),
        _ => !value.is_empty(),
    }
}

/// One word. But prose runs on to the next option or the end of the line, and a duration
/// for as long as it is one.
fn unquoted_length(setting: &Setting, text: &str) -> Result<usize, Invalid> {
    let Setting { key, shape, .. } = *setting;
    let most_words = match shape {
        Shape::Prose => usize::MAX,
        Shape::Duration => 8,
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
    let is_whole = |end: &&usize| shape == Shape::Prose || duration::parse(&text[..**end]).is_ok();
    match ends.iter().rfind(is_whole).or(ends.first()) {
        // A shell would run the command's output.
        _ if key == "check" && text.starts_with('`') => Err(Invalid::CheckInBackticks),
        None if key != "goal" => Err(Invalid::NoValue(flag(key))),
        length => Ok(length.copied().unwrap_or(0)),
    }
}
