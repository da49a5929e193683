//! Plans such as `prd.json` and `feature_list.json`: lists of objects with `passes`.

use serde_json::{Map, Value};

use super::{Item, PlanError};
use crate::sys;

type Object = Map<String, Value>;

const TITLES: [&str; 6] = ["title", "name", "description", "task", "feature", "id"];
/// What says when an item is finished. Other fields, such as `notes`, are the agent's to edit.
const TERMS: [&str; 6] =
    ["description", "steps", "acceptanceCriteria", "acceptance_criteria", "criteria", "tests"];
const PASSED: [&str; 4] = ["pass", "passed", "passing", "done"];
const PRIORITIES: [&str; 4] = ["critical", "high", "medium", "low"];

pub fn items(text: &str) -> Result<Vec<Item>, PlanError> {
    let document: Value = serde_json::from_str(text).map_err(PlanError::InvalidJson)?;
    let mut objects = Vec::new();
    collect(&document, false, &mut objects);
    objects.sort_by(|a, b| priority(a).total_cmp(&priority(b)));
    Ok(objects.into_iter().map(item).collect())
}

/// In a list of items, one that lacks `passes` is an open item.
fn collect<'a>(value: &'a Value, is_stories: bool, found: &mut Vec<&'a Object>) {
    match value {
        Value::Array(list) => {
            if is_stories || list.iter().any(|entry| entry.get("passes").is_some()) {
                found.extend(list.iter().filter_map(Value::as_object));
            }
            list.iter().for_each(|entry| collect(entry, false, found));
        }
        Value::Object(fields) => {
            fields.iter().for_each(|(name, field)| collect(field, name == "userStories", found));
        }
        _ => {}
    }
}

fn item(object: &Object) -> Item {
    let field = |name: &str| object.get(name).map(texts).unwrap_or_default();
    let title = TITLES.into_iter().find(|name| !field(name).concat().trim().is_empty());
    let terms = TERMS.into_iter().filter(|name| Some(*name) != title).flat_map(field);
    let passes = field("passes").concat().trim().to_lowercase();
    Item {
        text: title.map_or_else(|| "(no title)".into(), |name| field(name).join(" ")),
        label: field("id").concat(),
        // As one term, so that adding to them is a change too.
        terms: vec![terms.collect::<Vec<_>>().join("; ")],
        depends_on: [field("dependsOn"), field("depends_on")].concat(),
        ticked: sys::yes_or_no(&passes) == Some(true) || PASSED.contains(&passes.as_str()),
        optional: false,
    }
}

fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::String(text) => vec![text.clone()],
        Value::Array(list) => list.iter().flat_map(texts).collect(),
        // A step may have a box of its own.
        Value::Object(fields) => (fields.iter())
            .filter(|(name, field)| *name != "passes" && !field.is_boolean())
            .flat_map(|(_, field)| texts(field))
            .collect(),
        other => vec![other.to_string()],
    }
}

/// From `1`, `"P1"` or `"high"`. The lowest comes first.
fn priority(object: &Object) -> f64 {
    let written = object.get("priority").map(texts).unwrap_or_default().concat().to_lowercase();
    let named = PRIORITIES.iter().position(|name| *name == written).map(|rank| rank as f64);
    named.or_else(|| written.trim_start_matches('p').parse().ok()).unwrap_or(f64::INFINITY)
}
