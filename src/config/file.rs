//! One TOML file as a flat list of `section.key` assignments with their lines.

use serde_json::Value;
use toml::de::{DeTable, DeValue};

use crate::text::encoding::SAVE_AS_UTF8;

pub const MAX_BYTES: u64 = 256 << 10;

#[derive(Debug, PartialEq)]
pub struct Assignment {
    pub key: String,
    pub value: Value,
    pub line: usize,
}

#[derive(Debug)]
pub struct SyntaxError {
    pub line: usize,
    pub message: String,
}

/// The assignments in the order of their lines.
pub fn parse(text: &str) -> Result<Vec<Assignment>, SyntaxError> {
    let newlines: Vec<usize> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    let line_at = |offset: usize| newlines.partition_point(|&newline| newline < offset) + 1;
    let table = DeTable::parse(text).map_err(|error| {
        let line = line_at(error.span().map_or(0, |span| span.start));
        let hint = text.lines().nth(line - 1).and_then(hidden_cause);
        let hint = hint.map(|hint| format!(" ({hint})")).unwrap_or_default();
        SyntaxError { line, message: format!("{}{hint}", error.message()) }
    })?;
    let mut assignments = Vec::new();
    flatten("", table.get_ref(), &line_at, &mut assignments);
    assignments.sort_by_key(|assignment| assignment.line);
    Ok(assignments)
}

/// Names a character that breaks a line which looks right in an editor.
fn hidden_cause(line: &str) -> Option<String> {
    line.chars().find_map(|character| match character {
        '\u{a0}' => Some("the line has a no-break space: type an ordinary one in its place".into()),
        '\0' | char::REPLACEMENT_CHARACTER => Some(not_utf8()),
        _ => None,
    })
}

pub(super) fn not_utf8() -> String {
    format!("the file is not valid UTF-8 here: {SAVE_AS_UTF8}")
}

/// `Hard-Max` and `hard_max` are one key.
pub fn normalize(key: &str) -> String {
    key.trim().to_ascii_lowercase().replace('-', "_")
}

fn flatten(
    prefix: &str,
    table: &DeTable<'_>,
    line_at: &impl Fn(usize) -> usize,
    assignments: &mut Vec<Assignment>,
) {
    for (name, value) in table {
        let key = format!("{prefix}{}", normalize(name.get_ref()));
        match value.get_ref() {
            DeValue::Table(inner) if prefix.is_empty() => {
                flatten(&format!("{key}."), inner, line_at, assignments);
            }
            value => assignments.push(Assignment {
                key,
                value: plain(value),
                line: line_at(name.span().start),
            }),
        }
    }
}

/// A date or a nested table becomes null, which every setting refuses.
fn plain(value: &DeValue<'_>) -> Value {
    match value {
        DeValue::String(text) => text.as_ref().into(),
        DeValue::Boolean(flag) => (*flag).into(),
        DeValue::Integer(number) => {
            i64::from_str_radix(number.as_str(), number.radix()).ok().into()
        }
        DeValue::Float(number) => number.as_str().parse::<f64>().ok().into(),
        DeValue::Array(items) => items.iter().map(|item| plain(item.get_ref())).collect(),
        DeValue::Datetime(_) | DeValue::Table(_) => Value::Null,
    }
}
