//! Boxes in Markdown.
//!
//! The parser finds headings, fences and comments. Boxes are read line by line, since people
//! write ones that Markdown would not draw, and an item that we miss is never asked for.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

use super::mark::Mark;
use super::{Item, ids, own_id};
use crate::text;

const MAX_LABEL_BYTES: usize = 100;
const MAX_MARK_CHARS: usize = 12;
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

struct Line<'a> {
    indent: usize,
    content: Cow<'a, str>,
    heading_level: Option<usize>,
    /// How many headings come before it.
    section: usize,
    /// Whether it comes right after the line before it.
    is_adjacent: bool,
}

/// A line that starts with something in brackets.
struct Bracketed<'a> {
    mark: &'a str,
    /// Kiro writes `[ ]*` for an optional item.
    is_starred: bool,
    words: &'a str,
}

pub fn items(source: &str) -> Vec<Item> {
    let lines = visible_lines(source);
    let has_box = |line: &&Line| bracketed(&line.content).is_some_and(|it| it.is_surely_a_box());
    let lists: HashSet<_> =
        lines.iter().filter(has_box).map(|it| (it.section, it.indent)).collect();
    let mut items: Vec<Item> = Vec::new();
    let (mut label, mut optional_level) = (String::new(), None);
    // The items that a line may belong to, with their indents, outermost first.
    let mut enclosing: Vec<(usize, usize)> = Vec::new();
    let mut follows_box = false;
    for Line { indent, content, heading_level, section, is_adjacent } in lines {
        let content = &*content;
        let continues_box = std::mem::take(&mut follows_box) && is_adjacent;
        while enclosing.pop_if(|(outer, _)| *outer >= indent).is_some() {}
        let owner = enclosing.last().map(|&(_, owner)| owner);
        let bare = without_bullet(content);
        let is_among_boxes = bare.len() < content.len() && lists.contains(&(section, indent));
        let is_box = |it: &Bracketed| it.is_surely_a_box() || is_among_boxes;
        if let Some(Bracketed { mark, is_starred, words }) = bracketed(content).filter(is_box) {
            let mark = Mark::of(mark).unwrap_or(Mark::Open);
            let is_in_optional =
                optional_level.is_some() || owner.is_some_and(|it| items[it].optional);
            enclosing.push((indent, items.len()));
            items.push(Item {
                text: words.into(),
                label: label.clone(),
                parent: owner,
                ticked: mark == Mark::Ticked,
                blocked: mark.holds_back(),
                optional: is_starred || is_in_optional || mark == Mark::Dropped,
                ..Item::default()
            });
            follows_box = true;
        } else if let Some(level) = heading_level {
            label = text::one_line(content.trim_start_matches('#'), MAX_LABEL_BYTES);
            optional_level = (optional_level.filter(|&outer| outer < level))
                .or_else(|| is_optional(content).then_some(level));
        } else if let Some(owner) = owner {
            if continues_box && bare.len() == content.len() {
                items[owner].text.extend(["\n", bare.trim_end()]);
                follows_box = true;
            } else {
                items[owner].terms.push(bare.trim_end().into());
            }
        }
    }
    // An empty box is a template's.
    items.iter_mut().for_each(|item| item.optional |= item.text.is_empty());
    link_by_ids(&mut items);
    items
}

fn visible_lines(source: &str) -> Vec<Line<'_>> {
    let outline = outline(source);
    let mut hidden = outline.hidden.iter().peekable();
    let mut headings = outline.headings.iter().peekable();
    let (mut lines, mut end, mut section, mut is_adjacent) = (Vec::new(), 0, 0, false);
    for line in source.split_inclusive('\n') {
        end += line.len();
        let content = line.trim_start_matches(|c: char| c.is_whitespace() || c == '>');
        let (start, indent) = (end - content.len(), line.len() - content.len());
        while hidden.next_if(|range| range.end <= start).is_some() {}
        let is_visible =
            !content.is_empty() && !hidden.peek().is_some_and(|range| range.contains(&start));
        if is_visible {
            let heading_level = headings.next_if(|(range, _)| range.start < end).map(|it| it.1);
            section += usize::from(heading_level.is_some());
            let content = with_box_in_front(content).map_or(content.into(), Cow::Owned);
            lines.push(Line { indent, content, heading_level, section, is_adjacent });
        }
        is_adjacent = is_visible;
    }
    lines
}

/// A list item, a heading or a table row with one box elsewhere in it, as a usual item.
/// With two, or with one in backticks, it only explains the marks.
fn with_box_in_front(line: &str) -> Option<String> {
    let first = line.split_whitespace().next()?;
    let is_lettered = first.len() <= 3 && first.ends_with(['.', ')']);
    let is_listed = without_bullet(line) != line || line.starts_with(['#', '|', '☐', '☑']);
    if !(is_listed || is_lettered) || bracketed(line).is_some() {
        return None;
    }
    let spellings = [("\\[", "["), ("\\]", "]"), ("☐", "[ ]"), ("☑", "[x]"), ("☒", "[x]")];
    let line = without_bullet(line).to_owned();
    let line = spellings.iter().fold(line, |line, (from, to)| line.replace(from, to));
    let is_edge = |c: Option<char>| c.is_none_or(|c| c.is_whitespace() || c == '|');
    let mut boxes = line.match_indices('[').filter_map(|(at, _)| {
        let (before, (mark, after)) = (&line[..at], line[at + 1..].split_once(']')?);
        let is_box = mark.len() == 1 && Mark::of(mark).is_some();
        let is_apart = is_edge(before.chars().next_back()) && is_edge(after.chars().next());
        let is_code = before.matches('`').count() % 2 == 1;
        (is_box && is_apart && !is_code).then_some((before, mark, after))
    });
    let (before, mark, after) = boxes.next().filter(|_| boxes.next().is_none())?;
    let trim = |words| str::trim_matches(words, |c: char| c.is_whitespace() || "#|-".contains(c));
    Some(format!("- [{mark}] {} {}", trim(before), trim(after)))
}

/// An item depends on each earlier one whose id it names, as in "T014 … (depends on T012)".
fn link_by_ids(items: &mut [Item]) {
    let mut earlier = HashSet::new();
    for item in items {
        let own = own_id(&item.text);
        let named = item.terms.iter().chain([&item.text]).flat_map(|line| ids(line));
        item.depends_on =
            named.filter(|&id| Some(id) != own && earlier.contains(id)).map(Into::into).collect();
        earlier.extend(own.map(String::from));
    }
}

fn outline(source: &str) -> Outline {
    let mut outline = Outline::default();
    // Parts of an HTML block come as text to search; this is where the last comment ended.
    let mut searched = 0;
    for (event, range) in Parser::new_ext(source, Options::empty()).into_offset_iter() {
        match event {
            // What is never closed is a slip, and would hide the rest of the plan.
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                let block = source[range.clone()].trim_end();
                let is_closed = block.ends_with("```") || block.ends_with("~~~");
                outline.hidden.extend(is_closed.then_some(range));
            }
            Event::Start(Tag::Heading { level, .. }) => {
                outline.headings.push((range, level as usize));
            }
            Event::Html(_) | Event::InlineHtml(_) if range.start >= searched => {
                if let Some(offset) = source[range.clone()].find("<!--") {
                    let start = range.start + offset;
                    let length = source[start..].find("-->");
                    searched = length.map_or(source.len(), |length| start + length);
                    outline.hidden.extend(length.map(|_| start..searched));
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

/// Not a link or a date.
fn bracketed(line: &str) -> Option<Bracketed<'_>> {
    let line = without_bullet(line).trim_start_matches(['#', '~', '*', ' ']);
    let (mark, rest) = line.strip_prefix('[')?.split_once(']')?;
    let (mark, length) = (mark.trim(), mark.trim().chars().count());
    let is_link = mark.starts_with('[') || (rest.starts_with(['(', ':']) && !mark.is_empty());
    let is_date = length > 1 && mark.contains(char::is_numeric);
    let starred = ["*", "\\*"].into_iter().find_map(|star| rest.strip_prefix(star));
    let starred = starred.filter(|words| words.starts_with(char::is_whitespace));
    let words = starred.unwrap_or(rest).trim();
    (!is_link && !is_date && length <= MAX_MARK_CHARS).then_some(Bracketed {
        mark,
        is_starred: starred.is_some(),
        words,
    })
}

impl Bracketed<'_> {
    /// A word may be a tag, a digit a footnote, and spec-kit explains its `[P]` in a list of notes.
    /// Those are boxes only in a list that has others.
    fn is_surely_a_box(&self) -> bool {
        let is_one_sign = self.mark.trim_end_matches('\u{fe0f}').chars().count() == 1;
        Mark::of(self.mark).is_some()
            || (is_one_sign && self.mark != "P" && !self.mark.contains(char::is_numeric))
    }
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
