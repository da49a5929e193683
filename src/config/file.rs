//! One TOML file as a flat list of `section.key` entries with their lines.

use serde_json::Value;
use toml::de::{DeTable, DeValue};

pub const MAX_BYTES: u64 = 256 << 10;

#[derive(Debug, PartialEq)]
pub struct Entry {
    pub key: String,
    pub value: Value,
    pub line: usize,
}

#[derive(Debug)]
pub struct SyntaxError {
    pub line: usize,
    pub message: String,
}

/// The entries in the order of their lines.
pub fn parse(text: &str) -> Result<Vec<Entry>, SyntaxError> {
    // Text copied from a web page has no-break spaces, which look like any other.
    parse_strictly(text).or_else(|_| parse_strictly(&text.replace('\u{a0}', " ")))
}

fn parse_strictly(text: &str) -> Result<Vec<Entry>, SyntaxError> {
    let newlines: Vec<usize> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    let line_at = |offset: usize| newlines.partition_point(|&newline| newline < offset) + 1;
    let table = DeTable::parse(text).map_err(|error| SyntaxError {
        line: line_at(error.span().map_or(0, |span| span.start)),
        message: error.message().into(),
    })?;
    let mut entries = Vec::new();
    flatten("", table.get_ref(), &line_at, &mut entries);
    entries.sort_by_key(|entry| entry.line);
    Ok(entries)
}

/// `Hard-Max` and `hard_max` are one key.
pub fn normalize(key: &str) -> String {
    key.trim().to_ascii_lowercase().replace('-', "_")
}

fn flatten(
    prefix: &str,
    table: &DeTable<'_>,
    line_at: &impl Fn(usize) -> usize,
    entries: &mut Vec<Entry>,
) {
    for (name, value) in table {
        let key = format!("{prefix}{}", normalize(name.get_ref()));
        match value.get_ref() {
            DeValue::Table(inner) if prefix.is_empty() => {
                flatten(&format!("{key}."), inner, line_at, entries);
            }
            value => {
                entries.push(Entry { key, value: plain(value), line: line_at(name.span().start) })
            }
        }
    }
}

/// What no setting takes becomes null, which every setting refuses.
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
