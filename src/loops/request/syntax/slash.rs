//! `/persist task --option value`. The task is prose, and is not split into words.
//!
//! Options stand before the task, at the end of its first or last line, or on lines of their
//! own. Anywhere else outside quotes and backticks, one of ours is refused.

use super::flags::{self, Flag};
use super::option::{self, TypedOption};
use super::{
    BareWords, Parsed, Request, Resumption, Spec, VERBS, first_word, strip_prefix_any_case,
    trim_task, verb,
};
use crate::loops::request::invalid::{Doubt, Invalid};
use crate::loops::request::setting::{Setting, Shape};
use crate::loops::request::spec::MAX_TASK_BYTES;
use crate::text;

/// Not commands, but typed as if they were. Each would replace the running loop.
const GUESSED_VERBS: [&str; 4] = ["pause", "continue", "log", "list"];
/// Blank space that may surround a task of the largest size.
const MAX_MARGIN_BYTES: usize = 1024;

/// The arguments, taken apart.
#[derive(Default)]
struct Arguments {
    task: String,
    spec: Spec,
    bare_words: BareWords,
    /// An option that ended a line other than the first, which has to be the task's last.
    closing_option: Option<&'static Setting>,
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
    let Arguments { task, spec, bare_words, .. } = Arguments::read(arguments.trim_end())?;
    refuse_header_spelling(&task)?;
    let request = Request::Start(spec.with_task(trim_task(&task)).into());
    Ok(Parsed { request, bare_words })
}

/// `resume`, at most a name, and options. With more words it is a task.
fn resumption(arguments: &str) -> Option<Result<Request, Invalid>> {
    let rest = strip_prefix_any_case(arguments, "resume").filter(|rest| rest.starts_with(' '))?;
    let Arguments { task, spec, .. } = match Arguments::read(rest) {
        Ok(arguments) => arguments,
        Err(invalid) => return Some(Err(invalid)),
    };
    if task.split_whitespace().count() > 1 {
        return None;
    }
    let name = task.split_whitespace().next().map(String::from);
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

/// A task that ends with `check="…"` would start a loop with no check.
fn refuse_header_spelling(task: &str) -> Result<(), Invalid> {
    let last_line = task.lines().next_back().filter(|line| line.ends_with(['"', '\'']));
    let is_typed = |key: &&str| last_line.is_some_and(|line| line.contains(&format!(" {key}=")));
    match ["check", "criteria", "goal"].into_iter().find(is_typed) {
        Some(key) => Err(Invalid::Misspelt { typed: format!("{key}="), meant: key.into() }),
        None => Ok(()),
    }
}

impl Arguments {
    fn read(text: &str) -> Result<Self, Invalid> {
        let blank = text.len() - text.trim_start().len();
        let first_line_end = text[blank..].find('\n').map_or(text.len(), |end| blank + end);
        let mut read = Self::default();
        let mut rest = text;
        let mut follows_prose = false;
        loop {
            if read.task.is_empty() && first_word(rest.trim_start()) == "--" {
                rest = &rest.trim_start()[2..];
                break;
            }
            let Some((flag, option)) = read.next_option(rest)? else { break };
            read.add_to_task(flag.before)?;
            option.apply(&mut read.spec)?;

            let line = flag.before.rsplit('\n').next().unwrap_or_default();
            let ends_line_of_task = !line.trim().is_empty();
            follows_prose = ends_line_of_task || (follows_prose && !flag.before.contains('\n'));
            let position = Position {
                follows_prose,
                is_before_task: read.task.is_empty(),
                is_on_first_line: text.len() - rest.len() + flag.before.len() < first_line_end,
            };
            position.refuse_if_doubtful(&flag, &option)?;

            if ends_line_of_task && !position.is_on_first_line {
                read.closing_option = Some(option.setting);
            }
            read.bare_words.check |= option.is_bare_check() && follows_prose;
            read.bare_words.plan |= option.is_bare && option.setting.key == "plan";
            if option.is_bare && option.setting.shape == Shape::Prose {
                let mut flags = flags::find_all(&option.value);
                flags.try_for_each(|flag| option::refuse_misspelt(&flag, false))?;
                follows_prose = true;
            }
            rest = option.rest;
        }
        read.add_to_task(rest).map(|()| read)
    }

    /// The first of our options in `text`.
    fn next_option<'a>(
        &self,
        text: &'a str,
    ) -> Result<Option<(Flag<'a>, TypedOption<'a>)>, Invalid> {
        let blank = text.len() - text.trim_start().len();
        for flag in flags::find_all(text) {
            match option::named(&flag) {
                Some(setting) => return Ok(Some((flag, TypedOption::read(setting, flag.after)?))),
                None => option::refuse_misspelt(
                    &flag,
                    self.task.is_empty() && flag.before.len() == blank,
                )?,
            }
        }
        Ok(None)
    }

    fn add_to_task(&mut self, prose: &str) -> Result<(), Invalid> {
        if self.task.len() + prose.len() > MAX_TASK_BYTES + MAX_MARGIN_BYTES {
            return Err(Invalid::TaskTooLarge);
        }
        if let Some(setting) = self.closing_option.filter(|_| !prose.trim().is_empty()) {
            return Err(Doubt::Misplaced.about(setting));
        }
        self.task.push_str(prose.trim_end());
        Ok(())
    }
}

/// Where an option stands.
struct Position {
    /// The task, or unquoted criteria or a goal, comes earlier on its line.
    follows_prose: bool,
    is_before_task: bool,
    is_on_first_line: bool,
}

impl Position {
    fn refuse_if_doubtful(&self, flag: &Flag<'_>, option: &TypedOption<'_>) -> Result<(), Invalid> {
        let is_visible = |c: char| !c.is_whitespace();
        let touches_text = flag.before.ends_with(is_visible) || option.rest.starts_with(is_visible);
        // Where a bare command ends and the task begins cannot be told.
        let task_may_follow = self.is_before_task && !self.follows_prose && !option.is_bare_check();
        if touches_text || !(task_may_follow || option.ends_line()) {
            // A slip in the next option says more than that this one does not end its line.
            let next = Flag::at(option.rest.trim_start(), 0);
            next.map_or(Ok(()), |next| option::refuse_misspelt(&next, false))?;
            return Err(Doubt::Misplaced.about(option.setting));
        }
        // A pasted log may end with a command line, which must not be run.
        let may_be_pasted = option.is_bare_check() && !self.is_on_first_line;
        if self.follows_prose && (may_be_pasted || option.continues_sentence(flag.before)) {
            return Err(Doubt::ReadsAsProse.about(option.setting));
        }
        Ok(())
    }
}
