//! `/persist task --option value`. The task is prose, and is not split into words.
//!
//! Options are read on the first line, on the last, and on lines that start with one.
//! Some count only before or after the task: see `edges`.
//! Text in quotes or backticks, and all that follows a leading `--`, is the task's.

use super::edges::Edges;
use super::option::{self, TypedOption, first_word};
use super::{Parsed, Request, Resumption, Spec, VERBS, strip_prefix_any_case, trim_task, verb};
use crate::loops::invalid::Invalid;
use crate::loops::spec::MAX_TASK_BYTES;
use crate::text;

/// Not commands, but typed as if they were. Each would replace the running loop.
const GUESSED_VERBS: [&str; 4] = ["pause", "continue", "log", "list"];
/// Blank space that may surround a task of the largest size.
const MAX_MARGIN_BYTES: usize = 1024;

/// What is left of the arguments without their options.
struct Prose {
    text: String,
    precedes_bare_check: bool,
}

pub fn parse(prompt: &str) -> Option<Result<Parsed, Invalid>> {
    let commands = ["/persist:persist", "/persist"];
    let rest = commands.iter().find_map(|name| strip_prefix_any_case(prompt, name))?;
    (rest.is_empty() || rest.starts_with(char::is_whitespace)).then(|| request(rest))
}

fn request(arguments: &str) -> Result<Parsed, Invalid> {
    let is_help = matches!(arguments.trim(), "--help" | "-h" | "?");
    if let Some(request) = verb(if is_help { "help" } else { arguments.trim() }) {
        return Ok(request.into());
    }
    if let Some(request) = resumption(arguments.trim()) {
        return request.map(Parsed::from);
    }
    refuse_near_command(arguments.trim())?;
    let mut spec = Spec::default();
    let prose = take_options(arguments.trim_end(), &mut spec)?;
    let request = Request::Start(spec.with_task(trim_task(&prose.text)).into());
    Ok(Parsed { request, has_doubtful_check: prose.precedes_bare_check })
}

/// `resume`, at most a name, and options. With more words it is a task.
fn resumption(arguments: &str) -> Option<Result<Request, Invalid>> {
    let rest = strip_prefix_any_case(arguments, "resume").filter(|rest| rest.starts_with(' '))?;
    let mut spec = Spec::default();
    let name = match take_options(rest, &mut spec).map(|prose| prose.text) {
        Ok(words) if words.split_whitespace().count() > 1 => return None,
        Ok(words) => words.split_whitespace().next().map(String::from),
        Err(invalid) => return Some(Err(invalid)),
    };
    Some(Resumption::request(name.or(spec.name.clone()), &spec))
}

/// "cancel it" is no task; "cancel the old orders" is one.
fn refuse_near_command(arguments: &str) -> Result<(), Invalid> {
    let more_words = arguments.split_whitespace().skip(1).take(3).count();
    let word = first_word(arguments).trim_matches(['-', '.', '!', '?']);
    let word = text::clip(word, 20).to_ascii_lowercase();
    match text::nearest(&word, VERBS.map(|(verb, _)| verb)) {
        // As in "report the bugs", or "export".
        Some(("report" | "help", edits))
            if edits + more_words > 0 && !GUESSED_VERBS.contains(&word.as_str()) =>
        {
            Ok(())
        }
        Some((verb, edits)) if (edits, more_words) == (1, 0) || (edits == 0 && more_words < 3) => {
            Err(Invalid::NearCommand(verb))
        }
        _ if more_words == 0 && GUESSED_VERBS.contains(&word.as_str()) => {
            Err(Invalid::NoSuchCommand(word))
        }
        _ => Ok(()),
    }
}

/// Moves the options into `spec`, and gives the text that is left.
fn take_options(arguments: &str, spec: &mut Spec) -> Result<Prose, Invalid> {
    let first = arguments.len() - arguments.trim_start().len();
    let first_line_end = arguments[first..].find('\n').map_or(arguments.len(), |end| first + end);
    let last_line_start = arguments.rfind('\n').unwrap_or(0);
    let mut task = String::new();
    let mut rest = arguments;
    // The option just read, if nothing but options has come since on its line.
    let mut previous: Option<TypedOption<'_>> = None;
    let mut unclosed = Vec::new();
    let mut edges = Edges::default();
    let mut precedes_bare_check = false;
    while !rest.is_empty() {
        let word = rest.trim_start();
        let gap = &rest[..rest.len() - word.len()];
        if task.len() + gap.len() > MAX_TASK_BYTES + MAX_MARGIN_BYTES {
            return Err(Invalid::TaskTooLarge);
        }
        let offset = arguments.len() - word.len();
        let starts_line = gap.contains('\n');
        let follows_prose =
            !starts_line && previous.as_ref().map_or(!task.is_empty(), TypedOption::is_open_ended);

        if task.is_empty() && first_word(word) == "--" {
            return Ok(Prose { text: word[2..].into(), precedes_bare_check });
        }
        let is_mid_task = previous.is_none()
            && follows_prose
            && (first_line_end..last_line_start).contains(&offset);
        let option = match edges.option_at(word, task.is_empty(), spec) {
            None if is_mid_task => option::refuse_if_meant(word).map(|()| None)?,
            None => TypedOption::read(word)?,
            at_edge => at_edge,
        };
        if let Some(mut option) = option {
            if option.is_bare_check() && follows_prose {
                let may_be_quoted_log = offset > first_line_end;
                if may_be_quoted_log {
                    return Err(option.unclear());
                }
                precedes_bare_check = true;
            }
            edges.end_open_value(&mut option, word, task.is_empty(), spec);
            spec.set(option.setting.key, &option.value)?;
            rest = option.rest;
            previous = Some(option);
            continue;
        }
        // Options may lead the task, but where a bare command ends cannot be told.
        if let Some(option) = previous.take().filter(|_| !starts_line)
            && (!task.is_empty() || option.is_bare_check())
        {
            return Err(option.unclear());
        }
        let length = prose_length(word, &mut unclosed);
        task.extend([gap, &word[..length]]);
        rest = &word[length..];
    }
    Ok(Prose { text: task, precedes_bare_check })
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
