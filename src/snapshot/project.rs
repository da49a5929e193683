//! The project's own files: its manifests and its to-do file.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toml::de::{DeTable, DeValue};

use super::MAX_TEXT_BYTES;
use crate::sys::file;
use crate::text::encoding::{Decoded, SAVE_AS_UTF8};
use crate::text::plain_output;
use crate::text::redact::excerpt;

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_FIELD_BYTES: usize = 400;
const TODO_FILES: [&str; 5] = [".claude/todo.json", "TODO.md", "todo.md", "Todo.md", ".todo"];
const FIELDS: [&str; 3] = ["name", "version", "description"];

type Fields = [Option<String>; FIELDS.len()];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub path: PathBuf,
    pub name: Option<String>,
    pub version: Option<String>,
    pub description: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TodoFile {
    pub path: PathBuf,
    pub text: String,
}

/// The nearest manifest of each kind.
pub fn manifests(folders: &[PathBuf], skipped: &mut Vec<String>) -> Vec<Manifest> {
    type Parser = fn(&str) -> Result<Fields>;
    let kinds: [(&str, Parser); 3] = [
        ("package.json", json_fields),
        ("Cargo.toml", |text| toml_fields(text, &["package", "workspace.package"])),
        ("pyproject.toml", |text| toml_fields(text, &["project", "tool.poetry"])),
    ];
    let found = kinds.into_iter().filter_map(|(name, parse)| {
        let (path, fields) = nearest(folders, &[name], parse, skipped)?;
        let tidy = |field: String| excerpt(plain_output(&field).trim(), MAX_FIELD_BYTES);
        let fields = fields.map(|field| field.map(tidy).filter(|field| !field.is_empty()));
        let says_something = fields.iter().any(Option::is_some);
        let [name, version, description] = fields;
        says_something.then_some(Manifest { path, name, version, description })
    });
    found.collect()
}

pub fn todo_file(folders: &[PathBuf], skipped: &mut Vec<String>) -> Option<TodoFile> {
    let parse = |text: &str| Ok(excerpt(text.trim_end(), MAX_TEXT_BYTES));
    let (path, text) = nearest(folders, &TODO_FILES, parse, skipped)?;
    Some(TodoFile { path, text })
}

/// The first of `names` that can be read, in the first of `folders` that has one.
fn nearest<T>(
    folders: &[PathBuf],
    names: &[&str],
    parse: impl Fn(&str) -> Result<T>,
    skipped: &mut Vec<String>,
) -> Option<(PathBuf, T)> {
    let paths = folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name)));
    paths.filter(|path| path.exists()).find_map(|path| {
        let shown = path.display();
        let parsed = read_inside(&path, folders).and_then(|bytes| {
            let decoded = Decoded::new(&bytes);
            let text = decoded.text();
            ensure!(!text.contains('\0'), "it is not text in UTF-8; {SAVE_AS_UTF8}");
            // The rest of the file is still worth having.
            skipped.extend(decoded.loss().map(|loss| format!("part of {shown}: {loss}")));
            parse(&text)
        });
        let parsed = parsed.inspect_err(|why| skipped.push(format!("{shown}: {why}"))).ok()?;
        Some((path, parsed))
    })
}

/// A cloned project must not get a private file sent to the model by linking to it.
fn read_inside(path: &Path, folders: &[PathBuf]) -> Result<Vec<u8>> {
    let target = path.canonicalize()?;
    let mut folders = folders.iter().filter_map(|folder| folder.canonicalize().ok());
    ensure!(folders.any(|folder| target.starts_with(folder)), "it links out of the project");
    Ok(file::read(&target, MAX_FILE_BYTES)?.unwrap_or_default())
}

fn json_fields(text: &str) -> Result<Fields> {
    let manifest: Value = serde_json::from_str(text)?;
    ensure!(manifest.is_object(), "it is not a JSON object");
    Ok(FIELDS.map(|key| match &manifest[key] {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }))
}

/// Each field from the first of `tables` that spells it out.
fn toml_fields(text: &str, tables: &[&str]) -> Result<Fields> {
    let manifest = DeTable::parse(text).map_err(|error| {
        let start = error.span().map_or(0, |span| span.start);
        let line = text.bytes().take(start).filter(|&byte| byte == b'\n').count() + 1;
        anyhow!("{} at line {line}", error.message())
    })?;
    let manifest = DeValue::Table(manifest.into_inner());
    let field = |table: &str, key: &str| {
        let mut keys = table.split('.').chain([key]);
        let value = keys.try_fold(&manifest, |value, key| Some(value.get(key)?.get_ref()))?;
        value.as_str().map(String::from)
    };
    Ok(FIELDS.map(|key| tables.iter().find_map(|table| field(table, key))))
}
