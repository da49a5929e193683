//! Boxes in Markdown.
//!
//! The parser finds headings, fences and comments. Boxes are read line by line, since people
//! write ones that Markdown would not draw, and an item that we miss is never asked for.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

use super::Item;
use crate::text;

const MAX_LABEL_BYTES: usize = 100;
const OPTIONAL: [&str; 3] = ["optional", "future", "nice"];
/// Any other word makes it a topic, as in "Optional arguments".
const BESIDE_OPTIONAL: &str = "to have haves work task tasks item items idea ideas feature \
    features enhancements improvements extras goals steps phase low priority and or for the";

#[derive(Default)]
struct Outline {
    hidden: Vec<Range<usize>>,
    /// Each with its level.
    headings: Vec<(Range<usize>, usize)>,
}

pub fn items(source: &str) -> Vec<Item> {
    let outline = outline(source);
    let mut hidden = outline.hidden.iter().peekable();
    let mut headings = outline.headings.iter().peekable();
    let mut items: Vec<Item> = Vec::new();
    let (mut label, mut optional_level) = (String::new(), None);
    // The items that a line may belong to, with their indents, outermost first.
    let mut enclosing: Vec<(usize, usize)> = Vec::new();
    let (mut end, mut follows_box) = (0, false);
    for line in source.split_inclusive('\n') {
        end += line.len();
        let content = line.trim_start_matches(|c: char| c.is_whitespace() || c == '>');
        let (start, indent) = (end - content.len(), line.len() - content.len());
        let continues_box = std::mem::take(&mut follows_box);
        while hidden.next_if(|range| range.end <= start).is_some() {}
        if content.is_empty() || hidden.peek().is_some_and(|range| range.contains(&start)) {
            continue;
        }
        while enclosing.pop_if(|(outer, _)| *outer >= indent).is_some() {}
        let heading = headings.next_if(|(range, _)| range.start < end);
        let bare = without_bullet(content);
        if let Some((ticked, words)) = after_box(bare) {
            enclosing.push((indent, items.len()));
            let (text, label, optional) = (words.into(), label.clone(), optional_level.is_some());
            items.push(Item { text, label, ticked, optional, ..Item::default() });
            follows_box = true;
        } else if let Some(&(_, level)) = heading {
            label = text::one_line(content.trim_start_matches('#'), MAX_LABEL_BYTES);
            optional_level = (optional_level.filter(|&outer| outer < level))
                .or_else(|| is_optional(content).then_some(level));
        } else if let Some(&(_, owner)) = enclosing.last() {
            if continues_box && bare.len() == content.len() {
                items[owner].text.extend(["\n", bare.trim_end()]);
                follows_box = true;
            } else {
                items[owner].terms.push(bare.trim_end().into());
            }
        }
    }
    // An empty box is a template's.
    items.retain(|item| !item.text.is_empty());
    items
}

fn outline(source: &str) -> Outline {
    let mut outline = Outline::default();
    // Parts of an HTML block come as text to search; this is where the last comment ended.
    let mut searched = 0;
    for (event, range) in Parser::new_ext(source, Options::empty()).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => outline.hidden.push(range),
            Event::Start(Tag::Heading { level, .. }) => {
                outline.headings.push((range, level as usize));
            }
            Event::Html(_) | Event::InlineHtml(_) if range.start >= searched => {
                if let Some(offset) = source[range.clone()].find("<!--") {
                    let start = range.start + offset;
                    let length = source[start..].find("-->");
                    searched = length.map_or(source.len(), |length| start + length);
                    outline.hidden.push(start..searched);
                }
            }
            _ => {}
        }
    }
    outline
}

fn without_bullet(line: &str) -> &str {
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = match after_number.len() < line.len() {
        true => after_number.trim_start_matches(|c: char| c.is_ascii_digit() || ".)".contains(c)),
        false => line.trim_start_matches('#').strip_prefix(['-', '*', '+', '•']).unwrap_or(line),
    };
    let is_bullet = rest.starts_with(|c: char| c.is_whitespace() || c == '[');
    if is_bullet { rest.trim_start() } else { line }
}

/// Whether the box is ticked, and the words after it. A mark such as `[-]` leaves it open.
fn after_box(line: &str) -> Option<(bool, &str)> {
    let line = line.trim_start_matches(['#', '~', '*', ' ']);
    let (mark, words) = line.strip_prefix('[')?.split_once(']')?;
    let ticked = match mark.trim() {
        "x" | "X" | "✓" | "✔" | "✅" => true,
        "" | "-" | "~" | "/" | "." | "?" | "!" | ">" => false,
        _ => return None,
    };
    let is_link = words.starts_with(['(', ':']) && !mark.trim().is_empty();
    (!is_link).then(|| (ticked, words.trim()))
}

fn is_optional(heading: &str) -> bool {
    let heading = heading.to_lowercase();
    let is_only_that = |part: &str| {
        let words = || part.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
        let is_filler = |word| BESIDE_OPTIONAL.split(' ').any(|filler| filler == word);
        words().any(|word| OPTIONAL.contains(&word))
            && words().all(|word| OPTIONAL.contains(&word) || is_filler(word))
    };
    // As in "Caching (optional)" and "Future: a web page".
    heading.split(['(', ')']).any(is_only_that) || heading.split(':').take(1).any(is_only_that)
}
