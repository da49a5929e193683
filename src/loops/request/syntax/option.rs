//! One `--option value` of `/persist`.

use std::path::Path;

use super::flags::{self, Flag};
use super::{Spec, first_word, is_space_in_line, quoted};
use crate::config::file::normalize;
use crate::loops::request::invalid::{Doubt, Invalid};
use crate::loops::request::setting::{Setting, Shape};
use crate::sys::file::is_executable;
use crate::text::{self, duration, time_of_day, tokens};

/// What other tools call our settings.
const OTHER_NAMES: [(&str, &str); 5] = [
    ("max_iterations", "max"),
    ("max_rounds", "max"),
    ("max_turns", "max"),
    ("max_continuations", "max"),
    ("completion_promise", "goal"),
];
/// As in "1 hour 30 mins".
const MAX_WORDS_IN_AMOUNT: usize = 8;
/// How much text after a misspelt name is read for its value.
const MAX_LOOK_AHEAD_BYTES: usize = 300;

pub struct TypedOption<'a> {
    pub setting: &'static Setting,
    pub value: String,
    /// The value has no quotes and no `=`, so it could be the next words of a sentence.
    pub is_bare: bool,
    /// The text after the value.
    pub rest: &'a str,
}

impl<'a> TypedOption<'a> {
    /// Reads the value from the text after the option's name.
    pub fn read(setting: &'static Setting, after_name: &'a str) -> Result<Self, Invalid> {
        let spaced = after_name.trim_start_matches(is_space_in_line);
        let joined = spaced.strip_prefix('=').map(|rest| rest.trim_start_matches(is_space_in_line));
        let option =
            |value: &str, is_bare, rest| Self { setting, value: value.into(), is_bare, rest };
        if setting.shape == Shape::Switch && joined.is_none() {
            return Ok(option("true", false, after_name));
        }
        if joined.is_none() && after_name.starts_with(|c: char| !c.is_whitespace()) {
            return Err(Doubt::Misplaced.about(setting));
        }
        let text = joined.unwrap_or(spaced);
        if let Some(read) = quoted::read(text) {
            let (value, rest) = read.map_err(|cause| Doubt::BadValue(cause).about(setting))?;
            return Ok(option(&value, false, rest));
        }
        // A shell would run the command's output.
        if setting.key == "check" && text.starts_with('`') {
            return Err(Doubt::InBackticks.about(setting));
        }
        match unquoted_value(setting.shape, text) {
            "" if setting.key != "goal" => Err(Doubt::NoValue.about(setting)),
            "" if joined.is_none() => Ok(option("", false, after_name)),
            value => Ok(option(value, joined.is_none(), &text[value.len()..])),
        }
    }

    pub fn apply(&self, spec: &mut Spec) -> Result<(), Invalid> {
        (self.setting.set)(spec, self.value.trim())
            .map_err(|cause| Doubt::BadValue(cause).about(self.setting))
    }

    pub fn is_bare_check(&self) -> bool {
        self.is_bare && self.setting.key == "check"
    }

    /// Whether nothing but other options follows it on its line.
    pub fn ends_line(&self) -> bool {
        let next = self.rest.trim_start_matches(is_space_in_line);
        next.is_empty()
            || next.starts_with('\n')
            || Flag::at(next, 0).is_some_and(|flag| named(&flag).is_some())
    }

    /// Whether it reads on from `prose` as a sentence does: "add a --name flag".
    ///
    /// These words can only have a prompt refused, so one that is missing here costs little:
    /// the loop's first line shows what was taken.
    pub fn continues_sentence(&self, prose: &str) -> bool {
        const ARTICLES: [&str; 3] = [" a", " an", " the"];
        const NOUNS: [&str; 7] =
            ["flag", "flags", "option", "options", "argument", "parameter", "switch"];
        let is_word = self.is_bare && self.value.starts_with(char::is_alphabetic);
        let has_article = ARTICLES.iter().any(|article| prose.trim_end().ends_with(article));
        let ends_sentence =
            self.setting.shape != Shape::Prose && self.value.ends_with(['.', ',', '?', '!']);
        let is_noun = NOUNS.contains(&first_word(&self.value).trim_end_matches(['.', ',']));
        (is_word && (has_article || is_noun)) || (self.is_bare && ends_sentence)
    }
}

/// The setting that `flag` names.
pub fn named(flag: &Flag<'_>) -> Option<&'static Setting> {
    Setting::named(&normalize(flag.name))
}

/// The setting that `flag` would name but for a slip of the hand, or a habit from another tool.
fn resembled(flag: &Flag<'_>) -> Option<&'static Setting> {
    let name = normalize(flag.name);
    if let Some((_, key)) = OTHER_NAMES.iter().find(|(other, _)| *other == name) {
        return Setting::named(key);
    }
    let (setting, edits) = Setting::nearest(&name)?;
    // Many programs have a `--project`, which is one letter from `--protect`.
    (edits <= 1 + setting.key.len() / 8 && name != "project").then_some(setting)
}

/// Refuses a flag that would be an option if it were spelt a little differently.
pub fn refuse_misspelt(flag: &Flag<'_>, is_before_task: bool) -> Result<(), Invalid> {
    let Some(setting) = resembled(flag).filter(|_| named(flag).is_none()) else { return Ok(()) };
    let nearby = &flag.after[..flag.after.floor_char_boundary(MAX_LOOK_AHEAD_BYTES)];
    let would_be_taken = TypedOption::read(setting, nearby).is_ok_and(|option| {
        (is_before_task || option.ends_line()) && option.apply(&mut Spec::default()).is_ok()
    });
    if !would_be_taken {
        return Ok(());
    }
    Err(Invalid::Misspelt { typed: format!("--{}", flag.name), meant: setting.long_flag() })
}

/// Refuses a bare word that names no program, as in "make cargo fmt --check pass". A script
/// that is named by its path may be written later.
pub fn refuse_unless_program(word: &str, folder: &Path) -> Result<(), Invalid> {
    let path = folder.join(word);
    let is_program = match word.contains('/') {
        true if path.exists() => is_executable(&path),
        true => !word.ends_with('/') && !word.contains('*'),
        false => which::which_global(word).is_ok(),
    };
    refuse_unless(is_program, "check", Doubt::NoSuchProgram(text::one_line(word, 60)))
}

/// Refuses a bare word that names no file, as in "add --plan support".
pub fn refuse_unless_file(word: &str, folder: &Path) -> Result<(), Invalid> {
    refuse_unless(folder.join(word).exists(), "plan", Doubt::NoSuchFile(text::one_line(word, 60)))
}

fn refuse_unless(holds: bool, key: &str, doubt: Doubt) -> Result<(), Invalid> {
    Setting::named(key).filter(|_| !holds).map_or(Ok(()), |setting| Err(doubt.about(setting)))
}

/// One word. But prose runs to the next option or the end of the line, and an amount for as long
/// as it is one.
fn unquoted_value(shape: Shape, text: &str) -> &str {
    let is_amount = |words: &&str| match shape {
        Shape::Duration => duration::parse(words).is_ok(),
        Shape::Moment => duration::parse(words).is_ok() || time_of_day::parse(words).is_some(),
        Shape::Tokens => tokens::parse(words).is_ok(),
        _ => false,
    };
    if shape == Shape::Prose {
        let line = text.lines().next().unwrap_or_default();
        return flags::find_all(line)
            .find(|flag| named(flag).is_some())
            .map_or(line, |flag| flag.before)
            .trim_end();
    }
    if Flag::at(text, 0).is_some() {
        return "";
    }
    let word_ends = text.match_indices(char::is_whitespace).map(|(at, _)| at).chain([text.len()]);
    let starts = word_ends.take(MAX_WORDS_IN_AMOUNT).map(|end| &text[..end]);
    starts
        .filter(|words| !words.contains('\n'))
        .filter(is_amount)
        .last()
        .unwrap_or(first_word(text))
}
