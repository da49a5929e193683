//! Plans such as `prd.json`, `feature_list.json` and Taskmaster's `tasks.json`.

use serde_json::{Map, Value};

use super::mark::Mark;
use super::{Item, PlanError};

type Object = Map<String, Value>;

const TITLES: [&str; 6] = ["title", "name", "description", "task", "feature", "id"];
/// What says when an item is finished.
const TERMS: [&str; 6] =
    ["description", "steps", "acceptanceCriteria", "acceptance_criteria", "criteria", "tests"];
const NOTES: [&str; 4] = ["notes", "note", "blocked", "reason"];
const DEPENDENCIES: [&str; 3] = ["dependsOn", "depends_on", "dependencies"];
/// The fields that answer whether an item is done. They go before `status`.
const ANSWERS: [&str; 4] = ["passes", "complete", "completed", "done"];
const PRIORITIES: [&str; 4] = ["critical", "high", "medium", "low"];

pub fn items(text: &str) -> Result<Vec<Item>, PlanError> {
    let document: Value = serde_json::from_str(text).map_err(PlanError::InvalidJson)?;
    let (mut objects, mut items) = (Vec::new(), Vec::new());
    collect("", &document, &mut objects);
    add(objects, None, &mut items);
    Ok(items)
}

/// The outermost items in the field `name`. In a list of items, one with no mark is open.
fn collect<'a>(name: &str, value: &'a Value, found: &mut Vec<&'a Object>) {
    match value {
        Value::Array(list) => {
            let objects = || list.iter().filter_map(Value::as_object);
            let is_item = |object: &Object| {
                let has_status = |status: &Value| status.is_string() || name.ends_with("tasks");
                object.contains_key("passes")
                    || object.get("status").is_some_and(has_status)
                    || mark(object).is_some()
            };
            if name == "userStories" || objects().any(is_item) {
                found.extend(objects());
            } else {
                list.iter().for_each(|entry| collect("", entry, found));
            }
        }
        Value::Object(fields) => {
            fields.iter().for_each(|(name, field)| collect(name, field, found))
        }
        _ => {}
    }
}

/// By priority, each followed by its parts.
fn add(objects: Vec<&Object>, parent: Option<usize>, items: &mut Vec<Item>) {
    let mut ranked: Vec<_> = objects.into_iter().map(|object| (priority(object), object)).collect();
    ranked.sort_by(|(a, _), (b, _)| a.total_cmp(b));
    for (_, object) in ranked {
        items.push(Item { parent, ..item(object, parent.map(|parent| &items[parent])) });
        let mut parts = Vec::new();
        object.iter().for_each(|(name, field)| collect(name, field, &mut parts));
        add(parts, Some(items.len() - 1), items);
    }
}

fn item(object: &Object, parent: Option<&Item>) -> Item {
    let field = |name| field(object, name);
    let title = TITLES.into_iter().find(|name| !field(name).concat().trim().is_empty());
    let terms = TERMS.into_iter().filter(|name| Some(*name) != title).flat_map(field);
    // Taskmaster numbers each task's subtasks from 1.
    let in_full = |id: String| match parent {
        Some(parent) if id.parse::<u32>().is_ok() => format!("{:.100}.{id}", parent.label),
        _ => id,
    };
    let notes = NOTES.into_iter().filter(|name| !object.get(*name).is_some_and(Value::is_boolean));
    let status = Mark::of_status(&field("status").concat());
    let blocked = [mark(object), status].into_iter().flatten().any(Mark::holds_back)
        || object.get("blocked") == Some(&Value::Bool(true));
    Item {
        text: title.map_or_else(|| "(no title)".into(), |name| field(name).join(" ")),
        label: in_full(field("id").concat()),
        terms: vec![terms.collect::<Vec<_>>().join("; ")],
        notes: notes.flat_map(field).filter(|note| !note.is_empty()).collect(),
        depends_on: DEPENDENCIES.into_iter().flat_map(field).map(in_full).collect(),
        parent: None,
        ticked: mark(object) == Some(Mark::Ticked),
        blocked,
        optional: status == Some(Mark::Dropped) || parent.is_some_and(|parent| parent.optional),
    }
}

fn mark(object: &Object) -> Option<Mark> {
    let answer =
        ANSWERS.into_iter().find_map(|name| Mark::of_answer(&field(object, name).concat()));
    answer.or_else(|| Mark::of_status(&field(object, "status").concat()))
}

fn field(object: &Object, name: &str) -> Vec<String> {
    object.get(name).map(texts).unwrap_or_default()
}

fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::String(text) => vec![text.clone()],
        Value::Array(list) => list.iter().flat_map(texts).collect(),
        // A step may have a mark of its own.
        Value::Object(fields) => (fields.iter())
            .filter(|(name, field)| {
                !["passes", "status"].contains(&name.as_str()) && !field.is_boolean()
            })
            .flat_map(|(_, field)| texts(field))
            .collect(),
        other => vec![other.to_string()],
    }
}

/// From `1`, `"P1"` or `"high"`. The lowest comes first.
fn priority(object: &Object) -> f64 {
    let written = field(object, "priority").concat().trim().to_lowercase();
    let named = PRIORITIES.iter().position(|name| *name == written).map(|rank| rank as f64);
    named.or_else(|| written.trim_start_matches('p').parse().ok()).unwrap_or(f64::INFINITY)
}
