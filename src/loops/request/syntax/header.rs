//! `[[CC_LOOP name="…" key="value"]]`, then the task.

use super::{
    Request, Resumption, Spec, is_space_in_line, is_word_char, quoted, strip_prefix_any_case,
    trim_task, verb,
};
use crate::config::file::normalize;
use crate::loops::request::bad_value::BadValue;
use crate::loops::request::invalid::Invalid;
use crate::loops::request::setting::{Setting, Shape};
use crate::text;

pub fn parse(prompt: &str) -> Option<Result<Request, Invalid>> {
    let tag = prompt.strip_prefix("[[")?.trim_start();
    let rest = ["CC_LOOP", "CC-LOOP"].iter().find_map(|name| strip_prefix_any_case(tag, name))?;
    (!rest.starts_with(is_word_char)).then(|| request(rest))
}

fn request(mut rest: &str) -> Result<Request, Invalid> {
    if let Some((word, after)) = rest.split_once("]]")
        && let Some(request) = verb(word.trim())
    {
        return match after.trim() {
            "" => Ok(request),
            _ => Err(Invalid::CommandWithTask(word.trim().into())),
        };
    }
    let after_resume = strip_prefix_any_case(rest.trim_start(), "resume ");
    rest = after_resume.unwrap_or(rest);
    let mut spec = Spec::default();
    let task = loop {
        rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == ',');
        match rest.strip_prefix("]]") {
            Some(task) => break trim_task(task),
            None => rest = attribute(rest, &mut spec)?,
        }
    };
    match after_resume {
        Some(_) if task.is_empty() => return Resumption::request(spec.name.clone(), &spec),
        Some(_) => return Err(Invalid::CommandWithTask("resume".into())),
        None if spec.name.is_none() => return Err(Invalid::NoName),
        None => {}
    }
    let mut spec = spec.with_task(task);
    if spec.task.is_empty() {
        spec.task = spec.goal.clone().unwrap_or_default();
    }
    // Protection holds before any work is done, so it cannot show that the work is over.
    let shows_done = spec.check.is_some() || spec.goal.is_some() || spec.plan.is_some();
    spec.is_from_header = true;
    spec.claim_optional = shows_done || spec.rounds.is_some() || spec.min_seconds.is_some();
    Ok(Request::Start(spec.into()))
}

/// Reads one `key=value`, or a switch's bare key, into `spec`, and gives what follows.
fn attribute<'a>(text: &'a str, spec: &mut Spec) -> Result<&'a str, Invalid> {
    let (key, rest) = text.split_at(text.find(|c| !is_word_char(c)).unwrap_or(text.len()));
    let key = normalize(&text::clip(key, 40));
    let Some(rest) = rest.trim_start().strip_prefix('=').filter(|_| !key.is_empty()) else {
        if Setting::named(&key).is_some_and(|setting| setting.shape == Shape::Switch) {
            return spec.set(&key, "true").map(|()| rest);
        }
        let found = text::one_line(text.lines().next().unwrap_or_default(), 40);
        return Err(if found.is_empty() {
            Invalid::UnclosedHeader
        } else {
            Invalid::NotAnAttribute(found)
        });
    };
    let rest = rest.trim_start_matches(is_space_in_line);
    // Kept to its line, so that a missing quote cannot swallow the task.
    let line = rest.split('\n').next().unwrap_or_default();
    let (value, length) = match quoted::read(line) {
        Some(read) => {
            let (value, after) = read.map_err(|cause| cause.of_key(&key))?;
            (value, line.len() - after.len())
        }
        None => {
            let word = line.split(char::is_whitespace).next().unwrap_or_default();
            let word = word.split("]]").next().unwrap_or_default();
            if word.is_empty() || word.contains('=') {
                return Err(BadValue::Missing.of_key(&key));
            }
            (word.trim_end_matches(',').into(), word.len())
        }
    };
    spec.set(&key, &value)?;
    Ok(&rest[length..])
}
