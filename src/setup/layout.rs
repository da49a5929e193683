//! One level of a JSON document, with every byte of its layout kept.
//!
//! Parsing to values and printing them again would re-indent a person's file, respell their
//! escapes and round their numbers. Here what is not edited is never printed again.
//! `jsonc-parser` does not promise that: adding a member to `{"a":1}` spreads it over lines.

use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::ser::PrettyFormatter;
use serde_json::value::RawValue;

/// How a file breaks and indents its lines.
#[derive(Clone, Copy)]
pub struct Style<'a> {
    pub newline: &'a str,
    indent: &'a str,
}

impl<'a> Style<'a> {
    pub fn of(document: &'a str) -> Self {
        let indents = document
            .trim()
            .lines()
            .map(|line| &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]);
        Self {
            newline: if document.contains("\r\n") { "\r\n" } else { "\n" },
            indent: indents
                .filter(|indent| !indent.is_empty())
                .min_by_key(|indent| indent.len())
                .unwrap_or("  "),
        }
    }
}

/// An object or an array.
pub struct Container {
    is_object: bool,
    pub items: Vec<Item>,
    /// The space before the closing bracket.
    tail: String,
}

pub struct Item {
    /// Empty in an array.
    pub key: String,
    /// As written.
    pub value: String,
    /// The space before and after the comma that comes first, if one does.
    before_comma: String,
    lead: String,
    /// The key and its colon, as written.
    label: String,
}

impl Container {
    /// `None` unless `text` is exactly one object.
    pub fn object(text: &str) -> Option<Self> {
        let Members(members) = serde_json::from_str(text).ok()?;
        Self::locate(text, true, members.into_iter().map(|(key, value)| (Some(key), value)))
    }

    /// `None` unless `text` is exactly one array.
    pub fn array(text: &str) -> Option<Self> {
        let elements: Vec<&RawValue> = serde_json::from_str(text).ok()?;
        Self::locate(text, false, elements.into_iter().map(|value| (None, value)))
    }

    fn locate<'a>(
        text: &'a str,
        is_object: bool,
        parts: impl Iterator<Item = (Option<&'a RawValue>, &'a RawValue)>,
    ) -> Option<Self> {
        // A borrowed `RawValue` is a slice of `text`, so its address gives its place.
        let start_of = |raw: &RawValue| raw.get().as_ptr().addr() - text.as_ptr().addr();
        let mut items = Vec::new();
        let mut end = 1;
        for (key, value) in parts {
            let start = start_of(key.unwrap_or(value));
            let gap = &text[end..start];
            let (before_comma, lead) = gap.split_once(',').unwrap_or(("", gap));
            items.push(Item {
                key: key.and_then(|key| serde_json::from_str(key.get()).ok()).unwrap_or_default(),
                value: value.get().into(),
                before_comma: before_comma.into(),
                lead: lead.into(),
                label: text[start..start_of(value)].into(),
            });
            end = start_of(value) + value.get().len();
        }
        let tail = text.get(end..text.len() - 1)?.into();
        (text == text.trim()).then_some(Self { is_object, items, tail })
    }

    /// The last of that name, which is the one that counts.
    pub fn member(&mut self, key: &str) -> Option<&mut Item> {
        self.items.iter_mut().rfind(|item| item.key == key)
    }

    /// Adds a last item, laid out like its neighbour. The document's own items are at `depth` 1.
    pub fn push(
        &mut self,
        key: &str,
        value: &Value,
        style: Style<'_>,
        depth: usize,
    ) -> serde_json::Result<()> {
        let line = |depth| format!("{}{}", style.newline, style.indent.repeat(depth));
        let lead = self.items.last().map_or_else(|| line(depth), |last| last.lead.clone());
        if self.items.is_empty() {
            self.tail = line(depth - 1);
        }
        let value = match lead.rsplit_once('\n') {
            None => value.to_string(),
            Some((_, margin)) => {
                let mut pretty = Vec::new();
                let formatter = PrettyFormatter::with_indent(style.indent.as_bytes());
                value.serialize(&mut serde_json::Serializer::with_formatter(
                    &mut pretty,
                    formatter,
                ))?;
                String::from_utf8_lossy(&pretty)
                    .replace('\n', &format!("{}{margin}", style.newline))
            }
        };
        let label = if self.is_object { format!("{}: ", Value::from(key)) } else { String::new() };
        self.items.push(Item { key: key.into(), value, before_comma: String::new(), lead, label });
        Ok(())
    }

    /// Keeps the items that `keep` accepts. It may edit them too.
    pub fn retain(&mut self, keep: impl FnMut(&mut Item) -> bool) {
        let Some(lead) = self.items.first().map(|first| first.lead.clone()) else { return };
        self.items.retain_mut(keep);
        match self.items.first_mut() {
            Some(first) => first.lead = lead,
            None => self.tail.clear(),
        }
    }
}

impl fmt::Display for Container {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (open, close) = if self.is_object { ('{', '}') } else { ('[', ']') };
        write!(out, "{open}")?;
        for (index, item) in self.items.iter().enumerate() {
            if index > 0 {
                write!(out, "{},", item.before_comma)?;
            }
            write!(out, "{}{}{}", item.lead, item.label, item.value)?;
        }
        write!(out, "{}{close}", self.tail)
    }
}

/// An object's members in order, repeated keys included.
struct Members<'a>(Vec<(&'a RawValue, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
