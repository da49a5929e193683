//! Whether the words around a marker use it, or only talk about it.
//!
//! A false claim ends a loop with its work undone, and a missed one costs a round. So in
//! doubt a claim does not count.

use std::ops::Range;

use super::Marker;

/// Words that put off or deny the sentence that they are in.
const HEDGES: &str = "not|never|cannot|can't|won't|don't|shouldn't|haven't|isn't|yet|if|when|once|\
                      until|unless|will|i'll|would|should|later|example";
const UNFINISHED: &str = "yet|not done|not finished|not complete|not ready|isn't done|\
                          isn't finished|isn't complete|haven't finished|still fail|still fails|\
                          still failing|still need|still working|too early|premature|\
                          when finished|when done|the marker|that marker|this marker";
/// At the start of what follows a claim, these take it back.
const RETRACTIONS: &str = "but|however|wait|actually|oops|sorry|except|once|when|if|unless|until|\
                           only|not|that is what|that's what|this is what";

/// A line that holds a marker, and the rest of its message.
pub struct Context<'a> {
    pub above: &'a str,
    pub line: &'a str,
    pub below: &'a str,
}

impl Context<'_> {
    /// For a marker that has its line to itself.
    pub fn lets_line_count(&self, marker: &Marker) -> bool {
        let lead_in = last_sentence(self.above);
        let is_announced = lead_in.ends_with(':');
        if self.below.trim_start().is_empty() {
            // This is the form that the agent is asked for.
            return *marker != Marker::Done || !(is_announced && says(lead_in, HEDGES));
        }
        let is_code = self.is_indented() || self.line.trim_start().starts_with('`');
        let is_put_off = !ends_sentence(lead_in, marker) && says(lead_in, HEDGES);
        match marker {
            Marker::Done => {
                let is_denied = is_put_off || says(lead_in, UNFINISHED) || takes_back(self.below);
                !(is_code || is_announced || is_denied)
            }
            Marker::Blocked(_) => {
                !(is_code || (is_announced && says(lead_in, "if|when|would|example")))
            }
        }
    }

    /// For a marker at `span` of a line that has other text too.
    pub fn lets_part_count(&self, span: &Range<usize>, marker: &Marker) -> bool {
        let before = self.line[..span.start].trim();
        let after = self.line[span.end..].trim().trim_start_matches(['.', '!']).trim_start();
        let is_apart = (before.is_empty() || ends_sentence(before, marker))
            && (after.is_empty() || starts_sentence(after));
        let line_above = last_sentence(self.above);
        if !is_apart || self.is_indented() || opens_quotation(before) || line_above.ends_with(':') {
            return false;
        }
        if *marker != Marker::Done {
            return true;
        }
        let lead_in = if before.is_empty() { line_above } else { last_sentence(before) };
        let is_put_off = says(first_sentence(after), HEDGES)
            || (!ends_sentence(lead_in, marker) && says(lead_in, HEDGES));
        let following = if after.is_empty() { self.below } else { after };
        !(is_put_off || says(lead_in, UNFINISHED) || takes_back(following))
    }

    /// As Markdown's other kind of code block is.
    fn is_indented(&self) -> bool {
        self.line.starts_with("    ") || self.line.starts_with('\t')
    }
}

fn ends_sentence(text: &str, marker: &Marker) -> bool {
    let text = text.trim_end_matches(['*', '_', '\u{fe0f}']);
    let runs_on = ["..", "e.g.", "i.e.", "E.g."].iter().any(|end| text.ends_with(end));
    let may_ask = *marker != Marker::Done && (text.ends_with(['?', '？']) || text.ends_with("]]"));
    // With no letter, it is the number of a list's item.
    let has_stop = text.ends_with(['.', '!', '。', '！', '✅', '✓', '✔', '🎉'])
        && text.contains(char::is_alphabetic);
    may_ask || (has_stop && !runs_on)
}

fn starts_sentence(text: &str) -> bool {
    let text = text.trim_start_matches(['*', '_']);
    text.starts_with(char::is_uppercase) || opens_with(text, "please|thanks|thank you|let me know")
}

fn opens_quotation(text: &str) -> bool {
    let count = |mark: char| text.matches(mark).count();
    count('"') % 2 == 1 || count('`') % 2 == 1 || count('“') > count('”') || count('(') > count(')')
}

/// Whether `text`, which follows a claim, goes on with its sentence or withdraws it.
fn takes_back(text: &str) -> bool {
    let sentence = first_sentence(text);
    sentence.starts_with(char::is_lowercase)
        || opens_with(sentence, RETRACTIONS)
        || says(sentence, UNFINISHED)
}

fn first_sentence(text: &str) -> &str {
    let line = text.trim_start().lines().next().unwrap_or_default();
    line.split(". ").next().unwrap_or_default()
}

fn last_sentence(text: &str) -> &str {
    let line = text.trim_end().lines().next_back().unwrap_or_default();
    line.rsplit(". ").next().unwrap_or_default().trim_end_matches(['*', '_'])
}

fn says(sentence: &str, phrases: &str) -> bool {
    let words = spaced_words(sentence);
    phrases.split('|').any(|phrase| words.contains(&format!(" {phrase} ")))
}

fn opens_with(sentence: &str, phrases: &str) -> bool {
    let words = spaced_words(sentence);
    phrases.split('|').any(|phrase| words.starts_with(&format!(" {phrase} ")))
}

/// In lower case, with one space on each side of each word.
fn spaced_words(sentence: &str) -> String {
    let lower = sentence.to_lowercase().replace('’', "'");
    let words = lower.split(|c: char| !c.is_alphanumeric() && c != '\'');
    format!(" {} ", words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" "))
}
