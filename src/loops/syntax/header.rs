//! `[[CC_LOOP name="…" key="value"]]`, then the task.

use super::{Request, Spec, is_word_char, quoted, strip_prefix_any_case, trim_task, verb};
use crate::config::file::normalize;
use crate::text;

pub fn parse(prompt: &str) -> Option<Result<Request, String>> {
    let tag = prompt.strip_prefix("[[")?.trim_start();
    let rest = ["CC_LOOP", "CC-LOOP"].iter().find_map(|name| strip_prefix_any_case(tag, name))?;
    (!rest.starts_with(is_word_char)).then(|| request(rest))
}

fn request(mut rest: &str) -> Result<Request, String> {
    if let Some((word, after)) = rest.split_once("]]")
        && let Some(request) = verb(word.trim())
    {
        return match after.trim() {
            "" => Ok(request),
            _ => Err(format!("[[CC_LOOP {}]] must be sent by itself", word.trim())),
        };
    }
    let mut spec = Spec::default();
    let task = loop {
        rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == ',');
        match rest.strip_prefix("]]") {
            Some(task) => break trim_task(task),
            None => rest = attribute(rest, &mut spec)?,
        }
    };
    if spec.name.is_none() {
        return Err("the header has no name".into());
    }
    spec.task = match (task, &spec.goal) {
        ("", Some(goal)) => goal.clone(),
        _ => task.into(),
    };
    spec.claim_optional = spec.needs_proof() || spec.rounds.is_some() || spec.min_seconds.is_some();
    Ok(Request::Start(spec.into()))
}

/// Reads one `key=value` into `spec`, and gives what follows.
fn attribute<'a>(text: &'a str, spec: &mut Spec) -> Result<&'a str, String> {
    let (key, rest) = text.split_at(text.find(|c| !is_word_char(c)).unwrap_or(text.len()));
    let Some(rest) = rest.trim_start().strip_prefix('=').filter(|_| !key.is_empty()) else {
        let found = text::one_line(text.lines().next().unwrap_or_default(), 40);
        return Err(match found.as_str() {
            "" => "the header is not closed with ]]".into(),
            _ => format!("expected key=\"value\" or ]] at \"{found}\""),
        });
    };
    let key = normalize(&text::clip(key, 40));
    let rest = rest.trim_start_matches(|c: char| c.is_whitespace() && c != '\n');
    // Kept to its line, so that a missing quote cannot swallow the task.
    let line = rest.split('\n').next().unwrap_or_default();
    let (value, length) = match quoted::read(line) {
        Some(read) => {
            let (value, after) = read.map_err(|why| format!("{key}: {why}"))?;
            (value, line.len() - after.len())
        }
        None => {
            let word = line.split(char::is_whitespace).next().unwrap_or_default();
            let word = word.split("]]").next().unwrap_or_default();
            if word.is_empty() || word.contains('=') {
                return Err(format!("{key}: expected a value, in quotes if it holds a space or ="));
            }
            (word.trim_end_matches(',').into(), word.len())
        }
    };
    spec.set(&key, &value)?;
    Ok(&rest[length..])
}
