//! `/persist task --option value`. The task is prose, and is not split into words.
//!
//! Options are read on the first line, on the last, and on lines that start with one.
//! Text in quotes or backticks, and all that follows a leading `--`, is the task's.

use super::{Request, Spec, VERBS, is_word_char, quoted, strip_prefix_any_case, trim_task, verb};
use crate::config::file::normalize;
use crate::loops::spec::{KEYS, MAX_TASK_BYTES};
use crate::text;

/// After these, an option's name is something that the task talks about.
const PROSE: [&str; 6] = ["flag", "flags", "option", "argument", "parameter", "switch"];

pub fn parse(prompt: &str) -> Option<Result<Request, String>> {
    let commands = ["/persist:persist", "/persist"];
    let rest = commands.iter().find_map(|name| strip_prefix_any_case(prompt, name))?;
    (rest.is_empty() || rest.starts_with(char::is_whitespace)).then(|| request(rest))
}

fn request(arguments: &str) -> Result<Request, String> {
    let word = arguments.trim();
    if let Some(request) = verb(word) {
        return Ok(request);
    }
    if !word.contains(char::is_whitespace)
        && let Some((verb, 1)) = text::nearest(word, VERBS.map(|(verb, _)| verb))
    {
        return Err(format!("did you mean /persist {verb}?"));
    }
    let mut spec = Spec::default();
    let task = take_options(arguments.trim_end(), &mut spec)?;
    spec.task = trim_task(&task).into();
    Ok(Request::Start(spec.into()))
}

/// Moves the options into `spec`, and gives the text that is left.
fn take_options(arguments: &str, spec: &mut Spec) -> Result<String, String> {
    let first = arguments.len() - arguments.trim_start().len();
    let first_line_end = arguments[first..].find('\n').map_or(arguments.len(), |end| first + end);
    let last_line_start = arguments.rfind('\n').unwrap_or(0);
    let mut task = String::new();
    let mut rest = arguments;
    // The option just read, if nothing but options has come since on its line.
    let mut after_option = None;
    let mut unclosed = Vec::new();
    // An overlong task is refused later, and need not be searched to its end.
    while !rest.is_empty() && task.len() <= MAX_TASK_BYTES {
        let word = rest.trim_start();
        let gap = &rest[..rest.len() - word.len()];
        let offset = arguments.len() - word.len();
        let starts_line = gap.contains('\n');
        let may_be_option = starts_line
            || after_option.is_some()
            || !(first_line_end..last_line_start).contains(&offset);

        if task.is_empty() && first_word(word) == "--" {
            return Ok(word[2..].into());
        }
        if may_be_option && let Some((key, after)) = option(word)? {
            rest = value(key, after, spec)?;
            after_option = Some(key);
            continue;
        }
        if let Some(key) = after_option.take().filter(|_| !task.is_empty() && !starts_line) {
            return Err(format!(
                "it is not clear where --{} ends. Put its value in quotes, or put it in \
                 `backticks` if it is part of the task",
                key.replace('_', "-")
            ));
        }
        let length = prose_length(word, &mut unclosed);
        task.extend([gap, &word[..length]]);
        rest = &word[length..];
    }
    Ok(task)
}

fn first_word(text: &str) -> &str {
    text.split(char::is_whitespace).next().unwrap_or_default()
}

/// The length of the word at the start of `text`, with all of any quotation that it opens.
/// `unclosed` remembers the quotes that have no end, so that none is searched for twice.
fn prose_length(text: &str, unclosed: &mut Vec<&'static str>) -> usize {
    let opening = text.strip_prefix('(').unwrap_or(text);
    let pairs = [("```", "```"), ("`", "`"), ("\"", "\""), ("“", "”")];
    let quotation = pairs.into_iter().find_map(|(open, close)| {
        let inside = opening.strip_prefix(open).filter(|_| !unclosed.contains(&close))?;
        let end = inside.find(close);
        unclosed.extend(end.is_none().then_some(close));
        Some(text.len() - inside.len() + end? + close.len())
    });
    let quotation = quotation.unwrap_or(0);
    quotation + first_word(&text[quotation..]).len()
}

/// The key of the option that `text` starts with, and the text after its name.
fn option(text: &str) -> Result<Option<(&'static str, &str)>, String> {
    // macOS and word processors turn two hyphens into a dash.
    let Some(named) = ["--", "—", "–"].iter().find_map(|dash| text.strip_prefix(dash)) else {
        return Ok(None);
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
    match text::nearest(&name, KEYS) {
        Some((key, 0)) => Ok(Some((key, after))),
        Some((key, edits)) if edits <= 1 + key.len() / 8 && suits(key, given) => {
            let (name, key) = (name.replace('_', "-"), key.replace('_', "-"));
            Err(format!(
                "there is no option --{name}; did you mean --{key}? If it is part of the task, \
                 put it in `backticks`"
            ))
        }
        _ => Ok(None),
    }
}

/// Whether `value` makes a near miss of `key` a slip of the hand, and not the task's own flag.
fn suits(key: &str, value: &str) -> bool {
    match key {
        "max" | "min" | "rounds" | "deadline" => value.starts_with(|c: char| c.is_ascii_digit()),
        "name" | "goal" => value.starts_with(['"', '\'', '“', '‘']),
        _ => !value.is_empty(),
    }
}

/// Reads the value of `key` into `spec`, and gives what follows.
fn value<'a>(key: &str, text: &'a str, spec: &mut Spec) -> Result<&'a str, String> {
    let is_space = |c: char| c.is_whitespace() && c != '\n';
    let text = text.trim_start_matches(is_space);
    let text = text.strip_prefix('=').unwrap_or(text).trim_start_matches(is_space);
    let (value, rest) = match quoted::read(text) {
        Some(read) => read.map_err(|why| format!("{key}: {why}"))?,
        None => {
            let (value, rest) = text.split_at(unquoted_length(key, text)?);
            (value.into(), rest)
        }
    };
    spec.set(key, &value)?;
    Ok(rest)
}

/// One word; but prose runs on to the next option or the end of the line.
fn unquoted_length(key: &str, text: &str) -> Result<usize, String> {
    let line = text.split('\n').next().unwrap_or_default();
    let mut rest = line;
    while !rest.trim_start().is_empty() && option(rest.trim_start())?.is_none() {
        let word = rest.trim_start();
        rest = &word[first_word(word).len()..];
        if !matches!(key, "criteria" | "goal") {
            break;
        }
    }
    match line.len() - rest.len() {
        0 if key != "goal" => Err(format!(
            "--{} needs a value. If it is part of the task, put it in `backticks`",
            key.replace('_', "-")
        )),
        length => Ok(length),
    }
}
