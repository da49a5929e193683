//! Cutting a request into passages, and a passage into terms, whatever its script.

use std::ops::{Range, RangeInclusive};

use unicode_width::UnicodeWidthChar;

/// A request up to this long is never cut, since its sentences lean on each other.
const WHOLE_CHARS: usize = 240;
/// A longer sentence is cut at a pause. The limit is within this, by how much room there is.
const LONGEST_CHARS: RangeInclusive<usize> = 60..=320;
/// These end a sentence even with no space after them.
const FULL_STOPS: &str = "\n。！？；।؟։።";
/// Longer than this, a run of letters is a phrase in a script with no spaces, such as Thai.
const LONGEST_WORD: usize = 16;
/// Cutting words to this length lets `tests` meet `testing`, in many languages.
const STEM: usize = 5;

/// Lines and sentences, each with the blank space after it. Together they are all of `request`.
pub fn split(request: &str, room: usize) -> Vec<Range<usize>> {
    let longest = (room / 4).clamp(*LONGEST_CHARS.start(), *LONGEST_CHARS.end());
    let is_short = request.chars().nth(WHOLE_CHARS).is_none();
    let (mut passages, mut start) = (Vec::new(), 0);
    while start < request.len() {
        let rest = &request[start..];
        let after = if is_short { "" } else { rest[sentence_end(rest, longest)..].trim_start() };
        let end = request.len() - after.len();
        passages.push(start..end);
        start = end;
    }
    passages
}

fn sentence_end(text: &str, longest: usize) -> usize {
    let mut last_pause = None;
    for (count, (at, c)) in text.char_indices().enumerate() {
        let end = at + c.len_utf8();
        if FULL_STOPS.contains(c) || (".!?".contains(c) && text[end..].starts_with(' ')) {
            return end;
        }
        if count == longest {
            return last_pause.unwrap_or(at);
        }
        if c.is_whitespace() || "，、".contains(c) {
            last_pause = Some(end);
        }
    }
    text.len()
}

/// What a passage is about: the starts of its words, or where a script has no spaces, its
/// overlapping groups of characters. Numbers are left out, so a counter makes nothing new.
pub fn terms(lower_case: &str) -> Vec<String> {
    let letters: Vec<char> = lower_case.chars().collect();
    let words = letters.split(|c| !c.is_alphabetic());
    let runs = words.flat_map(|word| word.chunk_by(|one, other| is_wide(*one) == is_wide(*other)));
    let mut terms = Vec::new();
    for run in runs {
        let (length, most) = match run.len() {
            _ if is_wide(run[0]) => (2, usize::MAX),
            length if length > LONGEST_WORD && !run[0].is_ascii() => (STEM, usize::MAX),
            _ => (STEM, 1),
        };
        terms.extend(run.windows(length.min(run.len())).take(most).map(String::from_iter));
    }
    terms.sort_unstable();
    terms.dedup();
    terms
}

/// About how many Latin letters it would take to say as much.
pub fn weight(text: &str) -> usize {
    text.chars().filter(|c| c.is_alphabetic()).map(|c| if is_wide(c) { 3 } else { 1 }).sum()
}

/// Chinese, Japanese and Korean.
fn is_wide(c: char) -> bool {
    c.width() == Some(2)
}
