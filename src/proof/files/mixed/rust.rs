//! Tests that live inside Rust source, among code that the agent is free to change.

use std::ops::Range;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

use super::{Part, splice};

/// Deeper modules are not looked into.
const MAX_DEPTH: usize = 16;

/// A function, a module or the like, or else an inner attribute.
pub struct Item {
    /// What is between the brackets of each.
    attributes: Vec<TokenStream>,
    tokens: Vec<TokenTree>,
    pub range: Range<usize>,
}

/// `None` if `text` has an unclosed bracket, string or comment.
pub fn parse(text: &str) -> Option<Vec<Item>> {
    // The tokeniser would keep every file that it has seen.
    proc_macro2::extra::invalidate_current_thread_spans();
    text.parse().ok().map(items)
}

fn items(stream: TokenStream) -> Vec<Item> {
    let (mut items, mut tokens) = (Vec::new(), stream.into_iter().peekable());
    while let Some(start) = tokens.peek().map(|first| first.span().byte_range().start) {
        let mut item = Item { attributes: Vec::new(), tokens: Vec::new(), range: start..start };
        while let Some(token) = tokens.next() {
            item.range.end = token.span().byte_range().end;
            if item.tokens.is_empty() && is_sign(&token, '#') {
                let is_inner = tokens.next_if(|next| is_sign(next, '!')).is_some();
                if let Some(TokenTree::Group(attribute)) = tokens.next() {
                    item.range.end = attribute.span().byte_range().end;
                    item.attributes.push(attribute.stream());
                }
                if is_inner {
                    break;
                }
                continue;
            }
            let goes_on = tokens.peek().is_some_and(|next| {
                matches!(next, TokenTree::Punct(sign) if sign.as_char() != '#')
                    || word(next).is_some_and(|word| word == "else")
            });
            let is_last = is_sign(&token, ';') || (braces(&token).is_some() && !goes_on);
            item.tokens.push(token);
            if is_last {
                break;
            }
        }
        items.push(item);
    }
    items
}

fn word(token: &TokenTree) -> Option<String> {
    matches!(token, TokenTree::Ident(_)).then(|| token.to_string())
}

fn is_sign(token: &TokenTree, sign: char) -> bool {
    matches!(token, TokenTree::Punct(found) if found.as_char() == sign)
}

fn braces(token: &TokenTree) -> Option<&Group> {
    match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => Some(group),
        _ => None,
    }
}

/// With no spaces between tokens, and without the last commas that a formatter adds and removes.
fn squeezed(tokens: impl IntoIterator<Item = TokenTree>) -> String {
    let mut text = String::new();
    let mut open = vec![(Vec::from_iter(tokens).into_iter(), "")];
    while let Some((rest, closer)) = open.last_mut() {
        match rest.next() {
            Some(TokenTree::Group(group)) => {
                let (opener, closer) = match group.delimiter() {
                    Delimiter::Brace => ("{", "}"),
                    Delimiter::Bracket => ("[", "]"),
                    Delimiter::Parenthesis | Delimiter::None => ("(", ")"),
                };
                text += opener;
                open.push((Vec::from_iter(group.stream()).into_iter(), closer));
            }
            Some(token) if is_sign(&token, ',') && rest.len() == 0 => {}
            Some(token) => text += &token.to_string(),
            None => {
                text += closer;
                open.pop();
            }
        }
    }
    text
}

impl Item {
    /// Such as "fn adds" or "mod tests".
    pub fn name(&self) -> String {
        let words = self.tokens.iter().filter_map(word).filter(|word| word != "pub");
        words.take(2).collect::<Vec<_>>().join(" ")
    }

    fn attributes(&self) -> impl Iterator<Item = String> {
        self.attributes.iter().cloned().map(squeezed).filter(|text| !text.starts_with("doc="))
    }

    /// The attributes that can keep it from being compiled for tests, or swap its file.
    pub fn conditions(&self) -> String {
        let is_condition = |text: &String| text.starts_with("cfg(") || text.starts_with("path=");
        self.attributes().filter(is_condition).filter(|text| text != "cfg(test)").collect()
    }

    pub fn is_inner_attribute(&self) -> bool {
        self.tokens.is_empty()
    }

    /// A test, or something that is compiled only for tests.
    pub fn is_for_tests(&self) -> bool {
        let is_mark = |text: String| {
            let name = text.split('(').next().and_then(|path| path.rsplit(':').next());
            matches!(name, Some("test" | "rstest" | "test_case" | "quickcheck"))
                || text == "cfg(test)"
                || text.starts_with("cfg(all(test")
        };
        !self.is_inner_attribute() && self.attributes().any(is_mark)
    }

    /// The inside of `mod name { … }`.
    pub fn module_body(&self) -> Option<&Group> {
        braces(self.tokens.last()?).filter(|_| self.name().starts_with("mod "))
    }
}

/// `None` if only the tokeniser can tell. A loop's start has no time for that on every file.
pub fn plainly_has_tests(text: &str) -> Option<bool> {
    let may_be_mark =
        |line: &&str| line.contains("#[") && (line.contains("test") || line.contains("quickcheck"));
    let marks: Vec<&str> = text.lines().filter(may_be_mark).map(str::trim).collect();
    let is_plain = marks.iter().any(|mark| matches!(*mark, "#[test]" | "#[cfg(test)]"));
    (is_plain || marks.is_empty()).then_some(is_plain)
}

/// Each test, each helper for tests and each declaration of a module for tests, with the
/// conditions of the modules around it.
pub fn tests(text: &str) -> Option<Vec<String>> {
    let mut found = Vec::new();
    collect_tests(parse(text)?, "", false, 0, &mut found);
    Some(found)
}

fn collect_tests(
    items: Vec<Item>,
    around: &str,
    in_tests: bool,
    depth: usize,
    found: &mut Vec<String>,
) {
    for item in items {
        let counts = in_tests || item.is_for_tests();
        if let Some(body) = item.module_body().filter(|_| depth < MAX_DEPTH) {
            let inner = self::items(body.stream());
            let marks = inner.iter().filter(|inner| inner.is_inner_attribute()).chain([&item]);
            let around = around.to_owned() + &marks.map(Item::conditions).collect::<String>();
            collect_tests(inner, &around, counts, depth + 1, found);
        } else if counts && !item.name().starts_with("use ") {
            let tokens = squeezed(item.tokens.clone());
            found.push(format!("{around} {} {tokens}", item.attributes().collect::<String>()));
        }
    }
}

/// The outermost items for tests, and where each module that is not for tests ends.
struct Layout<'a> {
    text: &'a str,
    parts: Vec<Part>,
    ends: Vec<(String, usize)>,
}

impl<'a> Layout<'a> {
    fn of(text: &'a str) -> Option<Self> {
        let ends = vec![(String::new(), text.trim_end().len())];
        let mut layout = Self { text, parts: Vec::new(), ends };
        layout.add(parse(text)?, "", 0);
        Some(layout)
    }

    fn add(&mut self, items: Vec<Item>, module: &str, depth: usize) {
        // A part takes the space before it along, since the check may run `cargo fmt --check`.
        let text = self.text;
        let before_space = |at: usize| text[..at].trim_end().len();
        for item in items {
            let key = format!("{module}\n{}", item.name());
            if item.is_for_tests() {
                self.parts
                    .push(Part { key, range: before_space(item.range.start)..item.range.end });
            } else if let Some(body) = item.module_body().filter(|_| depth < MAX_DEPTH) {
                let inner = key + &item.conditions();
                self.ends.push((inner.clone(), before_space(body.span_close().byte_range().start)));
                self.add(self::items(body.stream()), &inner, depth + 1);
            }
        }
    }
}

pub fn graft(code: &str, tests: &str) -> Option<String> {
    let Layout { parts, ends, .. } = Layout::of(code)?;
    let end_of_module = |part: &Part| {
        let (module, _) = part.key.rsplit_once('\n')?;
        ends.iter().find(|(name, _)| name == module).map(|(_, end)| *end)
    };
    splice((code, parts), (tests, Layout::of(tests)?.parts), end_of_module)
}
