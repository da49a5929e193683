//! One `--option value` of `/persist`, told apart from prose that only looks like one.

use super::{Spec, is_word_char, quoted};
use crate::config::file::normalize;
use crate::loops::invalid::Invalid;
use crate::loops::setting::{Place, Setting, Shape};
use crate::sys;
use crate::text::{duration, time_of_day, tokens};

/// After these, an option's name is something that the task talks about.
const PROSE: [&str; 6] = ["flag", "flags", "option", "argument", "parameter", "switch"];
/// What other tools call `--max`.
const OTHER_MAXES: [&str; 4] = ["max_iterations", "max_rounds", "max_turns", "max_continuations"];
const UNITS_OF_BUDGETS: [&str; 5] = ["tokens", "k", "m", "dollars", "usd"];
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

    /// The option that `text` starts with, if it is one that counts only at the task's edges.
    /// One that is not well formed is prose.
    pub fn read_at_edge(text: &'a str) -> Option<Self> {
        let (name, after) = split_name(text)?;
        let setting = Setting::named(&name).filter(|setting| setting.place == Place::Edges)?;
        if setting.shape == Shape::Switch && !after.starts_with('=') {
            return Some(Self { setting, value: "true".into(), rest: after, is_quoted: false });
        }
        let (mut value, mut rest, is_quoted) = short_value(after)?;
        // As in "2M tokens", or "5 dollars".
        if let Some((unit, after_unit, false)) =
            short_value(rest).filter(|_| setting.shape == Shape::Tokens)
            && UNITS_OF_BUDGETS.contains(&unit.to_ascii_lowercase().as_str())
        {
            (value, rest) = (format!("{value} {unit}"), after_unit);
        }
        let is_meant = match setting.shape {
            Shape::Switch => sys::yes_or_no(&value) == Some(true),
            Shape::Tokens => tokens::looks_like_amount(&value),
            Shape::Path => is_quoted || looks_like_file(&value),
            _ => true,
        };
        is_meant.then_some(Self { setting, value, rest, is_quoted })
    }

    /// Whether it can join `spec`. A budget is taken even so, to be refused: as part of the
    /// task it would leave the user believing in a limit.
    pub fn is_taken_by(&self, spec: &mut Spec) -> bool {
        spec.set(self.setting.key, &self.value).is_ok() || self.setting.shape == Shape::Tokens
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

/// The key of the `--flag` that `text` starts with, and the text after it. `None` for one
/// that the task talks about.
pub fn split_name(text: &str) -> Option<(String, &str)> {
    let named = strip_dashes(text)?;
    let name = first_word(named).split('=').next().unwrap_or_default();
    let after = &named[name.len()..];
    let is_prose = PROSE.contains(&first_word(value_start(after)).trim_end_matches(['.', ',']));
    let is_name = (2..40).contains(&name.len()) && name.chars().all(is_word_char);
    (is_name && (!is_prose || after.starts_with('='))).then(|| (normalize(name), after))
}

/// The quotation or word that follows a flag on its line, the text after that, and whether
/// it was quoted.
pub fn short_value(after_name: &str) -> Option<(String, &str, bool)> {
    let text = after_name.trim_start_matches([' ', '\t', '\u{a0}', '=']);
    // A task full of unclosed quotes is not searched to its end for each.
    let line = text[..text.floor_char_boundary(4096)].split('\n').next()?;
    if let Some(read) = quoted::read(line) {
        let (value, after) = read.ok()?;
        return Some((value, &text[line.len() - after.len()..], true));
    }
    let word = first_word(text);
    let is_value =
        !word.is_empty() && !word.starts_with(['-', '—', '–']) && !word.contains(['`', '"', '”']);
    is_value.then(|| (word.into(), &text[word.len()..], false))
}

/// As `PLAN.md`, `docs/plan` or `TODO`, and not the last word of "add --plan support".
fn looks_like_file(word: &str) -> bool {
    let ends_sentence = word.ends_with(['.', ',', '?', '!', ':', ';', ')']);
    !ends_sentence && (word.contains(['.', '/']) || word.chars().all(|c| c.is_ascii_uppercase()))
}

/// macOS and word processors turn two hyphens into a dash.
fn strip_dashes(text: &str) -> Option<&str> {
    ["--", "—", "–"].iter().find_map(|dash| text.strip_prefix(dash))
}

fn value_start(after_name: &str) -> &str {
    after_name.trim_start_matches(|c: char| c.is_whitespace() || c == '=')
}

pub fn flag(key: &str) -> String {
    format!("--{}", key.replace('_', "-"))
}

fn takes_number(setting: &Setting) -> bool {
    matches!(setting.shape, Shape::Count | Shape::Duration | Shape::Moment)
}

/// The option that `text` starts with, and the text after its name.
fn name(text: &str) -> Result<Option<(&'static Setting, &str)>, Invalid> {
    let misspelt =
        |typed: &str, key| Err(Invalid::Misspelt { typed: typed.into(), meant: flag(key) });
    let Some((name, after)) = split_name(text) else {
        let as_in_header = |key: &&str| {
            text.strip_prefix(key)
                .and_then(|rest| rest.strip_prefix('='))
                .is_some_and(|value| value.starts_with(QUOTES))
        };
        let key = ["check", "criteria", "goal"].into_iter().find(as_in_header);
        return key.map_or(Ok(None), |key| misspelt(&format!("{key}="), key));
    };
    let given = value_start(after);
    let other_max = Setting::named("max").filter(|_| OTHER_MAXES.contains(&name.as_str()));
    match other_max.map(|max| (max, 1)).or_else(|| Setting::nearest(&name, Place::Anywhere)) {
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
        Shape::Duration | Shape::Moment => 8,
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
    let is_whole = |end: &&usize| {
        let value = &text[..**end];
        shape == Shape::Prose
            || duration::parse(value).is_ok()
            || time_of_day::parse(value).is_some()
    };
    match ends.iter().rfind(is_whole).or(ends.first()) {
        // A shell would run the command's output.
        _ if key == "check" && text.starts_with('`') => Err(Invalid::CheckInBackticks),
        None if key != "goal" => Err(Invalid::NoValue(flag(key))),
        length => Ok(length.copied().unwrap_or(0)),
    }
}
